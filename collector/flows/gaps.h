/*
 * The silences between a flow's bursts. The first burst starts and the last one ends with the
 * interval, so a flow that sends once, or all the time, needs no memory here.
 */
#pragma once

#include "collector/flows/table.h"

struct gaps {
	const struct flow_table *table;
	struct gap *pool; /* 0 is unused */
	uint32_t *latest; /* in step with the flows */
	uint32_t capacity, n_used, free;
};

/* Returns 0 or -ENOMEM; gaps_fini() is due either way. */
int gaps_init(struct gaps *gaps, const struct flow_table *table, uint32_t capacity);
void gaps_fini(struct gaps *gaps);

/*
 * Notes that the flow was silent from its last packet until now. If it has its fill of gaps, or
 * the pool is empty, its shortest gap goes.
 */
void gaps_add(struct gaps *gaps, struct flow *flow, uint64_t now_ns);
/* Lets the first burst of a new interval start with the message that is under way. */
void gaps_resume(struct gaps *gaps, struct flow *flow);
void gaps_clear(struct gaps *gaps, struct flow *flow);

/* The rest of the record must have been written. */
void gaps_write_bursts(const struct gaps *gaps, const struct flow *flow,
                       struct flow_record *record);
