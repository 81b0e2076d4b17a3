/* Takes actions through their states, on a review's findings and on the operator's word. */
#pragma once

#include "localizer/advise/tuning.h"

enum ruling {
	RULING_APPROVE,
	RULING_UNDO,
	RULING_REPAIRED,
};

/* Once, for the actions of an earlier run, whose clock and stage may have been others. */
void governor_resume(struct journal *journal, const struct policy *policy, uint64_t today_ns);

/* Judges the actions in force. Afterwards the review's pinning is void. */
void governor_follow_up(const struct review *review, const struct weighing *weighing);
/* Puts advice that no guard objects to in the journal, and withdraws what is no longer advised. */
void governor_take_advice(const struct review *review);

/* Returns 0, -ENOENT, -EBUSY if the action's state does not allow it, or -EIO if it is unsaved. */
int governor_rule(struct journal *journal, uint32_t id, enum ruling ruling, const char *by,
                  uint64_t today_ns, struct error *error);
