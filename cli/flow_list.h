/* The API's list of live flows, as a table. */
#pragma once

#include <jansson.h>

/* Returns 0 or -ENOMEM. */
int flow_list_print(json_t *answer);
