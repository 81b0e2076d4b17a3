#include "localizer/report/drain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct survey {
	const struct topology *topology;
	const uint8_t *tiers;
	bool *gone;    /* by link, both directions alike */
	bool *reached; /* by switch */
	uint32_t *queue;
};

static void remove_cable(struct survey *survey, uint32_t link)
{
	survey->gone[link] = survey->gone[survey->topology->links[link].reverse] = true;
}

/* Extends the queue by what lies above its switches, or below them. Returns its new length. */
static uint32_t spread(struct survey *survey, uint32_t count, bool up, bool intact)
{
	const struct topology *topology = survey->topology;

	for (uint32_t next = 0; next < count; next++) {
		const struct node *node = &topology->nodes[survey->queue[next]];
		uint8_t tier = survey->tiers[survey->queue[next]];

		for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
			uint32_t to = topology->links[i].to;

			if (!topology_is_switch(topology, to) || survey->reached[to] ||
			    (survey->gone[i] && !intact) ||
			    (up ? survey->tiers[to] < tier : survey->tiers[to] > tier))
				continue;
			survey->reached[to] = true;
			survey->queue[count++] = to;
		}
	}
	return count;
}

/* Routes go up and then down, so a detour through another leaf is no path. */
static uint32_t leaves_reached(struct survey *survey, uint32_t origin, bool intact)
{
	uint32_t leaves = 0;

	memset(survey->reached, 0, survey->topology->n_switches * sizeof(bool));
	survey->reached[origin] = true;
	survey->queue[0] = origin;

	uint32_t count = spread(survey, spread(survey, 1, true, intact), false, intact);

	for (uint32_t i = 0; i < count; i++)
		leaves += survey->tiers[survey->queue[i]] == 0;
	return leaves;
}

static void count_uplinks(const struct survey *survey, uint32_t lower, struct drain *drain)
{
	const struct topology *topology = survey->topology;
	const struct node *node = &topology->nodes[lower];
	uint32_t remaining = 0, total = 0;

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
		uint32_t to = topology->links[i].to;

		if (topology_is_switch(topology, to) && survey->tiers[to] >= survey->tiers[lower]) {
			total++;
			remaining += !survey->gone[i];
		}
	}
	if (drain->node == NONE || remaining < drain->remaining)
		*drain = (struct drain){lower, remaining, total, drain->safe};
}

static void assess_suspect(struct survey *survey, struct component suspect, struct drain *drain)
{
	const struct topology *topology = survey->topology;
	uint32_t previous = NONE;

	for (uint32_t i = 0; i < component_n_links(topology, suspect); i++) {
		const struct link *link = &topology->links[component_link(topology, suspect, i)];

		if (link->nic != NONE)
			continue;

		uint32_t lower =
			survey->tiers[link->to] < survey->tiers[link->from] ? link->to : link->from;

		if (lower == previous || (suspect.type == COMPONENT_SWITCH && lower == suspect.id &&
		                          survey->tiers[lower] > 0))
			continue;
		previous = lower;
		count_uplinks(survey, lower, drain);
		drain->safe =
			drain->safe && drain->remaining > 0 &&
			leaves_reached(survey, lower, false) == leaves_reached(survey, lower, true);
	}
}

static void assess(struct survey *survey, const struct suspects *suspects, const uint16_t *accused,
                   struct drain *drain)
{
	const struct topology *topology = survey->topology;

	for (uint32_t link = 0; accused && link < topology->n_links; link++)
		if (accused[link])
			remove_cable(survey, link);
	for (uint32_t i = 0; i < suspects->count; i++)
		for (uint32_t j = 0; j < component_n_links(topology, suspects->list[i]); j++)
			remove_cable(survey, component_link(topology, suspects->list[i], j));
	for (uint32_t i = 0; i < suspects->count; i++)
		assess_suspect(survey, suspects->list[i], drain);
}

int drain_assess(const struct reporter *reporter, const struct suspects *suspects,
                 const uint16_t *accused, struct drain *drain)
{
	const struct topology *topology = reporter->topology;
	struct survey survey = {.topology = topology,
	                        .tiers = reporter->tiers,
	                        .gone = calloc(topology->n_links + 1, sizeof(bool)),
	                        .reached = calloc(topology->n_switches + 1, sizeof(bool)),
	                        .queue = calloc(topology->n_switches + 1, sizeof(uint32_t))};
	int status = survey.gone && survey.reached && survey.queue ? 0 : -ENOMEM;

	*drain = (struct drain){.node = NONE, .safe = true};
	if (!status)
		assess(&survey, suspects, accused, drain);
	free(survey.gone);
	free(survey.reached);
	free(survey.queue);
	return status;
}
