/* The running system's table of heard pairs, behind a lock. Its times are monotonic. */
#pragma once

#include "localizer/jobs/heard.h"

struct live_pairs;

/* The topology must outlive it. NULL when out of memory. */
struct live_pairs *live_pairs_new(const struct topology *topology, uint32_t max_pairs);
/* Accepts NULL. */
void live_pairs_free(struct live_pairs *pairs);

/* For the flow thread. A tick expires some of the table. */
void live_pairs_see(struct live_pairs *pairs, const struct flow_record *record);
void live_pairs_tick(struct live_pairs *pairs, uint64_t now_ns);

/* Any thread may read, but not twice at once. The flow thread waits meanwhile, so be brief. */
const struct heard *live_pairs_lock(struct live_pairs *pairs);
void live_pairs_unlock(struct live_pairs *pairs);
