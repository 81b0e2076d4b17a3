/* What the columns of a table hold, going by its header. */
#pragma once

#include <stdbool.h>

#define COLUMNS_MAX 256
#define NO_COLUMN COLUMNS_MAX

enum column {
	COLUMN_DEVICE,
	COLUMN_PORT,
	COLUMN_TYPE,
	COLUMN_ROLE,
	COLUMN_ADDRESS,
	COLUMN_IPV6,
	COLUMN_LOOPBACK,
	COLUMN_LAG,
	COLUMN_INDEX,
	COLUMN_RAIL,
	COLUMN_ALIAS,
	COLUMN_DECAP,
	COLUMN_REAR,
	COLUMN_POSITION,
	COLUMN_NAME, /* of the port, or of the device if no column has that */
	COLUMN_ID,
	/* Of the row, so only on the first side. */
	COLUMN_STATUS,
	COLUMN_USE,
	COLUMN_MANAGEMENT,
	COLUMN_KINDS,
};

enum table_kind {
	TABLE_UNKNOWN,
	TABLE_CABLES,
	TABLE_DEVICES,  /* addresses, roles and the like, all on the first side */
	TABLE_ONLY_IDS, /* an old export of NetBox, which names nothing */
};

struct columns {
	enum table_kind kind;
	unsigned places[2][COLUMN_KINDS]; /* by a cable's side */
};

void columns_from_header(struct columns *columns, const char *const *cells, unsigned n_cells);
/* For a table with no header, if the first row is plainly a cable or an address. */
void columns_from_row(struct columns *columns, const char *const *cells, unsigned n_cells);
