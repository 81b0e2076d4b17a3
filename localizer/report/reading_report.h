/* Single readings and drop notices as JSON: config/counters.schema.json. */
#pragma once

#include "common/model/readings.h"
#include "localizer/report/reporter.h"

json_t *report_reading(const struct reporter *reporter, const struct port_reading *reading);
json_t *report_discard(const struct reporter *reporter, const struct discard_notice *notice);

/* An object with "device", "port" and "peer". The last two are null if the link is NONE. */
json_t *report_port_place(const struct topology *topology, uint32_t node, uint32_t link);
/* {"sent": [3], "received": []} */
json_t *report_priorities(uint8_t sent, uint8_t received);
/* JSON's readers commonly end at 2^63. */
json_t *report_count(uint64_t count);
