#include "localizer/map/atlas.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/sets.h"
#include "common/base/units.h"

#define POD_TIERS 2

static bool in_core(const struct atlas *atlas, uint32_t node)
{
	return atlas->tiers[node] >= POD_TIERS;
}

static bool is_lower(const struct atlas *atlas, uint32_t node)
{
	return atlas->tiers[node] == 0 || in_core(atlas, node);
}

static void join_switches(const struct atlas *atlas, uint32_t *pods, uint32_t *fabrics)
{
	const struct topology *topology = atlas->topology;

	sets_init(pods, topology->n_switches);
	sets_init(fabrics, topology->n_switches);
	for (const struct link *link = topology->links; link < topology->links + topology->n_links;
	     link++) {
		if (link->nic != NONE)
			continue;
		sets_join(fabrics, link->from, link->to);
		if (!in_core(atlas, link->from) && !in_core(atlas, link->to))
			sets_join(pods, link->from, link->to);
	}
}

/* Makes a group of each set's switches that are in the core, or of those that are not. */
static void add_groups(struct atlas *atlas, bool core, uint32_t *sets, uint32_t *fabrics,
                       uint32_t *group_of_set)
{
	uint32_t n_switches = atlas->topology->n_switches, before = atlas->n_groups;

	for (uint32_t node = 0; node < n_switches; node++)
		group_of_set[node] = NONE;
	for (uint32_t node = 0; node < n_switches; node++) {
		if (in_core(atlas, node) != core)
			continue;

		uint32_t *group = &group_of_set[sets_find(sets, node)];

		if (*group == NONE) {
			*group = atlas->n_groups++;
			atlas->groups[*group] = (struct group){.core = core,
			                                       .number = *group - before,
			                                       .fabric = sets_find(fabrics, node)};
		}
		atlas->group_of[node] = *group;
		atlas->groups[*group].n_members++;
		atlas->groups[*group].n_lower += is_lower(atlas, node);
	}
}

static void list_members(struct atlas *atlas, uint32_t *next)
{
	uint32_t first = 0;

	for (uint32_t i = 0; i < atlas->n_groups; i++) {
		next[i] = atlas->groups[i].first = first;
		first += atlas->groups[i].n_members;
	}
	for (int lower = 1; lower >= 0; lower--)
		for (uint32_t node = 0; node < atlas->topology->n_switches; node++)
			if (is_lower(atlas, node) == lower)
				atlas->members[next[atlas->group_of[node]]++] = node;
}

int atlas_init(struct atlas *atlas, const struct topology *topology, const uint8_t *tiers)
{
	size_t count = topology->n_switches + 1;
	uint32_t *pods = calloc(3 * count, sizeof(*pods));

	*atlas = (struct atlas){.topology = topology,
	                        .tiers = tiers,
	                        .groups = calloc(count, sizeof(*atlas->groups)),
	                        .group_of = calloc(count, sizeof(*atlas->group_of)),
	                        .members = calloc(count, sizeof(*atlas->members))};
	if (!pods || !atlas->groups || !atlas->group_of || !atlas->members) {
		free(pods);
		return -ENOMEM;
	}

	uint32_t *fabrics = pods + count, *scratch = fabrics + count;

	join_switches(atlas, pods, fabrics);
	add_groups(atlas, false, pods, fabrics, scratch);
	atlas->n_pods = atlas->n_groups;
	add_groups(atlas, true, fabrics, fabrics, scratch);
	list_members(atlas, scratch);
	free(pods);
	return 0;
}

void atlas_fini(struct atlas *atlas)
{
	free(atlas->groups);
	free(atlas->group_of);
	free(atlas->members);
}

json_t *atlas_group_name(const struct atlas *atlas, uint32_t group)
{
	if (!atlas->groups[group].core)
		return json_sprintf("pod %u", group);
	if (atlas->n_groups == atlas->n_pods + 1)
		return json_string("core");
	return json_sprintf("core %u", atlas->groups[group].number);
}

json_t *atlas_place(const struct atlas *atlas, uint32_t node)
{
	uint32_t at = topology_first_switch(atlas->topology, node);

	if (at == NONE || !topology_is_switch(atlas->topology, at))
		return json_null();
	return json_pack("{si so}", "id", atlas->group_of[at], "name",
	                 atlas_group_name(atlas, atlas->group_of[at]));
}
