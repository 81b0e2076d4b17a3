/* One group's cables as a table: a pod's leaves by its spines, or a core's switches by the pods. */
#pragma once

#include "localizer/map/tally.h"

#define MATRIX_SIDE_MAX 128

/* The limits are at most MATRIX_SIDE_MAX. A new reference, or NULL when out of memory. */
json_t *map_matrix(const struct map_source *source, uint32_t group, struct page rows,
                   struct page columns);
