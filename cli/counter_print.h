/* Ports' counters for people. */
#pragma once

#include <jansson.h>

/* Takes what /api/v1/counters answers. A single port is shown in full. Returns 0 or -ENOMEM. */
int counter_print(json_t *answer);
