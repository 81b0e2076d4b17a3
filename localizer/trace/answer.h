/* The answer to a trace. docs/trace.md describes its fields. */
#pragma once

#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"
#include "localizer/trace/request.h"

/*
 * Shows the path that the result holds or, if it holds none, the possible ones. `faults` is an
 * array of the open ones. Returns a new reference, or NULL when out of memory.
 */
json_t *trace_answer(const struct reporter *reporter, const struct snapshot *snapshot,
                     const struct trace_request *request, const struct shadow_result *result,
                     const json_t *faults);
