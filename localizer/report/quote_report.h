/* The counters that a fault quotes, as sentences and as figures. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

/* Appends to an array of sentences, as report_append() does. */
json_t *report_quotes(json_t *list, const struct topology *topology, const struct fault *fault);
json_t *report_quoted_counters(const struct topology *topology, const struct quotes *quotes);
