/*
 * The topology as a table for Kafka. Each device and each cable is a row, so that no message grows
 * with the fabric. A device's key is its name, and a cable's the port of it that sorts first.
 */
#pragma once

#include "localizer/export/table_export.h"

struct topology_rows {
	const struct topology *topology;
	uint32_t *cables; /* the link that leaves each one's first port */
	uint32_t n_cables;
};

/* Returns 0 or -ENOMEM; topology_rows_fini() is due either way. */
int topology_rows_init(struct topology_rows *rows, const struct topology *topology);
void topology_rows_fini(struct topology_rows *rows);

/* The rows must outlive the table. */
struct table topology_rows_table(struct topology_rows *rows);
