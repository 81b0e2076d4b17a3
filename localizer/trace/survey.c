#include "localizer/trace/survey.h"

#include <stdlib.h>

#include "localizer/report/status_report.h"

static const enum link_state gravest_first[LINK_STATES] = {LINK_FAULTY, LINK_SUSPECT, LINK_UNKNOWN,
                                                           LINK_HEALTHY};

/* The candidates for one hop. It keeps no more of each state than could be listed. */
struct tier {
	uint32_t counts[LINK_STATES];
	uint32_t links[LINK_STATES][TRACE_LINKS_MAX];
};

enum link_state survey_gravest(const uint32_t states[LINK_STATES])
{
	for (unsigned i = 0; i < LINK_STATES; i++)
		if (states[gravest_first[i]])
			return gravest_first[i];
	return LINK_UNKNOWN;
}

static void note_fault(struct survey *survey, uint32_t id)
{
	for (unsigned i = 0; i < survey->n_faults; i++)
		if (survey->faults[i] == id)
			return;
	if (survey->n_faults < SURVEY_FAULTS_MAX)
		survey->faults[survey->n_faults++] = id;
}

/* Returns true if the link is healthy. */
static bool add_candidate(struct survey *survey, struct tier *tier, uint32_t link)
{
	const struct link_coverage *coverage = &survey->snapshot->links[link];
	uint32_t at = tier->counts[coverage->state]++;

	if (at < TRACE_LINKS_MAX)
		tier->links[coverage->state][at] = link;
	if (coverage->fault)
		note_fault(survey, coverage->fault);
	survey->states[coverage->state]++;
	return coverage->state == LINK_HEALTHY;
}

static json_t *report_tier(const struct survey *survey, const struct tier *tier)
{
	json_t *links = json_array(), *states = json_object();
	json_int_t total = 0;

	for (unsigned i = 0; i < LINK_STATES; i++) {
		enum link_state state = gravest_first[i];
		uint32_t count = tier->counts[state];

		for (uint32_t j = 0; j < count && total + j < survey->request->limit; j++)
			links = report_append(links, report_link(survey->reporter, survey->snapshot,
			                                         tier->links[state][j]));
		states = report_set(states, link_state_name(state), json_integer(count));
		total += count;
	}
	return json_pack("{ss sI so so}", "state", link_state_name(survey_gravest(tier->counts)),
	                 "total", total, "states", states, "links", links);
}

/* These two append to an array of hops as report_append() does. */
static json_t *add_segment(struct survey *survey, json_t *hops, uint32_t segment)
{
	struct link_span span = topology_segment_links(survey->reporter->topology, segment);
	struct tier tier = {0};

	for (uint32_t i = 0; i < span.count; i++)
		add_candidate(survey, &tier, span.first + i);
	return report_append(hops, report_tier(survey, &tier));
}

/* A hop of which nothing is known, not even its candidates. */
static json_t *add_unknown(struct survey *survey, json_t *hops)
{
	survey->states[LINK_UNKNOWN]++;
	return report_append(hops, report_tier(survey, &(struct tier){0}));
}

/* Carries the counts of paths from one switch to its neighbours that are nearer to the end. */
static void advance(struct survey *survey, struct tier *tier, const uint8_t *distances,
                    struct path_counts *counts, uint32_t from)
{
	const struct topology *topology = survey->reporter->topology;
	const struct node *node = &topology->nodes[from];

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		uint32_t to = topology->links[link].to;

		if (!topology_is_switch(topology, to) || distances[to] >= distances[from])
			continue;
		counts[to].total += counts[from].total;
		if (add_candidate(survey, tier, link))
			counts[to].healthy += counts[from].healthy;
	}
}

/* Appends a tier for each hop of the shortest ways between two switches. */
static json_t *add_stretch(struct survey *survey, json_t *hops, uint32_t from, uint32_t to,
                           struct path_counts *paths)
{
	uint32_t n_switches = survey->reporter->topology->n_switches;
	const uint8_t *distances = routes_distances(survey->request->routes, to);

	if (distances[from] == ROUTES_UNREACHABLE)
		return add_unknown(survey, hops);

	struct path_counts *counts = calloc(n_switches, sizeof(*counts));

	if (!counts)
		return report_append(hops, NULL);
	counts[from] = (struct path_counts){1, 1};
	for (unsigned left = distances[from]; left > 0; left--) {
		struct tier tier = {0};

		for (uint32_t node = 0; node < n_switches; node++)
			if (distances[node] == left && counts[node].total > 0)
				advance(survey, &tier, distances, counts, node);
		hops = report_append(hops, report_tier(survey, &tier));
	}
	*paths = counts[to];
	free(counts);
	return hops;
}

json_t *survey_possible(struct survey *survey, struct path_counts *counts)
{
	const struct topology *topology = survey->reporter->topology;
	const struct link_coverage *coverage = survey->snapshot->links;
	uint32_t first = topology->nics[survey->request->flow.source].uplink;
	uint32_t last = topology_nic_downlink(topology, survey->request->flow.destination);
	json_t *hops = add_segment(survey, json_array(), first);

	*counts = (struct path_counts){0};
	hops = add_stretch(survey, hops, topology->links[first].to, topology->links[last].from,
	                   counts);
	if (coverage[first].state != LINK_HEALTHY || coverage[last].state != LINK_HEALTHY)
		counts->healthy = 0;
	return add_segment(survey, hops, last);
}

static json_t *add_hop(struct survey *survey, json_t *hops, const struct shadow_path *path,
                       unsigned i)
{
	const struct topology *topology = survey->reporter->topology;
	const struct hop *hop = &path->path.hops[i];
	struct path_counts unused;

	if (hop->segment != NONE)
		return add_segment(survey, hops, hop->segment);
	/* Once the cables differ from the topology, its shortest ways are no candidates. */
	if (path->strayed || !topology_is_switch(topology, hop[-1].to) ||
	    !topology_is_switch(topology, hop->to))
		return add_unknown(survey, hops);
	return add_stretch(survey, hops, hop[-1].to, hop->to, &unused);
}

json_t *survey_shadow(struct survey *survey, const struct shadow_path *path)
{
	json_t *hops = json_array();

	for (unsigned i = 0; i < path->path.n_hops; i++) {
		const struct node *end = &survey->reporter->topology->nodes[path->path.hops[i].to];

		hops = add_hop(survey, hops, path, i);
		if (path->seen >> i & 1)
			json_object_set_new(json_array_get(hops, json_array_size(hops) - 1),
			                    "seen_by", json_string(end->name));
	}
	return hops;
}
