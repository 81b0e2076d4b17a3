#include "localizer/report/reporter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/model/routes.h"

int reporter_init(struct reporter *reporter, const struct topology *topology,
                  int64_t unix_offset_ns)
{
	*reporter = (struct reporter){.topology = topology,
	                              .unix_offset_ns = unix_offset_ns,
	                              .tiers = routes_tiers(topology)};
	return reporter->tiers ? 0 : -ENOMEM;
}

void reporter_fini(struct reporter *reporter)
{
	free(reporter->tiers);
}

json_t *report_time(const struct reporter *reporter, uint64_t monotonic_ns)
{
	char text[TIME_TEXT_SIZE];

	if (!monotonic_ns)
		return json_null();
	return json_string(text_from_time(monotonic_ns + reporter->unix_offset_ns, text));
}

uint64_t report_read_time(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	uint64_t unix_ns;

	return text && moment_scan(text, MOMENT_UTC, &unix_ns) ? unix_ns : 0;
}

json_t *report_age(uint64_t now_ns, uint64_t then_ns)
{
	return then_ns ? report_rounded((double)elapsed_ns(now_ns, then_ns) * 1e-9, 3)
	               : json_null();
}

json_t *report_rounded(double value, int decimals)
{
	double scale = pow(10, decimals);

	return json_real(isfinite(value) ? round(value * scale) / scale : 0);
}

json_t *report_component(const struct reporter *reporter, struct component component)
{
	const struct topology *topology = reporter->topology;
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	switch (component.type) {
	case COMPONENT_LINK:
	case COMPONENT_CABLE:
		return json_pack("{ss ss ss so*}", "type", "link", "from",
		                 topology_from_port(topology, component.id, from), "to",
		                 topology_to_port(topology, component.id, to), "both_directions",
		                 component.type == COMPONENT_CABLE ? json_true() : NULL);
	case COMPONENT_NIC:
		return json_pack("{ss ss}", "type", "nic", "name",
		                 topology_nic_name(topology, component.id, from));
	default:
		return json_pack("{ss ss}", "type",
		                 component.type == COMPONENT_HOST ? "host" : "switch", "name",
		                 topology->nodes[component.id].name);
	}
}

json_t *report_append(json_t *array, json_t *element)
{
	if (json_array_append_new(array, element) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *report_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}
