/* Which NICs belong to one job. Its rails and groups share no pair: hosts and timing join them. */
#pragma once

#include "localizer/infer/sieve.h"

/*
 * By NIC: a NIC that stands for its job, or NONE. The caller frees the table. NULL when out of
 * memory.
 */
uint32_t *grouping_find(const struct leads *leads, const struct topology *topology);
