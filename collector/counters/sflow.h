/* An sFlow counter sample as updates of one port. */
#pragma once

#include "collector/counters/drafts.h"
#include "common/telemetry/records.h"

/* Returns false for a sample that came twice or out of order. */
bool sflow_update_port(struct drafts *drafts, uint32_t link,
                       const struct telemetry_counters *sample);
