/* The counters in the prober's and the collector's reports, named once for status and metrics. */
#pragma once

#include <stddef.h>

#include "localizer/report/snapshot.h"

struct counter {
	const char *name; /* NULL ends a table */
	const char *help;
	size_t offset;
	bool gauge;
};

/* One that belongs to no plane, with its value. */
struct own_counter {
	const char *name, *help;
	uint64_t value;
	bool gauge;
};

enum service_role {
	ROLE_PROBER,
	ROLE_COLLECTOR,
	SERVICE_ROLES,
};

/* One service of one plane. */
struct service_view {
	const char *name;
	const struct counter *counters;
	const struct port_report *port; /* the start of its report */
	uint64_t heard_ns;
	bool up;
};

struct service_view service_view(const struct snapshot *snapshot, unsigned plane,
                                 enum service_role role);
uint64_t counter_value(const struct service_view *service, const struct counter *counter);
