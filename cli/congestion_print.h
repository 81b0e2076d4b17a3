/* The fabric's phases, collisions and uneven switches, for people. */
#pragma once

#include <jansson.h>

/* Returns 0 or -ENOMEM. */
int congestion_print(json_t *answer);
