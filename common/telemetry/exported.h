/* The meaning of an IPFIX or NetFlow data record. */
#pragma once

#include "common/telemetry/backlog.h"
#include "common/telemetry/options.h"

void exported_flow(struct telemetry_traffic *flow, const struct values *values,
                   const struct data_set *set, const struct cache *options);
