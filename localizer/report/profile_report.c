#include "localizer/report/profile_report.h"

#include <math.h>
#include <stdlib.h>

/* The worst of one link or of several. */
struct summary {
	struct way way;
	struct profile profile;
	struct link_use use;
	double remaining;   /* a share of the usual speed */
	uint32_t uncounted; /* links whose counters are unknown or stale */
	bool closed;
};

static void add_link(const struct outlook *outlook, struct summary *summary, uint32_t link)
{
	const struct profile *profile = &outlook->profiles[link];
	struct link_use use = outlook_use(outlook, link);
	double remaining =
		profile_has(profile, PROFILE_LOAD) ? profile_remaining(profile) : 1 - use.load;

	remaining *= outlook->speeds[link];
	summary->remaining = summary->way.n_links ? fmin(summary->remaining, remaining) : remaining;
	summary->way.links[summary->way.n_links++] = link;
	summary->use.flows = MAX_OF(summary->use.flows, use.flows);
	summary->use.load = fmax(summary->use.load, use.load);
	summary->uncounted += !profile->known;
	summary->closed |= outlook->closed[link];
	if (profile->known)
		profile_join(&summary->profile, profile);
}

static json_t *report_summary(const struct outlook *outlook, const struct summary *summary)
{
	static const char *const names[PROFILE_FIGURES] = {"load", "queue_bytes", "ecn_share",
	                                                   "paused_share", "drop_share"};
	json_t *report = json_pack(
		"{so si so si sb so}", "remaining", report_rounded(summary->remaining, 4), "flows",
		summary->use.flows, "flows_load", report_rounded(summary->use.load, 4),
		"links_without_counters", summary->uncounted, "usable", !summary->closed, "age_s",
		report_age(outlook->now_ns, summary->profile.heard_ns));

	for (unsigned i = 0; i < PROFILE_FIGURES; i++)
		report = report_set(report, names[i],
		                    profile_has(&summary->profile, i)
		                            ? report_rounded(summary->profile.figures[i], 6)
		                            : json_null());
	return report;
}

json_t *report_link_profile(const struct outlook *outlook, uint32_t link)
{
	struct summary summary = {0};

	add_link(outlook, &summary, link);
	return report_summary(outlook, &summary);
}

/* Extends each path by a hop. Returns how many longer ones it has written. */
static uint32_t extend(const struct outlook *outlook, const uint8_t *distances, uint32_t start,
                       const struct summary *paths, uint32_t count, struct summary *longer)
{
	const struct topology *topology = outlook->topology;
	uint32_t n_longer = 0;

	for (const struct summary *path = paths; path < paths + count; path++) {
		uint32_t at = path->way.n_links
		                      ? topology->links[path->way.links[path->way.n_links - 1]].to
		                      : start;
		const struct node *node = &topology->nodes[at];

		for (uint32_t link = node->first_link;
		     link < node->first_link + node->n_links && n_longer < PROFILED_PATHS_MAX;
		     link++) {
			if (topology->links[link].nic != NONE ||
			    distances[topology->links[link].to] >= distances[at])
				continue;
			longer[n_longer] = *path;
			add_link(outlook, &longer[n_longer++], link);
		}
	}
	return n_longer;
}

static int by_room(const void *a, const void *b)
{
	const struct summary *one = a, *other = b;

	if (one->closed != other->closed)
		return one->closed - other->closed;
	if (one->remaining != other->remaining)
		return one->remaining < other->remaining ? 1 : -1;
	return memcmp(one->way.links, other->way.links, sizeof(one->way.links));
}

static json_t *report_path(const struct outlook *outlook, const struct summary *path)
{
	char text[PORT_TEXT_SIZE];
	json_t *ports = json_array();

	for (uint32_t i = 0; i < path->way.n_links; i++)
		ports = report_append(ports, json_string(topology_from_port(
						     outlook->topology, path->way.links[i], text)));
	return json_pack("{so so}", "path", ports, "profile", report_summary(outlook, path));
}

json_t *report_path_profiles(const struct outlook *outlook, uint32_t source, uint32_t destination,
                             size_t limit)
{
	uint32_t start = topology_nic_switch(outlook->topology, source);
	const uint8_t *distances = routes_distances(
		outlook->routes, topology_nic_switch(outlook->topology, destination));
	struct summary(*paths)[PROFILED_PATHS_MAX] = calloc(2, sizeof(*paths));
	uint32_t hops = distances[start], count = hops && hops <= WAY_LINKS_MAX;

	if (!paths)
		return NULL;

	json_t *list = json_array();

	for (uint32_t hop = 0; count && hop < hops; hop++)
		count = extend(outlook, distances, start, paths[hop % 2], count, paths[!(hop % 2)]);
	qsort(paths[hops % 2], count, sizeof(struct summary), by_room);
	for (uint32_t i = 0; i < MIN_OF(count, limit); i++)
		list = report_append(list, report_path(outlook, &paths[hops % 2][i]));
	free(paths);
	return json_pack("{so si}", "paths", list, "total", count);
}
