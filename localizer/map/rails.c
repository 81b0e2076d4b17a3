#include "localizer/map/rails.h"

#include <stdlib.h>

struct roll {
	const struct map_source *source;
	uint32_t *hosts;
	uint8_t *grades;
	uint32_t count, n_rails;
	struct grade_tally rails[TOPOLOGY_HOST_NICS_MAX];
};

static bool is_cabled_to(const struct atlas *atlas, const struct node *host, uint32_t group)
{
	for (uint32_t link = host->first_link; link < host->first_link + host->n_links; link++) {
		uint32_t to = atlas->topology->links[link].to;

		if (topology_is_switch(atlas->topology, to) && atlas->group_of[to] == group)
			return true;
	}
	return false;
}

static void enrol(struct roll *roll, uint32_t id, uint32_t group)
{
	const struct node *host = &roll->source->atlas->topology->nodes[id];
	enum grade worst = GRADE_ABSENT;

	if (host->probe_server ||
	    (group != NONE && !is_cabled_to(roll->source->atlas, host, group)))
		return;
	for (uint32_t rail = 0; rail < host->n_nics; rail++) {
		enum grade grade = grade_of_nic(roll->source, host->first_nic + rail);

		roll->rails[rail].of[grade]++;
		worst = MAX_OF(worst, grade);
	}
	if (worst == GRADE_ABSENT)
		return;
	roll->n_rails = MAX_OF(roll->n_rails, host->n_nics);
	roll->grades[roll->count] = worst;
	roll->hosts[roll->count++] = id;
}

/* A letter for each rail: the worst of those hosts' NICs on it. */
static json_t *report_cells(const struct roll *roll, uint32_t first, uint32_t end)
{
	uint8_t worst[TOPOLOGY_HOST_NICS_MAX] = {0};
	char cells[TOPOLOGY_HOST_NICS_MAX + 1] = "";

	for (uint32_t i = first; i < end; i++) {
		const struct node *host = &roll->source->atlas->topology->nodes[roll->hosts[i]];

		for (uint32_t rail = 0; rail < host->n_nics; rail++) {
			enum grade grade = grade_of_nic(roll->source, host->first_nic + rail);

			worst[rail] = MAX_OF(worst[rail], grade);
		}
	}
	for (uint32_t rail = 0; rail < roll->n_rails; rail++)
		cells[rail] = grade_letter(worst[rail]);
	return json_string(cells);
}

static const char *host_name(const struct roll *roll, uint32_t i)
{
	return roll->source->atlas->topology->nodes[roll->hosts[i]].name;
}

static json_t *list_blocks(const struct roll *roll)
{
	uint32_t size = (roll->count + RAILS_BLOCKS_MAX - 1) / RAILS_BLOCKS_MAX;
	json_t *list = json_array();

	for (uint32_t first = 0; first < roll->count; first += size) {
		uint32_t end = MIN_OF(first + size, roll->count);

		list = report_append(list,
		                     json_pack("{ss ss si so}", "first", host_name(roll, first),
		                               "last", host_name(roll, end - 1), "offset", first,
		                               "cells", report_cells(roll, first, end)));
	}
	return list;
}

static json_t *report_roll(const struct roll *roll, struct page page)
{
	uint32_t selected[RAILS_HOSTS_MAX];
	uint32_t count = page_select(page, roll->grades, roll->count, selected);
	json_t *hosts = json_array(), *rails = json_array();

	for (uint32_t i = 0; i < count; i++)
		hosts = report_append(
			hosts, json_pack("{ss so}", "name", host_name(roll, selected[i]), "cells",
		                         report_cells(roll, selected[i], selected[i] + 1)));
	for (uint32_t rail = 0; rail < roll->n_rails; rail++)
		rails = report_append(rails, tally_report(&roll->rails[rail]));
	return json_pack("{so si sI so so}", "hosts", hosts, "total", roll->count, "offset",
	                 (json_int_t)page.offset, "rails", rails, "blocks", list_blocks(roll));
}

json_t *map_rails(const struct map_source *source, const struct job *job, uint32_t group,
                  struct page page)
{
	const struct topology *topology = source->atlas->topology;
	uint32_t n_hosts = job ? job->n_hosts : topology->n_nodes - topology->n_switches;
	struct roll roll = {.source = source,
	                    .hosts = calloc(n_hosts + 1, sizeof(*roll.hosts)),
	                    .grades = calloc(n_hosts + 1, sizeof(*roll.grades))};
	json_t *json = NULL;

	if (roll.hosts && roll.grades) {
		for (uint32_t i = 0; i < n_hosts; i++)
			enrol(&roll, job ? job->hosts[i] : topology->n_switches + i, group);
		json = report_roll(&roll, page);
	}
	free(roll.hosts);
	free(roll.grades);
	return json;
}
