#include "localizer/advise/intent.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/random.h"

static bool find_routes(struct intent *intent, const struct outlook *outlook,
                        const struct journal *journal, const bool *gone)
{
	bool overridden = false;

	JOURNAL_FOREACH(action, journal) {
		if (!action_is_wanted(action))
			continue;
		if (action->kind == ACTION_DRAIN)
			outlook_mark(outlook->topology, action->target, intent->drained);
		intent->weighted |= action->kind == ACTION_WEIGHTS;
		overridden |= action->kind == ACTION_DRAIN || action->kind == ACTION_WEIGHTS;
	}
	intent->routes_complete = !overridden || forwarding_fits(&outlook->ladder);
	if (!overridden || !intent->routes_complete)
		return true;

	float *speeds = calloc(outlook->topology->n_links + 1, sizeof(*speeds));

	for (uint32_t link = 0; speeds && link < outlook->topology->n_links; link++)
		speeds[link] = gone[link] ? 0 : outlook_speed(outlook, link);
	if (speeds)
		intent->forwarding =
			forwarding_new(&outlook->ladder, outlook->routes, speeds, intent->weighted);
	free(speeds);
	return intent->forwarding;
}

static bool has_choice(const struct outlook *outlook, const struct way *way, uint32_t hop)
{
	const struct link *links = outlook->topology->links;
	uint32_t first;

	return routes_next_links(outlook->routes, links[way->links[hop]].from,
	                         links[way->links[way->n_links - 1]].from, &first, 1) > 1;
}

/* The first pass, with no rules yet, counts them. The second fills each run from its end. */
static void place_rules(struct intent *intent, const struct outlook *outlook)
{
	for (uint32_t i = 0; i < intent->pinning.count; i++) {
		const struct pin *pin = intent->pinning.pins[i];

		for (uint32_t hop = 1; hop + 1 < pin->way.n_links; hop++) {
			uint32_t link = pin->way.links[hop],
				 node = outlook->topology->links[link].from;

			if (!has_choice(outlook, &pin->way, hop))
				continue;
			if (!intent->rules) {
				intent->first_rule[node]++;
				continue;
			}
			intent->rules[--intent->first_rule[node]] = (struct rule){pin, hop};
			intent->digests[node] += random_mix(
				flow_name_hash(&pin->name) + pin->source_port +
				random_mix((uint64_t)pin->way.links[hop - 1] << 32 | link));
		}
	}
}

static bool find_rules(struct intent *intent, const struct outlook *outlook)
{
	uint32_t n_switches = outlook->topology->n_switches;

	place_rules(intent, outlook);
	for (uint32_t id = 1; id <= n_switches; id++)
		intent->first_rule[id] += intent->first_rule[id - 1];
	intent->rules = calloc(intent->first_rule[n_switches] + 1, sizeof(*intent->rules));
	if (intent->rules)
		place_rules(intent, outlook);
	return intent->rules;
}

static uint64_t digest_routes(const struct forwarding *forwarding, uint32_t id)
{
	const struct node *node = &forwarding->topology->nodes[id];
	uint64_t digest = 0;

	for (uint32_t leaf = 0; leaf < forwarding->n_leaves; leaf++) {
		if (!forwarding_is_unusual(forwarding, leaf, id))
			continue;
		digest += leaf + 1;
		for (uint32_t i = 0; i < node->n_links; i++)
			digest =
				random_mix(digest + forwarding_weights(forwarding,
			                                               leaf)[node->first_link + i]);
	}
	return digest;
}

/* Until now its entry has held the digest of its pins. */
static uint64_t digest_switch(const struct intent *intent, const struct topology *topology,
                              uint32_t id)
{
	const struct node *node = &topology->nodes[id];
	uint64_t digest = intent->forwarding ? digest_routes(intent->forwarding, id) : 0;

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		digest += intent->drained[link] ? random_mix(link + 1) : 0;
	digest += intent->digests[id];
	/* A hook for a routing protocol ignores the routes unless they are weighted. */
	return digest ? digest + intent->weighted : 0;
}

int intent_init(struct intent *intent, const struct outlook *outlook, const struct journal *journal)
{
	const struct topology *topology = outlook->topology;
	bool *gone = calloc(topology->n_links + 1, sizeof(bool));

	*intent = (struct intent){.drained = calloc(topology->n_links + 1, sizeof(bool)),
	                          .first_rule = calloc(topology->n_switches + 1, sizeof(uint32_t)),
	                          .digests = calloc(topology->n_switches + 1, sizeof(uint64_t))};
	if (gone)
		outlook_find_gone(outlook, journal, gone);

	bool made = gone && intent->drained && intent->first_rule && intent->digests &&
	            find_routes(intent, outlook, journal, gone) &&
	            !pinning_init(&intent->pinning, journal, gone) && find_rules(intent, outlook);

	free(gone);
	for (uint32_t id = 0; made && id < topology->n_switches; id++)
		intent->digests[id] = digest_switch(intent, topology, id);
	return made ? 0 : -ENOMEM;
}

void intent_fini(struct intent *intent)
{
	free(intent->drained);
	forwarding_free(intent->forwarding);
	pinning_fini(&intent->pinning);
	free(intent->first_rule);
	free(intent->rules);
	free(intent->digests);
	*intent = (struct intent){0};
}
