/* The guards that go by the journal and the policy. Those on evidence are with each kind's advice.
 */
#pragma once

#include "localizer/advise/review.h"

/* Whether a placement for this job was rolled back or undone, so that its flows must stay. */
bool guards_leave_alone(const struct review *review, const char *job);

/* Sets the advice's guard, unless it has one. */
void guards_apply(const struct review *review, struct action *advice);

/* Until when the fabric is left to settle after the latest action, as a Unix time; or 0. */
uint64_t guards_hold_down_ns(const struct journal *journal, const struct policy *policy);
