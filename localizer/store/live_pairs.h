/* The running system's table of heard pairs, behind a lock. Its times are monotonic. */
#pragma once

#include "localizer/jobs/heard.h"

struct live_pairs;

/* The topology must outlive it. NULL when out of memory. */
struct live_pairs *live_pairs_new(const struct topology *topology, uint32_t max_pairs);
/* Accepts NULL. */
void live_pairs_free(struct live_pairs *pairs);

/* The two halves of a struct flow_observer, whose context is the table. */
void live_pairs_see(void *pairs, const struct flow_record *record);
void live_pairs_tick(void *pairs, uint64_t now_ns);

/* Any thread may read, but not twice at once. The flow thread waits meanwhile, so be brief. */
const struct heard *live_pairs_lock(struct live_pairs *pairs);
void live_pairs_unlock(struct live_pairs *pairs);
