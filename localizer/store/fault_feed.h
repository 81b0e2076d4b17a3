/* Reads a log's revisions in order: as events for any thread, and as the outbox for its owner. */
#pragma once

#include "localizer/store/fault_log.h"

/* As store_last_event() and store_events(). */
uint64_t fault_feed_last(struct fault_log *log);
int fault_feed_events(struct fault_log *log, enum reader reader, uint64_t after, size_t limit,
                      json_t **answer, struct error *error);

/* The oldest revisions that have not been exported. NULL when out of memory. */
json_t *fault_feed_outbox(struct fault_log *log, size_t limit);
/* Takes these revisions out of the outbox, as far as they are its oldest. */
void fault_feed_exported(struct fault_log *log, const json_t *revisions);
