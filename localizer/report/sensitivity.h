/* How small a loss the steady probes of a link would expose. */
#pragma once

#include <stdint.h>

#define SENSITIVITY_WINDOW_S 60

/*
 * The smallest of 0.1%, 0.2%, 0.5%, 1% and so on to 100% whose expected evidence makes the link a
 * suspect within the window, or 0 if none would. `sharing` counts the parallel links that its
 * probes cannot be told from, itself included, and `background` is the loss on healthy links, above
 * 0.
 */
double sensitivity_smallest_loss(double probes_per_s, uint32_t sharing, double background);
