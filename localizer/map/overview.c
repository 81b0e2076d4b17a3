#include "localizer/map/overview.h"

#include <stdlib.h>

/* A link between two groups counts for both, and one within a group once. */
static void add_switch(const struct map_source *source, uint32_t node, struct switch_tally *tally)
{
	const struct atlas *atlas = source->atlas;
	const struct node *at = &atlas->topology->nodes[node];

	for (uint32_t i = at->first_link; i < at->first_link + at->n_links; i++) {
		const struct link *link = &atlas->topology->links[i];

		if (link->nic != NONE) {
			tally->nics.of[grade_of_nic(source, link->nic)]++;
			continue;
		}
		tally->links.of[grade_of_link(source, i)]++;
		if (atlas->group_of[link->to] != atlas->group_of[node])
			tally->links.of[grade_of_link(source, link->reverse)]++;
	}
}

static json_t *report_group(const struct atlas *atlas, uint32_t id,
                            const struct switch_tally *tally)
{
	const struct group *group = &atlas->groups[id];
	const uint32_t *members = atlas->members + group->first;
	const struct node *nodes = atlas->topology->nodes;

	return json_pack("{si so ss si ss ss ss so so}", "id", id, "name",
	                 atlas_group_name(atlas, id), "kind", group->core ? "core" : "pod",
	                 "switches", group->n_members, "first", nodes[members[0]].name, "last",
	                 nodes[members[MAX_OF(group->n_lower, 1) - 1]].name, "state",
	                 grade_name(tally_switch_worst(tally)), "links",
	                 tally_report(&tally->links), "nics", tally_report(&tally->nics));
}

static json_t *list_groups(const struct map_source *source, struct page page)
{
	const struct atlas *atlas = source->atlas;
	struct switch_tally *tallies = calloc(atlas->n_groups + 1, sizeof(*tallies));
	uint8_t *grades = calloc(atlas->n_groups + 1, sizeof(*grades));
	uint32_t selected[OVERVIEW_GROUPS_MAX];
	json_t *list = NULL;

	if (tallies && grades) {
		for (uint32_t node = 0; node < atlas->topology->n_switches; node++)
			add_switch(source, node, &tallies[atlas->group_of[node]]);
		for (uint32_t i = 0; i < atlas->n_groups; i++)
			grades[i] = tally_switch_worst(&tallies[i]);

		uint32_t count = page_select(page, grades, atlas->n_groups, selected);

		list = json_array();
		for (uint32_t i = 0; i < count; i++)
			list = report_append(
				list, report_group(atlas, selected[i], &tallies[selected[i]]));
	}
	free(tallies);
	free(grades);
	return list;
}

/* Parallel cables are one entry, named by a port of the worst of them. */
static json_t *report_bundle(const struct map_source *source, struct link_span span)
{
	const struct topology *topology = source->atlas->topology;
	uint32_t worst = span.first;
	char port[PORT_TEXT_SIZE];

	for (uint32_t link = span.first; link < span.first + span.count; link++)
		if (grade_of_cable(source, link) > grade_of_cable(source, worst))
			worst = link;

	const struct link *link = &topology->links[worst];

	return json_pack("{si si si ss ss}", "a", link->from, "b", link->to, "cables", span.count,
	                 "state", grade_name(grade_of_cable(source, worst)), "port",
	                 topology_from_port(topology, worst, port));
}

static json_t *report_wiring(const struct map_source *source)
{
	const struct atlas *atlas = source->atlas;
	const struct topology *topology = atlas->topology;
	json_t *switches = json_array(), *bundles = json_array();

	for (uint32_t node = 0; node < topology->n_switches; node++) {
		struct switch_tally tally = tally_switch(source, node);

		switches = report_append(switches, json_pack("{ss si si ss so}", "name",
		                                             topology->nodes[node].name, "tier",
		                                             atlas->tiers[node], "group",
		                                             atlas->group_of[node], "state",
		                                             grade_name(tally_switch_worst(&tally)),
		                                             "nics", tally_report(&tally.nics)));
	}
	for (uint32_t i = 0; i < topology->n_links; i++) {
		const struct link *link = &topology->links[i];
		struct link_span span = topology_segment_links(topology, link->bundle);

		if (link->nic == NONE && link->from < link->to && span.first == i)
			bundles = report_append(bundles, report_bundle(source, span));
	}
	return json_pack("{so so}", "switches", switches, "bundles", bundles);
}

json_t *map_overview(const struct map_source *source, struct page page)
{
	bool small = source->atlas->topology->n_switches <= OVERVIEW_WIRED_MAX;

	return json_pack("{so si sI so}", "groups", list_groups(source, page), "total",
	                 source->atlas->n_groups, "offset", (json_int_t)page.offset, "wiring",
	                 small ? report_wiring(source) : json_null());
}
