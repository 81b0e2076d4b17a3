/* What steering advises, and where it stands. JSON is NULL when out of memory. */
#pragma once

#include "localizer/advise/controller.h"
#include "localizer/report/reporter.h"

struct steering_counts {
	uint32_t advised, waiting, active, undoing, false_interventions;
	bool holding; /* the hook is at work, or the fabric is settling after it */
	bool stuck;
};

struct steering_counts steering_counts(const struct controller *controller, uint64_t now_ns);

json_t *report_steering(const struct controller *controller, uint64_t now_ns);
/* One action, with the first so many of its flows and, if it sets weights, of its routes. */
json_t *report_action_in_full(const struct reporter *reporter, const struct controller *controller,
                              const struct action *action, size_t limit);
