/* A fault as the API and Kafka give it. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

/* Its "jobs" are empty, for the caller to fill. See drain_assess() for `accused`; NULL will do. */
json_t *report_fault(const struct reporter *reporter, const struct fault *fault,
                     const uint16_t *accused);
/* Takes a fault's JSON, and sets its state and how it closed. */
json_t *report_ending(json_t *json, const struct reporter *reporter, const struct fault *fault);

/* Recovers the kind, place and start of a published fault, as far as the topology still has them.
 */
void report_read_fault(const struct reporter *reporter, const json_t *json, struct fault *fault);
