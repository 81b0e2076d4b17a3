#include "localizer/report/severity.h"

#include <string.h>

#include "localizer/locate/fault.h"

const char *const severity_names[SEVERITIES] = {"warning", "critical"};

enum severity fault_severity(const json_t *fault)
{
	static const enum fault_kind milder[] = {KIND_DOWN, KIND_LATENCY, KIND_MISCABLED,
	                                         KIND_CONGESTION, KIND_TELEMETRY};
	const char *kind = json_string_value(json_object_get(fault, "kind"));

	for (size_t i = 0; kind && i < ARRAY_SIZE(milder); i++)
		if (strcmp(kind, fault_kind_name(milder[i])) == 0)
			return SEVERITY_WARNING;
	return json_is_true(json_object_get(fault, "warning")) ? SEVERITY_WARNING
	                                                       : SEVERITY_CRITICAL;
}

bool fault_is_silenced(const json_t *fault)
{
	return json_is_object(json_object_get(fault, "silenced"));
}
