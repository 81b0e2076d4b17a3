/* Flow records as JSON lines and as rows of a table. */
#pragma once

#include "cli/table.h"
#include "common/flows/places.h"

/* The topology names switches and ports, and may be NULL. */
void flow_print_json(const struct flow_record *record, const struct topology *topology, FILE *out);

struct table *flow_print_new_table(void);
/* Such as "roce qp 17" or "tcp 40000>22". */
void flow_print_id_cell(struct table *table, const struct flow_id *key);
void flow_print_row(const struct flow_record *record, const struct topology *topology,
                    struct table *table);
