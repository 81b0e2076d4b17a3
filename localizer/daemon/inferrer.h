/* Keeps the store's inferred jobs in step with the heard pairs, as an observer of the flow thread.
 */
#pragma once

#include "localizer/store/live_pairs.h"
#include "localizer/store/store.h"

struct inferrer;

/* Takes over the inferred jobs in the store. All three must outlive it. NULL when out of memory. */
struct inferrer *inferrer_new(const struct topology *topology, struct live_pairs *pairs,
                              struct store *store);
/* Accepts NULL. */
void inferrer_free(struct inferrer *inferrer);

/* The two halves of a struct flow_observer. They feed the pairs too. */
void inferrer_see(void *context, const struct flow_record *record);
void inferrer_tick(void *context, uint64_t now_ns);

/* Any thread. Takes a current job's name or scheduler id. Returns 0, -ENOENT or -ENOMEM. */
int inferrer_report(struct inferrer *inferrer, const char *name, json_t **report);
