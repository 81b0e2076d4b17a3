/* Decides which other candidates a lead's losses leave standing beside the best. */
#pragma once

#include "localizer/locate/candidates.h"

/* Both go by the candidates' fits over the claimed losses. */

/* A switch that still passes probes is at fault only if no one of its cables explains it all. */
bool rivals_undercut(struct solver *solver, const struct candidate *wide);
/* Names the best and its rivals, and gives the share of the probability that they hold. */
double rivals_name(struct solver *solver, struct candidate *best, struct lead *lead);
