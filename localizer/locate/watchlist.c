#include "localizer/locate/watchlist.h"

/* A larger component is watched on a random few of its links, other ones each time. */
#define LINKS_PER_COMPONENT 6

static void add_link(struct watchlist *list, uint32_t link, uint32_t rate)
{
	if (list->count < WATCHES_MAX)
		list->watches[list->count++] =
			(struct watch){.link = link, .rate = MAX_OF(rate, 1)};
}

static void add_component(struct watchlist *list, struct component component,
                          const struct component *except, uint32_t rate)
{
	const struct topology *topology = list->topology;
	uint32_t n_links = component_n_links(topology, component);
	uint32_t start = random_below(&list->random, n_links);
	uint32_t links[LINKS_PER_COMPONENT];
	unsigned count = 0;

	for (uint32_t i = 0; i < n_links && count < LINKS_PER_COMPONENT; i++) {
		uint32_t link = component_link(topology, component, (start + i) % n_links);

		/* A probe to a NIC tests both directions; a reply cannot be aimed. */
		if (topology_is_switch(topology, topology->links[link].from) &&
		    !(except && component_has_link(topology, *except, link)))
			links[count++] = link;
	}
	for (unsigned i = 0; i < count; i++)
		add_link(list, links[i], rate / count);
}

void watchlist_add_suspects(struct watchlist *list, const struct suspects *suspects, uint32_t rate)
{
	unsigned count = MIN_OF(suspects->count, LINKS_PER_COMPONENT);
	uint32_t start = random_below(&list->random, suspects->count);

	for (unsigned i = 0; i < count; i++)
		add_component(list, suspects->list[(start + i) % suspects->count], NULL,
		              rate / count);
}

void watchlist_explore_suspects(struct watchlist *list, const struct suspects *suspects,
                                uint32_t rate)
{
	uint32_t first = list->count;

	watchlist_add_suspects(list, suspects, rate);
	for (uint32_t i = first; i < list->count; i++)
		list->watches[i].explores = true;
}

void watchlist_mark_faint(struct watchlist *list, uint32_t first)
{
	for (uint32_t i = first; i < list->count; i++)
		list->watches[i].faint = true;
}

void watchlist_add_siblings(struct watchlist *list, struct component suspect, uint32_t rate)
{
	const struct topology *topology = list->topology;
	struct component around[COMPONENTS_PER_LINK];
	uint32_t link = suspect.type == COMPONENT_NIC ? topology_nic_downlink(topology, suspect.id)
	                                              : suspect.id;

	if (suspect.type == COMPONENT_HOST || suspect.type == COMPONENT_SWITCH)
		return;
	for (unsigned i = components_of_link(topology, link, around); i-- > 1;)
		add_component(list, around[i], &suspect, rate);
}
