/* Suspects that the losses cannot separate: what mirror streams add, and whether to wait for more.
 */
#pragma once

#include "localizer/locate/solver.h"

/* Drops the suspects that the streams clear, and unsettles the lead if more probes could drop more.
 */
void ties_break(const struct health *all, const struct path_record *latest_loss, struct lead *lead);

/* Whether one is a switch that no probe can cross without the other, its cable. */
bool ties_in_series(const struct health *health, struct component a, struct component b);
