/* The state of steering, as the API gives it, for people. */
#pragma once

#include <jansson.h>

/* The stage, the hold-down and the kill switch in a line, and then the warnings. */
void steering_print(const json_t *steering);
/* A line for each thing that keeps actions from being carried out. */
void steering_print_warnings(const json_t *steering);
