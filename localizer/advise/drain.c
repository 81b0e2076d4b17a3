#include "localizer/advise/drain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The switches found in one direction. */
struct walk {
	bool *reached; /* by switch */
	uint32_t *queue;
	uint32_t count;
};

struct survey {
	const struct topology *topology;
	const uint8_t *tiers;
	/* By link, both directions alike: with the suspects out, and with them in. */
	bool *gone, *gone_before;
	uint32_t n_leaves;
	struct walk up, down;
};

static void set_cable(const struct topology *topology, bool *marks, uint32_t link, bool value)
{
	marks[link] = marks[topology->links[link].reverse] = value;
}

/* A cable within a tier counts only for a switch that has none to a higher one. */
static bool leads_on(const struct survey *survey, uint32_t from, uint32_t to, bool upward)
{
	const uint8_t *tiers = survey->tiers;
	const struct node *node = &survey->topology->nodes[from];

	if (!topology_is_switch(survey->topology, to))
		return false;
	if (tiers[to] != tiers[from])
		return upward == (tiers[to] > tiers[from]);
	for (const struct link *link = survey->topology->links + node->first_link;
	     link < survey->topology->links + node->first_link + node->n_links; link++)
		if (link->nic == NONE && tiers[link->to] > tiers[from])
			return false;
	return true;
}

static void visit(struct walk *walk, uint32_t id)
{
	if (!walk->reached[id])
		walk->queue[walk->count++] = id;
	walk->reached[id] = true;
}

/* Extends a walk by what lies above a switch, or below it. */
static void step(struct survey *survey, struct walk *walk, uint32_t from, bool before)
{
	const struct topology *topology = survey->topology;
	const struct node *node = &topology->nodes[from];
	const bool *gone = before ? survey->gone_before : survey->gone;

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
		uint32_t to = topology->links[i].to;

		if (!gone[i] && leads_on(survey, from, to, walk == &survey->up))
			visit(walk, to);
	}
}

static void restart(const struct survey *survey, struct walk *walk)
{
	memset(walk->reached, 0, survey->topology->n_switches * sizeof(bool));
	walk->count = 0;
}

/*
 * Routes go up and then down, so a detour through another leaf is no path. It goes down from each
 * switch at once, since the first at the top will mostly reach `enough` leaves.
 */
static uint32_t leaves_reached(struct survey *survey, uint32_t origin, bool before, uint32_t enough)
{
	struct walk *up = &survey->up, *down = &survey->down;
	uint32_t leaves = 0, descended = 0, counted = 0;

	restart(survey, up);
	restart(survey, down);
	visit(up, origin);
	for (uint32_t next = 0; next < up->count && leaves < enough; next++) {
		step(survey, up, up->queue[next], before);
		visit(down, up->queue[next]);
		while (descended < down->count && leaves < enough) {
			step(survey, down, down->queue[descended++], before);
			for (; counted < down->count; counted++)
				leaves += survey->tiers[down->queue[counted]] == 0;
		}
	}
	return leaves;
}

static bool keeps_its_leaves(struct survey *survey, uint32_t origin)
{
	uint32_t leaves = leaves_reached(survey, origin, false, survey->n_leaves);

	return leaves == survey->n_leaves ||
	       leaves == leaves_reached(survey, origin, true, leaves + 1);
}

static void count_uplinks(const struct survey *survey, uint32_t lower, struct drain *drain)
{
	const struct topology *topology = survey->topology;
	const struct node *node = &topology->nodes[lower];
	uint32_t remaining = 0, total = 0;

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
		uint32_t to = topology->links[i].to;

		if (leads_on(survey, lower, to, true)) {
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
		uint32_t id = component_link(topology, suspect, i);
		const struct link *link = &topology->links[id];

		if (link->nic != NONE || survey->gone_before[id])
			continue;

		uint32_t lower =
			survey->tiers[link->to] < survey->tiers[link->from] ? link->to : link->from;

		if (lower == previous || (suspect.type == COMPONENT_SWITCH && lower == suspect.id &&
		                          survey->tiers[lower] > 0))
			continue;
		previous = lower;
		count_uplinks(survey, lower, drain);
		drain->safe =
			drain->safe && drain->remaining > 0 && keeps_its_leaves(survey, lower);
	}
}

static void assess(struct survey *survey, const struct suspects *suspects, const uint16_t *accused,
                   struct drain *drain)
{
	const struct topology *topology = survey->topology;

	for (uint32_t id = 0; id < topology->n_switches; id++)
		survey->n_leaves += survey->tiers[id] == 0;
	for (uint32_t link = 0; accused && link < topology->n_links; link++)
		if (accused[link])
			set_cable(topology, survey->gone, link, true);
	memcpy(survey->gone_before, survey->gone, topology->n_links * sizeof(bool));
	for (struct suspect_walk walk = {0}; suspects_next_link(topology, suspects, &walk);) {
		set_cable(topology, survey->gone, walk.link, true);
		set_cable(topology, survey->gone_before, walk.link,
		          accused && accused[walk.link] == DRAIN_DEAD);
	}
	for (uint32_t i = 0; i < suspects->count; i++)
		assess_suspect(survey, suspects->list[i], drain);
}

static struct walk new_walk(const struct topology *topology)
{
	return (struct walk){.reached = calloc(topology->n_switches + 1, sizeof(bool)),
	                     .queue = calloc(topology->n_switches + 1, sizeof(uint32_t))};
}

int drain_assess(const struct topology *topology, const uint8_t *tiers,
                 const struct suspects *suspects, const uint16_t *accused, struct drain *drain)
{
	struct survey survey = {.topology = topology,
	                        .tiers = tiers,
	                        .gone = calloc(topology->n_links + 1, sizeof(bool)),
	                        .gone_before = calloc(topology->n_links + 1, sizeof(bool)),
	                        .up = new_walk(topology),
	                        .down = new_walk(topology)};
	int status = survey.gone && survey.gone_before && survey.up.reached && survey.up.queue &&
	                             survey.down.reached && survey.down.queue
	                     ? 0
	                     : -ENOMEM;

	*drain = (struct drain){.node = NONE, .safe = true};
	if (!status)
		assess(&survey, suspects, accused, drain);
	free(survey.gone);
	free(survey.gone_before);
	free(survey.up.reached);
	free(survey.up.queue);
	free(survey.down.reached);
	free(survey.down.queue);
	return status;
}
