/* What a hook reads, as docs/hooks.md describes it. JSON is NULL when out of memory. */
#pragma once

#include "common/model/plane.h"
#include "localizer/advise/controller.h"
#include "localizer/report/reporter.h"

/* Of the controller's latest order. The planes tell the probes' addresses. */
json_t *report_order(const struct reporter *reporter, const struct controller *controller,
                     const struct order *order, const struct plane *planes, unsigned n_planes);

/* The first so many routes that differ from plain ECMP, each with its switch, and their number. */
json_t *report_weights(const struct forwarding *forwarding, size_t limit, size_t *total);
