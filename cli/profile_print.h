/* Congestion profiles, for people. These return 0 or -ENOMEM. */
#pragma once

#include <jansson.h>

/* One link's, and its predicted windows. */
int profile_print_link(json_t *answer);
int profile_print_paths(json_t *answer);
