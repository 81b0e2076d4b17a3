#include "localizer/map/closeup.h"

#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/report/status_report.h"

static json_t *address_or_null(uint32_t address)
{
	char text[ADDRESS_TEXT_SIZE];

	return address ? json_string(address_text(address, text)) : json_null();
}

static json_t *report_nic(const struct map_source *source, uint32_t id)
{
	const struct topology *topology = source->atlas->topology;
	const struct nic *nic = &topology->nics[id];
	uint8_t sight = source->snapshot->nics[id];
	char name[PORT_TEXT_SIZE];

	return json_pack("{ss so si ss}", "name", topology_nic_name(topology, id, name), "address",
	                 address_or_null(nic->address), "rail",
	                 id - topology->nodes[nic->host].first_nic, "sight",
	                 sight == NIC_NOT_COUNTED ? "not-probed" : nic_sight_name(sight));
}

static int height(const struct atlas *atlas, uint32_t node)
{
	return topology_is_switch(atlas->topology, node) ? atlas->tiers[node] : -1;
}

static const char *heading(const struct atlas *atlas, const struct link *link)
{
	int rise = height(atlas, link->to) - height(atlas, link->from);

	return rise > 0 ? "up" : rise < 0 ? "down" : "across";
}

static json_t *report_cable(const struct map_source *source, uint32_t id)
{
	const struct link *link = &source->atlas->topology->links[id];

	return json_pack("{ss ss so so so}", "state", grade_name(grade_of_cable(source, id)),
	                 "heading", heading(source->atlas, link), "out",
	                 report_link(source->reporter, source->snapshot, id), "in",
	                 report_link(source->reporter, source->snapshot, link->reverse), "nic",
	                 link->nic == NONE ? json_null() : report_nic(source, link->nic));
}

static json_t *describe_device(const struct map_source *source, uint32_t id)
{
	const struct topology *topology = source->atlas->topology;
	const struct node *node = &topology->nodes[id];
	bool is_switch = topology_is_switch(topology, id);

	return json_pack(
		"{ss ss ss so so ss?}", "name", node->name, "type", is_switch ? "switch" : "host",
		"role", node->role, "address", address_or_null(node->address), "group",
		atlas_place(source->atlas, id), "mirror",
		is_switch ? stream_state_name(snapshot_stream_state(source->snapshot, topology, id))
			  : NULL);
}

static bool leads_to(const struct atlas *atlas, uint32_t link, uint32_t peer, uint32_t group)
{
	uint32_t to = atlas->topology->links[link].to;

	return (peer == NONE || to == peer) &&
	       (group == NONE ||
	        (topology_is_switch(atlas->topology, to) && atlas->group_of[to] == group));
}

json_t *map_device(const struct map_source *source, uint32_t node, uint32_t peer, uint32_t group,
                   struct page page)
{
	const struct node *at = &source->atlas->topology->nodes[node];
	uint32_t *links = calloc(at->n_links + 1, sizeof(*links));
	uint8_t *grades = calloc(at->n_links + 1, sizeof(*grades));
	uint32_t selected[CLOSEUP_CABLES_MAX], total = 0;
	json_t *cables = NULL;

	if (links && grades) {
		for (uint32_t link = at->first_link; link < at->first_link + at->n_links; link++) {
			if (!leads_to(source->atlas, link, peer, group))
				continue;
			grades[total] = grade_of_cable(source, link);
			links[total++] = link;
		}

		uint32_t count = page_select(page, grades, total, selected);

		cables = json_array();
		for (uint32_t i = 0; i < count; i++)
			cables = report_append(cables, report_cable(source, links[selected[i]]));
	}
	free(links);
	free(grades);
	return json_pack("{so so si sI}", "device", describe_device(source, node), "cables", cables,
	                 "total", total, "offset", (json_int_t)page.offset);
}

/* A healthy cable from the same device to the same tier, a parallel one if there is one. */
static uint32_t find_neighbour(const struct map_source *source, uint32_t id)
{
	const struct atlas *atlas = source->atlas;
	const struct link *link = &atlas->topology->links[id];
	const struct node *from = &atlas->topology->nodes[link->from];
	uint32_t found = NONE;

	for (uint32_t i = from->first_link; i < from->first_link + from->n_links; i++) {
		uint32_t to = atlas->topology->links[i].to;

		if (i == id || grade_of_cable(source, i) != GRADE_HEALTHY ||
		    height(atlas, to) != height(atlas, link->to) ||
		    atlas->topology->nodes[to].probe_server)
			continue;
		if (to == link->to)
			return i;
		found = MIN_OF(found, i);
	}
	return found;
}

/* It runs the same way, and shares the near end or else the far one. */
static uint32_t find_sibling(const struct map_source *source, uint32_t link)
{
	const struct link *links = source->atlas->topology->links;
	uint32_t found = find_neighbour(source, link);

	if (found != NONE)
		return found;
	found = find_neighbour(source, links[link].reverse);
	return found == NONE ? NONE : links[found].reverse;
}

json_t *map_cable(const struct map_source *source, uint32_t link)
{
	const struct link *at = &source->atlas->topology->links[link];
	uint32_t sibling = find_sibling(source, link);

	return json_pack("{so so so so}", "cable", report_cable(source, link), "near",
	                 describe_device(source, at->from), "far", describe_device(source, at->to),
	                 "sibling", sibling == NONE ? json_null() : report_cable(source, sibling));
}
