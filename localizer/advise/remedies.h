/* Advice on the open faults: drain a link or a switch, or exclude a host. */
#pragma once

#include "localizer/advise/review.h"

/* Returns 0 or -ENOMEM. It notes each fault as an offence, and may quarantine an action in force.
 */
int remedies_advise(const struct review *review);
