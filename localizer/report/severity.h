/* How urgent a fault is, said once for metrics and notifiers. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum severity {
	SEVERITY_WARNING,
	SEVERITY_CRITICAL, /* packets are being lost, damaged or held up for good */
	SEVERITIES,
};

extern const char *const severity_names[SEVERITIES];

/* Each takes a fault as the API gives it. */
enum severity fault_severity(const json_t *fault);
bool fault_is_silenced(const json_t *fault);
