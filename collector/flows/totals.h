/* Some exporters count from a flow's start. This gives what each of their records adds. */
#pragma once

#include "collector/flows/meter.h"
#include "common/telemetry/cache.h"
#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

#define TOTALS_DEFAULT (1 << 17)

/* For cache_free(). Returns NULL if there is no memory. */
struct cache *totals_new(uint32_t capacity);

/* Takes from *export what the same exporter has told of this flow before. */
void totals_subtract(struct cache *totals, const struct telemetry_traffic *traffic,
                     struct meter_export *export, struct telemetry_losses *losses);
