#include "localizer/api/metric_text.h"

#include <inttypes.h>

void metric_declare(FILE *out, char name[METRIC_NAME_SIZE], const char *group, const char *thing,
                    bool gauge, const char *help)
{
	snprintf(name, METRIC_NAME_SIZE, "faultline_%s%s%s%s", group, *group ? "_" : "", thing,
	         gauge ? "" : "_total");
	fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name,
	        gauge ? "gauge" : "counter");
}

void metric_write(FILE *out, const char *group, const struct own_counter *counter)
{
	char name[METRIC_NAME_SIZE];

	metric_declare(out, name, group, counter->name, counter->gauge, counter->help);
	fprintf(out, "%s %" PRIu64 "\n", name, counter->value);
}
