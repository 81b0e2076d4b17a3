/* Flow records as JSON lines and as rows of a table. */
#pragma once

#include "cli/table.h"
#include "collector/flows/ingest.h"

/* The topology names switches and ports, and may be NULL. */
void flow_print_json(const struct flow_record *record, const struct topology *topology, FILE *out);

struct table *flow_print_new_table(void);
void flow_print_row(const struct flow_record *record, const struct topology *topology,
                    struct table *table);
