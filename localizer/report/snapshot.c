#include "localizer/report/snapshot.h"

#include <errno.h>
#include <stdlib.h>

#define SLICE_ENTRIES 1024

int snapshot_init(struct snapshot *snapshot, const struct topology *topology)
{
	*snapshot = (struct snapshot){
		.links = calloc(topology->n_links + 1, sizeof(*snapshot->links)),
		.nics = calloc(topology->n_nics + 1, sizeof(*snapshot->nics)),
		.streams = calloc(topology->n_switches + 1, sizeof(*snapshot->streams))};
	return snapshot->links && snapshot->nics && snapshot->streams ? 0 : -ENOMEM;
}

void snapshot_fini(struct snapshot *snapshot)
{
	free(snapshot->links);
	free(snapshot->nics);
	free(snapshot->streams);
}

static void take_services(struct snapshot *snapshot, const struct locator *locator)
{
	snapshot->n_planes = locator->settings.n_planes;
	snapshot->gaps = locator->gaps;
	snapshot->losses_skipped = locator->health.sampler.skipped;
	snapshot->faults_refused = locator->ledger.refused;
	for (unsigned i = 0; i < snapshot->n_planes; i++) {
		const struct sight *sight = &locator->planes[i].sight;
		const struct plane *plane = sight->plane;
		const struct seating *seating = &locator->roster.seatings[plane->number];

		snapshot->planes[i] = (struct plane_snapshot){
			.prober = sight->prober,
			.collector = sight->collector,
			.prober_ns = sight->prober_ns,
			.collector_ns = sight->collector_ns,
			.number = plane->number,
			.server = plane->server
		                          ? locator->settings.topology->nodes[plane->server].name
		                          : NULL,
			.heard = seating->heard >> plane->seat & 1,
			.serving = seating->roll.serving >> plane->seat & 1};
	}
}

bool snapshot_take(struct snapshot *snapshot, const struct locator *locator, uint32_t slice,
                   uint64_t now_ns)
{
	const struct topology *topology = locator->settings.topology;
	uint32_t first = slice * SLICE_ENTRIES, end = first + SLICE_ENTRIES;

	if (slice == 0) {
		snapshot->taken_ns = now_ns;
		snapshot->background_loss = health_background_loss(&locator->health);
		take_services(snapshot, locator);
		overlay_count(&locator->overlay, &snapshot->containers, now_ns);
	}
	for (uint32_t i = first; i < MIN_OF(end, topology->n_links); i++)
		snapshot->links[i] = coverage_of_link(locator, i, now_ns);
	for (uint32_t i = first; i < MIN_OF(end, topology->n_nics); i++)
		snapshot->nics[i] = coverage_counts_nic(locator, i)
		                            ? coverage_of_nic(locator, i, now_ns)
		                            : NIC_NOT_COUNTED;
	for (uint32_t i = first; i < MIN_OF(end, topology->n_switches); i++)
		snapshot->streams[i] = locator->health.streams[i];
	return end < topology->n_links || end < topology->n_nics || end < topology->n_switches;
}

struct snapshot_totals snapshot_totals(const struct snapshot *snapshot,
                                       const struct topology *topology)
{
	struct snapshot_totals totals = {0};

	for (uint32_t link = 0; link < topology->n_links; link++) {
		if (topology->links[link].nic != NONE)
			continue;
		totals.coverage.links++;
		totals.links[snapshot->links[link].state]++;
	}
	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		if (snapshot->nics[nic] == NIC_NOT_COUNTED)
			continue;
		totals.coverage.nics++;
		totals.nics[snapshot->nics[nic]]++;
	}
	totals.coverage.links_covered = totals.coverage.links - totals.links[LINK_UNKNOWN];
	totals.coverage.nics_covered = totals.nics[NIC_SEEN] + totals.nics[NIC_REPLIES_ELSEWHERE];
	return totals;
}

/* A NIC counts as the status counts it: also when its host replies through another. */
bool snapshot_is_blind(const struct snapshot *snapshot, const struct topology *topology,
                       uint32_t link)
{
	uint32_t nic = topology->links[link].nic;

	if (nic == NONE)
		return snapshot->links[link].state == LINK_UNKNOWN;
	return snapshot->nics[nic] != NIC_SEEN && snapshot->nics[nic] != NIC_REPLIES_ELSEWHERE;
}

enum stream_state snapshot_stream_state(const struct snapshot *snapshot,
                                        const struct topology *topology, uint32_t node)
{
	if (sight_is_recent(snapshot->streams[node].heard_ns, snapshot->taken_ns))
		return STREAM_LIVE;
	return topology->nodes[node].mirror.format == MIRROR_NONE ? STREAM_NONE : STREAM_SILENT;
}

const char *stream_state_name(enum stream_state state)
{
	static const char *const names[STREAM_STATES] = {"live", "silent", "none"};

	return names[state];
}
