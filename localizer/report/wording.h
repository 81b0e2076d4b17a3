/* A fault in an on-call engineer's words. A new kind needs a row in wording.c's table. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

json_t *report_summary(const struct reporter *reporter, const struct fault *fault);
/* See drain_assess() for `accused`. */
json_t *report_next_step(const struct reporter *reporter, const struct fault *fault,
                         const uint16_t *accused);
/* An array of sentences. */
json_t *report_evidence(const struct reporter *reporter, const struct fault *fault);
