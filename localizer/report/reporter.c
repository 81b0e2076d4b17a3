#include "localizer/report/reporter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

static bool is_leaf(const struct topology *topology, uint32_t node)
{
	const struct node *found = &topology->nodes[node];

	for (uint32_t i = 0; i < found->n_links; i++) {
		uint32_t to = topology->links[found->first_link + i].to;

		if (!topology_is_switch(topology, to) && !topology->nodes[to].probe_server)
			return true;
	}
	return strcmp(found->role, "leaf") == 0;
}

static void find_tiers(const struct topology *topology, uint8_t *tiers, uint32_t *queue)
{
	uint32_t count = 0;

	for (uint32_t node = 0; node < topology->n_switches; node++) {
		tiers[node] = is_leaf(topology, node) ? 0 : UINT8_MAX;
		if (tiers[node] == 0)
			queue[count++] = node;
	}
	for (uint32_t next = 0; next < count; next++) {
		const struct node *node = &topology->nodes[queue[next]];

		for (uint32_t i = 0; i < node->n_links; i++) {
			uint32_t to = topology->links[node->first_link + i].to;

			if (topology_is_switch(topology, to) &&
			    tiers[to] > tiers[queue[next]] + 1) {
				tiers[to] = tiers[queue[next]] + 1;
				queue[count++] = to;
			}
		}
	}
}

int reporter_init(struct reporter *reporter, const struct topology *topology,
                  int64_t unix_offset_ns)
{
	uint32_t *queue = calloc(topology->n_switches + 1, sizeof(*queue));

	*reporter = (struct reporter){.topology = topology,
	                              .unix_offset_ns = unix_offset_ns,
	                              .tiers = calloc(topology->n_switches + 1, 1)};

	int status = queue && reporter->tiers ? 0 : -ENOMEM;

	if (!status)
		find_tiers(topology, reporter->tiers, queue);
	free(queue);
	return status;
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
