/*
 * What one receiver is to be told: turns revisions of faults into a queue of notices.
 *
 * A notice is {"event": "firing", "updated" or "resolved", "at", "fault"}. The last two events have
 * "was", the kind and the severity that were told before, and the last has a "reason". The fault is
 * cut down to a bounded size, and gains its "severity".
 */
#pragma once

#include <stdint.h>

#include "localizer/report/severity.h"

/* Beyond this only resolves are queued, at most one for each fault that fires. */
#define AGENDA_QUEUE_MAX 1024
#define AGENDA_JOBS_MAX 32

struct agenda {
	enum severity least;
	uint64_t hold_ns; /* a telemetry fault fires only once it has been open so long */
	uint64_t held_ns; /* the Unix time when the next of those is due, or 0 */
	json_t *firing;   /* by id: the faults that fire once the queue has been delivered */
	json_t *queue;
	uint64_t cursor;  /* of the feed of revisions */
	bool behind;      /* it has missed a change, so it needs agenda_reconcile() */
	bool changed;     /* since it was saved */
	uint64_t refused; /* changes that found the queue full */
};

/* Returns 0 or -ENOMEM; agenda_fini() is due either way. */
int agenda_init(struct agenda *agenda, enum severity least);
void agenda_fini(struct agenda *agenda);

/* Whether agenda_reconcile() has work to do, and room for it. */
bool agenda_is_due(const struct agenda *agenda, uint64_t unix_ns);

/* A revision that comes twice, or after a later one of a fault that still fires, does nothing. */
void agenda_see(struct agenda *agenda, const json_t *fault, uint64_t unix_ns);
/* These are all the open faults, but for those in `seen_since`: revisions that it saw afterwards.
 */
void agenda_reconcile(struct agenda *agenda, const json_t *open, const json_t *seen_since,
                      uint64_t unix_ns);
/* Removes the oldest notices. */
void agenda_done(struct agenda *agenda, size_t count);

/* A string member of a notice or a fault, or "". */
const char *notice_text(const json_t *object, const char *key);
static inline json_int_t notice_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
