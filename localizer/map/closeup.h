/* One device with its cables, and one cable with a healthy one to compare it with. */
#pragma once

#include "localizer/map/tally.h"

#define CLOSEUP_CABLES_MAX 1024

/* Both return a new reference, or NULL when out of memory. */

/* `peer` and `group` keep only the cables to that node or group, unless they are NONE. */
json_t *map_device(const struct map_source *source, uint32_t node, uint32_t peer, uint32_t group,
                   struct page page);
json_t *map_cable(const struct map_source *source, uint32_t link);
