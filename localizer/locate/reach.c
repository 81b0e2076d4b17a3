#include "localizer/locate/reach.h"

#include <errno.h>
#include <stdlib.h>

#include "common/model/routes.h"

#define SHORTCUTS_MAX 32

int reach_init(struct reach *reach, const struct topology *topology, const struct plane *planes,
               unsigned n_planes)
{
	*reach = (struct reach){.topology = topology,
	                        .planes = planes,
	                        .n_planes = n_planes,
	                        .depths = calloc(topology->n_switches, sizeof(*reach->depths)),
	                        .useful = calloc(topology->n_switches, sizeof(*reach->useful)),
	                        .queue = calloc(topology->n_switches, sizeof(*reach->queue)),
	                        .revision = UINT64_MAX};
	return reach->depths && reach->useful && reach->queue ? 0 : -ENOMEM;
}

void reach_fini(struct reach *reach)
{
	free(reach->depths);
	free(reach->useful);
	free(reach->queue);
}

static bool is_gone(const struct ledger *ledger, struct component component)
{
	const struct open_fault *entry = ledger_holder(ledger, component);

	return entry &&
	       (fault_is_total(&entry->fault) || entry->fault.diagnosis.kind == KIND_MISCABLED);
}

static bool is_usable(const struct ledger *ledger, uint32_t id)
{
	const struct link *link = &ledger->health->topology->links[id];

	return link->nic == NONE && !is_gone(ledger, (struct component){COMPONENT_LINK, id}) &&
	       !is_gone(ledger, (struct component){COMPONENT_LINK, link->reverse}) &&
	       !is_gone(ledger, component_cable(ledger->health->topology, id)) &&
	       !is_gone(ledger, (struct component){COMPONENT_SWITCH, link->to});
}

/* Cables that the topology lacks, which routing uses all the same. */
static unsigned list_shortcuts(const struct ledger *ledger, struct stray shortcuts[SHORTCUTS_MAX])
{
	unsigned count = 0;

	for (uint32_t i = 0; i < ledger->n_entries; i++) {
		const struct fault *fault = &ledger->entries[i].fault;

		for (unsigned j = 0; fault->id && j < fault->n_strays && count < SHORTCUTS_MAX; j++)
			shortcuts[count++] = fault->strays[j];
	}
	return count;
}

static void visit(struct reach *reach, uint32_t node, unsigned depth, uint32_t *queued)
{
	if (reach->depths[node] != ROUTES_UNREACHABLE || depth == ROUTES_UNREACHABLE)
		return;
	reach->depths[node] = depth;
	reach->queue[(*queued)++] = node;
}

static uint32_t measure_depths(struct reach *reach, const struct ledger *ledger)
{
	const struct topology *topology = reach->topology;
	struct stray shortcuts[SHORTCUTS_MAX];
	unsigned n_shortcuts = list_shortcuts(ledger, shortcuts);
	uint32_t queued = 0;

	memset(reach->depths, ROUTES_UNREACHABLE, topology->n_switches);
	for (const struct plane *plane = reach->planes; plane < reach->planes + reach->n_planes;
	     plane++)
		if (plane->seat == ledger->health->leads[plane->number])
			visit(reach, topology_nic_switch(topology, plane->prober_nic), 0, &queued);
	for (uint32_t next = 0; next < queued; next++) {
		uint32_t id = reach->queue[next];
		const struct node *node = &topology->nodes[id];

		for (uint32_t link = node->first_link; link < node->first_link + node->n_links;
		     link++)
			if (topology->links[link].nic == NONE &&
			    reach->depths[topology->links[link].to] == ROUTES_UNREACHABLE &&
			    is_usable(ledger, link))
				visit(reach, topology->links[link].to, reach->depths[id] + 1,
				      &queued);
		for (const struct stray *cable = shortcuts; cable < shortcuts + n_shortcuts;
		     cable++)
			if (cable->from == id || cable->to == id)
				visit(reach, cable->from + cable->to - id, reach->depths[id] + 1,
				      &queued);
	}
	return queued;
}

static void update(struct reach *reach, const struct ledger *ledger)
{
	const struct topology *topology = reach->topology;

	memset(reach->useful, 0, topology->n_switches);
	for (uint32_t at = measure_depths(reach, ledger); at-- > 0;) {
		uint32_t id = reach->queue[at];
		const struct node *node = &topology->nodes[id];

		for (uint32_t i = 0; i < node->n_links && !reach->useful[id]; i++) {
			const struct link *link = &topology->links[node->first_link + i];

			reach->useful[id] =
				link->nic != NONE || (reach->depths[link->to] > reach->depths[id] &&
			                              reach->useful[link->to] &&
			                              is_usable(ledger, node->first_link + i));
		}
	}
	reach->revision = ledger->revision;
}

void reach_forget(struct reach *reach)
{
	reach->revision = UINT64_MAX;
}

bool reach_expects(struct reach *reach, const struct ledger *ledger, uint32_t link)
{
	const struct link *ends = &reach->topology->links[link];

	if (reach->revision != ledger->revision)
		update(reach, ledger);

	int step = reach->depths[ends->to] - reach->depths[ends->from];

	return abs(step) == 1 && reach->useful[step > 0 ? ends->to : ends->from];
}

unsigned reach_depth(const struct reach *reach, uint32_t link)
{
	const struct link *ends = &reach->topology->links[link];

	return MIN_OF(reach->depths[ends->from], reach->depths[ends->to]);
}
