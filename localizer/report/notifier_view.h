/* What a notifier tells status and metrics of itself. */
#pragma once

#include "localizer/report/counters.h"

#define NOTIFIER_FIGURES 6

struct notifier_view {
	const char *name;
	struct own_counter figures[NOTIFIER_FIGURES];
};
