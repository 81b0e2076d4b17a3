#include "lab/sim/fabric.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/pages.h"
#include "lab/sim/pauses.h"

struct switch_traits fabric_declared_traits(const struct node *node)
{
	return (struct switch_traits){
		.format = node->mirror.format == MIRROR_AUTO ? MIRROR_ERSPAN2 : node->mirror.format,
		.egress = node->mirror.egress,
		.decap = node->decap};
}

static void describe_switch(struct fabric *fabric, uint32_t id)
{
	struct sim_switch *device = &fabric->switches[id];

	device->traits = fabric_declared_traits(&fabric->topology->nodes[id]);
	device->hash_seed = random_next(&fabric->random) * !fabric->settings.symmetric;
	device->clock_offset_ns =
		(uint64_t)(random_unit(&fabric->random) * (double)fabric->settings.clock_spread_ns);
	device->clock_drift =
		(2 * random_unit(&fabric->random) - 1) * fabric->settings.clock_drift_ppm * 1e-6;
}

static void note_port_indexes(struct fabric *fabric)
{
	const struct intmap *map = &fabric->topology->link_by_index;

	for (uint32_t i = 0; map->entries && i <= map->mask; i++)
		if (map->entries[i].value != NONE)
			fabric->links[map->entries[i].value].index = map->entries[i].key;
}

struct fabric *fabric_new(const struct topology *topology, const struct fabric_settings *settings,
                          struct fabric_sink sink, uint64_t seed)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric)
		return NULL;
	fabric->topology = topology;
	fabric->settings = *settings;
	fabric->sink = sink;
	fabric->seed = seed;
	fabric->random.state = random_mix(seed);
	fabric->switches = calloc(topology->n_switches, sizeof(*fabric->switches));
	fabric->habits = calloc(topology->n_nodes, sizeof(*fabric->habits));
	fabric->links = pages_new(topology->n_links, sizeof(*fabric->links));
	if (wiring_init(&fabric->wiring, topology) || !fabric->switches || !fabric->habits ||
	    !fabric->links) {
		fabric_free(fabric);
		return NULL;
	}
	for (uint32_t id = 0; id < topology->n_switches; id++)
		describe_switch(fabric, id);
	note_port_indexes(fabric);
	return fabric;
}

void fabric_free(struct fabric *fabric)
{
	if (!fabric)
		return;
	wiring_fini(&fabric->wiring);
	free(fabric->switches);
	free(fabric->habits);
	pages_free(fabric->links);
	free(fabric);
}

static struct component nth_component(const struct defect *defect, uint32_t n)
{
	return (struct component){defect->component.type, defect->component.id + n};
}

static void mark(struct fabric *fabric, enum effect effect, struct component component,
                 uint32_t bit)
{
	if (effect == EFFECT_MUTE) {
		fabric->switches[component.id].defects |= bit;
		return;
	}
	for (uint32_t i = 0; i < component_n_links(fabric->topology, component); i++) {
		uint32_t link = component_link(fabric->topology, component, i);

		fabric->links[link].defects |= bit;
		if (effect == EFFECT_DEAD)
			fabric->links[fabric->topology->links[link].reverse].defects |= bit;
	}
}

int fabric_add_defect(struct fabric *fabric, const struct defect *defect)
{
	if (fabric->n_defects == DEFECTS_MAX)
		return -ENOSPC;
	if (defect_pauses(defect) && pauses_spread(fabric, defect, 1U << fabric->n_defects))
		return -ENOMEM;
	for (uint32_t n = 0;
	     n < defect->n_components && defect->effect != EFFECT_SWAP && !defect_pauses(defect);
	     n++)
		mark(fabric, defect->effect, nth_component(defect, n), 1U << fabric->n_defects);
	fabric->defects[fabric->n_defects++] = *defect;
	for (uint32_t id = 0; id < fabric->topology->n_switches; id++)
		fabric->switches[id].way = (struct clear_way){0};
	return 0;
}

static void rewire(struct fabric *fabric, const struct defect *defect, bool present)
{
	if (defect->effect == EFFECT_SWAP) {
		wiring_swap(&fabric->wiring, defect->component.id, defect->other_link);
		return;
	}
	for (uint32_t n = 0; n < defect->n_components; n++) {
		struct component component = nth_component(defect, n);

		for (uint32_t i = 0; i < component_n_links(fabric->topology, component); i++)
			wiring_withdraw(&fabric->wiring,
			                component_link(fabric->topology, component, i), present);
	}
}

void fabric_advance(struct fabric *fabric, uint64_t now_ns)
{
	for (unsigned i = 0; i < fabric->n_defects; i++) {
		const struct defect *defect = &fabric->defects[i];

		if (defect->effect != EFFECT_SWAP && !defect->reroute_ns)
			continue;

		bool present = defect_is_present(defect, elapsed_ns(now_ns, defect->reroute_ns));

		if (present != fabric->rewired[i])
			rewire(fabric, defect, present);
		fabric->rewired[i] = present;
	}
}

bool fabric_switch_is_dead(const struct fabric *fabric, uint32_t node, uint64_t now_ns)
{
	for (const struct defect *defect = fabric->defects;
	     defect < fabric->defects + fabric->n_defects; defect++)
		if (defect->effect == EFFECT_DEAD && defect->component.type == COMPONENT_SWITCH &&
		    node - defect->component.id < defect->n_components &&
		    defect_is_present(defect, now_ns))
			return true;
	return false;
}
