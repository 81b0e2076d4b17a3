/* Tables as spreadsheets save them: lists of cables, NetBox's exports, and addresses. */
#include <csv.h>
#include <ctype.h>
#include <stdlib.h>

#include "cli/topology/columns.h"
#include "cli/topology/cords.h"
#include "cli/topology/formats.h"
#include "common/base/text.h"

#define DELIMITERS ",;\t|"
#define TITLE_LINES_MAX 30
#define HEADER_MAX_BYTES 16384
#define CELL_SIZE 1024 /* longer cells are cut, and are then too long to be names */

struct sheet {
	struct census *census;
	struct columns columns;
	char cells[COLUMNS_MAX + 1][CELL_SIZE]; /* the last stays empty, for NO_COLUMN */
	unsigned n_cells;
	char header[2][NAME_SIZE]; /* the first device's and port's titles, which may recur */
	void (*take_row)(struct sheet *sheet);
};

static char *cell(struct sheet *sheet, unsigned side, enum column kind)
{
	unsigned place = sheet->columns.places[side][kind];

	return sheet->cells[place < sheet->n_cells ? place : NO_COLUMN];
}

static void on_cell(void *bytes, size_t length, void *context)
{
	struct sheet *sheet = context;
	char trimmed[NAME_SIZE];

	if (sheet->n_cells == COLUMNS_MAX)
		return;

	char *text = sheet->cells[sheet->n_cells++];

	*(char *)mempcpy(text, length ? bytes : "", MIN_OF(length, CELL_SIZE - 1)) = '\0';
	/* NetBox shows a dash in an empty cell. */
	if (name_trim(text, trimmed))
		stpcpy(text, name_among(trimmed, "- \xe2\x80\x94 n/a") ? "" : trimmed);
}

static void on_row(int terminator, void *context)
{
	struct sheet *sheet = context;

	(void)terminator;
	while (sheet->n_cells && !*sheet->cells[sheet->n_cells - 1])
		sheet->n_cells--;
	if (sheet->n_cells)
		sheet->take_row(sheet);
	sheet->n_cells = 0;
}

/* Feeds it by lines, so that messages can name them. */
static void parse(struct sheet *sheet, const char *text, const char *end, char delimiter)
{
	struct census *census = sheet->census;
	struct csv_parser parser;

	csv_init(&parser, 0);
	csv_set_delim(&parser, delimiter);
	csv_set_blk_size(&parser, 1 << 16);
	while (text < end && !census->failed) {
		size_t length = MIN_OF(strchrnul(text, '\n') + 1, end) - text;

		census->at.line++;
		if (csv_parse(&parser, text, length, on_cell, on_row, sheet) != length)
			census_fail(census, "out of memory");
		text += length;
	}
	csv_set_opts(&parser,
	             sheet->columns.kind == TABLE_UNKNOWN ? 0 : CSV_STRICT | CSV_STRICT_FINI);
	if (csv_fini(&parser, on_cell, on_row, sheet))
		census_fail(census, "a quotation mark above is never closed");
	csv_free(&parser);
}

/* 1 for yes, 0 for no, and -1 for an empty cell. */
static int read_flag(struct sheet *sheet, unsigned side, enum column kind, const char *title)
{
	const char *text = cell(sheet, side, kind);

	if (name_among(text, "yes y true 1 x on"))
		return 1;
	if (*text && !name_among(text, "no n false 0 off"))
		census_fail(sheet->census, "write yes or no under \"%s\"", title);
	return *text ? 0 : -1;
}

static enum use read_use(struct sheet *sheet)
{
	int management = read_flag(sheet, 0, COLUMN_MANAGEMENT, "management");
	const enum column kinds[] = {COLUMN_USE, COLUMN_TYPE, COLUMN_ROLE};

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && management != 1; i++) {
		const char *use = cell(sheet, 0, kinds[i]);

		if (name_among(use, "management mgmt oob ipmi bmc"))
			return USE_MANAGEMENT;
		if (name_among(use, "ignore peer peerlink peer-link mlag") ||
		    (kinds[i] == COLUMN_USE && name_among(use, "storage frontend")))
			return USE_IGNORED;
		if (name_among(use, "fabric"))
			return USE_FABRIC;
	}
	return management == 1 ? USE_MANAGEMENT : management == 0 ? USE_FABRIC : USE_UNSTATED;
}

static uint32_t read_number(struct sheet *sheet, unsigned side, enum column kind)
{
	char *point = strchr(cell(sheet, side, kind), '.');
	uint64_t number = NONE;

	/* Data frames write 7.0 in a column that has gaps. */
	if (point && strcmp(point, ".0") == 0)
		*point = '\0';
	if (*cell(sheet, side, kind) && text_to_uint(cell(sheet, side, kind), 0, NONE - 1, &number))
		census_fail(sheet->census, "an index, a rail or a position is not a whole number");
	return number;
}

static void read_port_details(struct sheet *sheet, unsigned side, struct end end)
{
	struct census *census = sheet->census;
	uint32_t index = read_number(sheet, side, COLUMN_INDEX);
	uint32_t rail = read_number(sheet, side, COLUMN_RAIL);
	uint32_t position = read_number(sheet, side, COLUMN_POSITION);

	if (index != NONE)
		census_detail(census, end, DETAIL_INDEX, NULL, index);
	if (rail != NONE)
		census_detail(census, end, DETAIL_RAIL, NULL, rail);
	if (*cell(sheet, side, COLUMN_LAG))
		census_detail(census, end, DETAIL_LAG, cell(sheet, side, COLUMN_LAG), 0);
	if (*cell(sheet, side, COLUMN_ALIAS))
		census_detail(census, end, DETAIL_ALIAS, cell(sheet, side, COLUMN_ALIAS), 0);
	if (*cell(sheet, side, COLUMN_REAR))
		census_detail(census, end, DETAIL_REAR, cell(sheet, side, COLUMN_REAR),
		              position == NONE ? 1 : position);
}

static uint32_t read_device(struct sheet *sheet, unsigned side, const char *name, const char *port)
{
	struct census *census = sheet->census;
	uint32_t device = census_device(census, name);
	int decap = read_flag(sheet, side, COLUMN_DECAP, "decap");

	for (enum column kind = COLUMN_ADDRESS; kind <= COLUMN_LOOPBACK; kind++)
		for (char *list = cell(sheet, side, kind); list && *list;)
			census_address(census, device, kind == COLUMN_LOOPBACK ? "" : port,
			               strsep(&list, ", "));
	if (device != NONE && decap >= 0) {
		census->devices[device].decap = decap;
		census->devices[device].decap_stated = true;
	}
	return device;
}

/* With no column for ports, a device's cell may read "leaf0:swp1". */
static char *port_cell(struct sheet *sheet, unsigned side)
{
	char *colon = strchr(cell(sheet, side, COLUMN_DEVICE), ':');

	if (sheet->columns.places[side][COLUMN_PORT] != NO_COLUMN || !colon)
		return cell(sheet, side, COLUMN_PORT);
	*colon = '\0';
	return colon + 1;
}

static void read_device_row(struct sheet *sheet)
{
	struct census *census = sheet->census;
	const char *port = port_cell(sheet, 0), *name = cell(sheet, 0, COLUMN_DEVICE);

	if (!*name) {
		census_skip(census, "rows without a device");
		return;
	}

	uint32_t device = read_device(sheet, 0, name, port);
	enum use use = read_use(sheet);

	census_role(census, device, cell(sheet, 0, COLUMN_ROLE));
	if (name_among(cell(sheet, 0, COLUMN_TYPE), "switch host server leaf spine probe-server"))
		census_role(census, device, cell(sheet, 0, COLUMN_TYPE));
	if (*port && port_sense(port) != PORT_LOOPBACK) {
		struct end end = census_end(census, name, port);

		read_port_details(sheet, 0, end);
		if (use)
			census_detail(census, end, DETAIL_USE, NULL, use);
		return;
	}
	if (*cell(sheet, 0, COLUMN_ALIAS))
		census_join(census, device, census_device(census, cell(sheet, 0, COLUMN_ALIAS)));
	if (use && device != NONE)
		census->devices[device].use = use;
}

static void read_cable_row(struct sheet *sheet)
{
	struct cord cord = {.status = cell(sheet, 0, COLUMN_STATUS), .use = read_use(sheet)};
	const unsigned(*places)[COLUMN_KINDS] = sheet->columns.places;
	struct census *census = sheet->census;

	for (unsigned side = 0; side < 2; side++) {
		char *ports = port_cell(sheet, side);
		const char *device = cell(sheet, side, COLUMN_DEVICE);

		if (*device && !*ports)
			census_fail(census, "a cable's end has a device but no port");
		/* NetBox lists the ports of a breakout cable in one cell. */
		while (*device && ports && cord.n_ports[side] < CORD_PORTS_MAX)
			cord.ports[side][cord.n_ports[side]++] = (struct cord_port){
				device, strsep(&ports, ","), cell(sheet, side, COLUMN_TYPE)};
	}
	if (!cord_add(census, &cord))
		return;
	for (unsigned side = 0; side < 2 && sheet->n_cells > 4; side++) {
		const struct cord_port *port = cord.ports[side];
		uint32_t device = read_device(sheet, side, port->device, port->name);

		/* One column of roles is about the cable. */
		if (places[!side][COLUMN_ROLE] != NO_COLUMN)
			census_role(census, device, cell(sheet, side, COLUMN_ROLE));
		if (*cell(sheet, side, COLUMN_LAG) || *cell(sheet, side, COLUMN_INDEX) ||
		    *cell(sheet, side, COLUMN_RAIL) || *cell(sheet, side, COLUMN_ALIAS))
			read_port_details(sheet, side,
			                  census_end(census, port->device, port->name));
	}
}

/* As opposed to a remark, which has spaces. */
static bool holds_a_row(const char *cell)
{
	return strpbrk(cell, DELIMITERS) && !strchr(cell, ' ');
}

static void read_row(struct sheet *sheet)
{
	unsigned n_filled = 0;

	for (unsigned i = 0; i < sheet->n_cells; i++)
		n_filled += *sheet->cells[i] != '\0';
	/* NetBox numbers its cables as #12. */
	if ((*sheet->cells[0] == '#' && !isdigit((unsigned char)sheet->cells[0][1])) ||
	    (strcasecmp(cell(sheet, 0, COLUMN_DEVICE), sheet->header[0]) == 0 &&
	     strcasecmp(cell(sheet, 0, COLUMN_PORT), sheet->header[1]) == 0))
		return;
	if (n_filled == 1 && holds_a_row(sheet->cells[0]))
		census_fail(sheet->census, "this row is not separated as the header is");
	else if (n_filled == 1)
		census_skip(sheet->census, "rows with a single cell");
	else if (sheet->columns.kind == TABLE_CABLES)
		read_cable_row(sheet);
	else
		read_device_row(sheet);
}

static void try_header(struct sheet *sheet)
{
	const char *cells[COLUMNS_MAX];

	for (unsigned i = 0; i < sheet->n_cells; i++)
		cells[i] = sheet->cells[i];
	columns_from_header(&sheet->columns, cells, sheet->n_cells);
	name_trim(cell(sheet, 0, COLUMN_DEVICE), sheet->header[0]);
	name_trim(cell(sheet, 0, COLUMN_PORT), sheet->header[1]);
	if (sheet->columns.kind != TABLE_UNKNOWN)
		return;
	columns_from_row(&sheet->columns, cells, sheet->n_cells);
	stpcpy(sheet->header[0], "\n"); /* which no cell is */
}

/* Returns the line of the header, or of the first row of a table that has none; or NULL. */
static const char *find_header(struct sheet *sheet, const char *text, char *delimiter)
{
	uint32_t *number = &sheet->census->at.line;

	sheet->take_row = try_header;
	for (unsigned n_tried = 0; *text && n_tried < TITLE_LINES_MAX; ++*number) {
		const char *end = strchrnul(text, '\n');

		for (const char *mark = DELIMITERS; *mark && end - text < HEADER_MAX_BYTES;
		     mark++) {
			if (!memchr(text, *mark, end - text))
				continue;
			parse(sheet, text, end, *mark);
			--*number;
			*delimiter = *mark;
			if (sheet->columns.kind != TABLE_UNKNOWN)
				return text;
		}
		n_tried += end > text;
		text = end + (*end != '\0');
	}
	*number = 0;
	return NULL;
}

bool sheet_read(struct census *census, const char *text)
{
	struct sheet *sheet = calloc(1, sizeof(*sheet));
	char delimiter = ',';

	if (!sheet) {
		census_fail(census, "out of memory");
		return true;
	}
	sheet->census = census;
	text = find_header(sheet, text, &delimiter);
	sheet->take_row = read_row;
	if (sheet->columns.kind == TABLE_ONLY_IDS)
		census_fail(census,
		            "this export of NetBox has IDs but no names; export the current "
		            "view with the devices' columns, or use the API");
	else if (text)
		parse(sheet, text, text + strlen(text), delimiter);
	free(sheet);
	return text;
}
