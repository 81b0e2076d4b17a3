/* What options records say about later flows: sampling rates, and when the exporter booted. */
#pragma once

#include "common/telemetry/cache.h"
#include "common/telemetry/fields.h"
#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

/* Returns NULL if there is no memory. Free it with cache_free(). */
struct cache *options_new(uint32_t capacity);

void options_learn(struct cache *options, const struct telemetry_origin *origin,
                   const struct values *record, struct telemetry_losses *losses);

/* What a flow's record says itself, or else what options said of it, or else 0. */
uint32_t options_sampling_rate(const struct cache *options, const struct telemetry_origin *origin,
                               const struct values *flow);
uint64_t options_boot_unix_ms(const struct cache *options, const struct telemetry_origin *origin,
                              const struct values *flow);
