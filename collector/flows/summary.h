/* Turns a flow's state into a record. */
#pragma once

#include "collector/flows/table.h"

/* Fills in all but made_ns and ending. */
void summary_write(const struct flow_table *table, struct flow *flow,
                   const struct exporters *exporters, struct flow_record *record);

/* Forgets the counts alone. */
void summary_clear_counts(const struct flow_table *table, struct flow *flow);

/* Starts a new interval. What the flow knows of sequence numbers stays. */
void summary_reset(const struct flow_table *table, struct flow *flow);
