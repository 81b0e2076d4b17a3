/* The paths that go with an action, and what they should gain. */
#pragma once

#include "localizer/advise/review.h"

/* Each source port has to be found by probes, at ten a second. */
#define PLAN_SOURCE_PORTS_MAX 64

/*
 * These give the action its pins, its parties and its gain, and return 0 or -ENOMEM. A change of
 * next hops makes switches hash flows anew, so the latter two also pin those that should stay.
 */

/* Sets *fresh_share to that of the flows worth placing whose present path is known. */
int plan_placement(const struct review *review, struct action *action, double *fresh_share);
int plan_with_weights(const struct review *review, struct action *action);
/* `efficiency` is the share of its speed that the action's target now gives a flow. */
int plan_drain(const struct review *review, struct action *action, double efficiency);
