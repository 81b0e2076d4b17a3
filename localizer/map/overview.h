/* The whole fabric, as its pods and cores. */
#pragma once

#include "localizer/map/tally.h"

#define OVERVIEW_GROUPS_MAX 1024
/* A fabric of no more switches is also given cable by cable. */
#define OVERVIEW_WIRED_MAX 48

/* The limit is at most OVERVIEW_GROUPS_MAX. A new reference, or NULL when out of memory. */
json_t *map_overview(const struct map_source *source, struct page page);
