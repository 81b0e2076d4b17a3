/* Draws a series of steps in the terminal. */
#pragma once

#include <jansson.h>

/* Takes what report_series() made. Returns 0 or -ENOMEM. */
int steps_print(json_t *report);
