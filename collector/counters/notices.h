/* Sums drop notices by switch, ports and reason. */
#pragma once

#include "collector/counters/waiting.h"
#include "common/model/batch.h"
#include "common/model/readings.h"
#include "common/telemetry/records.h"

/* Returns 0 or -ENOMEM; waiting_fini() is due either way. */
int notices_init(struct waiting *notices, struct batch_writer *writer);
void notices_add(struct waiting *notices, uint32_t node, uint32_t in_link, uint32_t out_link,
                 const struct telemetry_traffic *drop);
