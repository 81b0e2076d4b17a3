/* What Faultline can see right now. */
#pragma once

#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

/* Names at most `limit` mirror streams, the silent ones first, and as many NICs for each cause. */
json_t *report_status(const struct reporter *reporter, const struct snapshot *snapshot,
                      uint32_t limit);
json_t *report_link(const struct reporter *reporter, const struct snapshot *snapshot,
                    uint32_t link);

const char *nic_sight_name(enum nic_sight sight);
