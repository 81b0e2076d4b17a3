#include "localizer/counts/candidates.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "localizer/locate/likelihood.h"

uint32_t candidates_on_path(const struct candidates *candidates, uint32_t path,
                            uint32_t ids[PATH_PLACES_MAX])
{
	const struct trace *trace = candidates->trace;
	const struct topology *topology = trace->topology;
	const uint32_t *hops = trace_hops(trace, &trace->paths[path]);
	uint32_t count = 0;

	for (uint32_t i = 0; i < trace->paths[path].n_hops; i++) {
		uint32_t from =
			topology->links[topology_segment_links(topology, hops[i]).first].from;
		uint32_t sender = topology->n_segments + from;

		if (candidates->list[hops[i]].first_place == hops[i])
			ids[count++] = hops[i];
		if (topology_is_switch(topology, from) &&
		    candidates->list[sender].first_place == sender)
			ids[count++] = sender;
	}
	return count;
}

/* Sums each place's counts, and a hash of which paths cross it. */
static void tally(struct candidates *candidates, uint64_t *signatures)
{
	uint32_t ids[PATH_PLACES_MAX];

	for (uint32_t i = 0; i < candidates->trace->n_paths; i++) {
		const struct counted_path *path = &candidates->trace->paths[i];
		uint64_t hash = random_mix(i + 1);

		for (uint32_t n = candidates_on_path(candidates, i, ids); n-- > 0;) {
			struct candidate *candidate = &candidates->list[ids[n]];

			signatures[ids[n]] += hash;
			candidate->sent += path->sent;
			candidate->lost += path->lost;
			candidate->n_crossings += path->lost > 0;
		}
	}
}

static int join_inseparable(struct candidates *candidates, const uint64_t *signatures)
{
	struct intmap latest;

	if (intmap_init(&latest, candidates->count + 1))
		return -ENOMEM;
	for (uint32_t place = 0; place < candidates->count; place++) {
		struct candidate *joining = &candidates->list[place];

		if (joining->lost == 0 || intmap_add(&latest, signatures[place], place) == 0)
			continue;

		struct intmap_entry *last = intmap_entry(&latest, signatures[place]);

		joining->first_place = candidates->list[last->value].first_place;
		joining->n_crossings = 0;
		candidates->list[joining->first_place].weight += joining->weight;
		candidates->list[last->value].next_place = place;
		last->value = place;
	}
	intmap_fini(&latest);
	return 0;
}

static void add_crossing(struct candidates *candidates, struct candidate *candidate, uint32_t path)
{
	struct crossing *next =
		&candidates->crossings[candidate->first_crossing + candidate->n_crossings];

	if (candidate->n_crossings > 0 && next[-1].path == path) {
		next[-1].times++;
		return;
	}
	*next = (struct crossing){path, 1};
	candidate->n_crossings++;
}

static int list_crossings(struct candidates *candidates)
{
	uint32_t ids[PATH_PLACES_MAX], total = 0;

	for (uint32_t id = 0; id < candidates->count; id++) {
		candidates->list[id].first_crossing = total;
		total += candidates->list[id].n_crossings;
		candidates->list[id].n_crossings = 0;
	}
	candidates->crossings = calloc(total + 1, sizeof(*candidates->crossings));
	if (!candidates->crossings)
		return -ENOMEM;
	for (uint32_t i = 0; i < candidates->trace->n_paths; i++) {
		if (candidates->trace->paths[i].lost == 0)
			continue;
		for (uint32_t n = candidates_on_path(candidates, i, ids); n-- > 0;)
			add_crossing(candidates, &candidates->list[ids[n]], i);
	}
	return 0;
}

static double prior_weight(const struct topology *topology, uint32_t place)
{
	return place < topology->n_segments ? topology_segment_links(topology, place).count
	                                    : exp(likelihood_log_prior(COMPONENT_SWITCH));
}

int candidates_init(struct candidates *candidates, const struct trace *trace)
{
	uint32_t count = trace->topology->n_segments + trace->topology->n_switches;
	uint64_t *signatures = calloc(count + 1, sizeof(*signatures));
	int status = -ENOMEM;

	*candidates = (struct candidates){.trace = trace,
	                                  .list = calloc(count + 1, sizeof(*candidates->list)),
	                                  .count = count};
	if (signatures && candidates->list) {
		for (uint32_t place = 0; place < count; place++)
			candidates->list[place] =
				(struct candidate){.first_place = place,
			                           .next_place = NONE,
			                           .weight = prior_weight(trace->topology, place)};
		tally(candidates, signatures);
		status = join_inseparable(candidates, signatures);
	}
	free(signatures);
	return status ? status : list_crossings(candidates);
}

void candidates_fini(struct candidates *candidates)
{
	free(candidates->list);
	free(candidates->crossings);
}
