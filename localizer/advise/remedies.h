/* Advice on the open faults: drain a link or a switch, or exclude a host. */
#pragma once

#include "localizer/advise/review.h"

/* Returns 0 or -ENOMEM. It notes each fault as an offence, and may quarantine an action in force.
 */
int remedies_advise(const struct review *review);

/* Withholds advice if the fault behind it, which has a suspect, is stale, ambiguous or
 * contradicted. */
void remedies_guard_evidence(const struct review *review, const struct fault *fault,
                             struct action *advice);
