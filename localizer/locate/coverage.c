#include "localizer/locate/coverage.h"

#define STALE_AFTER_S 5.0
#define STALE_AFTER_PASSES 8.0 /* at the link's own rate, if that takes longer */
#define STALE_AFTER_MAX_S 60.0

static bool is_fresh(const struct segment_health *segment, uint64_t now_ns)
{
	double limit_s = segment->rate > 0 ? STALE_AFTER_PASSES / segment->rate : 0;

	return segment->passed_ns && (double)elapsed_ns(now_ns, segment->passed_ns) * 1e-9 <
	                                     CLAMP(limit_s, STALE_AFTER_S, STALE_AFTER_MAX_S);
}

/* Where copies tell parallel links apart, a pass of the bundle vouches for none of them. */
static bool any_link_is_fresh(const struct health *health, struct link_span span, uint64_t now_ns)
{
	for (uint32_t i = 0; i < span.count; i++)
		if (is_fresh(&health->segments[span.first + i], now_ns))
			return true;
	return false;
}

struct link_coverage coverage_of_link(const struct locator *locator, uint32_t link, uint64_t now_ns)
{
	const struct health *health = &locator->health;
	uint32_t bundle = health->topology->links[link].bundle;
	struct link_span span = topology_segment_links(health->topology, bundle);
	bool exact = !is_fresh(&health->segments[bundle], now_ns) ||
	             any_link_is_fresh(health, span, now_ns);
	const struct segment_health *segment = &health->segments[exact ? link : bundle];
	const struct sight *holder = roster_holder_of_link(&locator->roster, link);
	bool unproven = false;
	struct link_coverage coverage = {
		.exact = exact,
		.holder = holder ? holder->plane->index : NO_HOLDER,
		.passed_ns = segment->passed_ns,
		.fault = docket_fault_on(&locator->docket, link, &unproven),
		.warning = signs_warning(&locator->docket.signs, link, now_ns)};

	if (is_fresh(segment, now_ns) &&
	    !roster_is_orphan(&locator->roster, link, segment->passed_ns)) {
		coverage.state = LINK_HEALTHY;
		coverage.rate = segment->rate / (exact ? 1.0 : span.count);
	}

	const struct fault *waiting = recall_fault_on(&locator->recall, link);

	if (waiting && !coverage.fault) {
		coverage.fault = waiting->id;
		unproven = waiting->warning;
	}
	if (coverage.fault)
		coverage.state = unproven ? LINK_SUSPECT : LINK_FAULTY;
	else if (inquiry_suspects_link(&locator->inquiry, link))
		coverage.state = LINK_SUSPECT;
	return coverage;
}

const char *link_state_name(enum link_state state)
{
	static const char *const names[LINK_STATES] = {"unknown", "healthy", "suspect", "faulty"};

	return names[state];
}

bool coverage_counts_nic(const struct locator *locator, uint32_t nic)
{
	const struct topology *topology = locator->settings.topology;
	uint32_t host = topology->nics[nic].host;

	for (unsigned i = 0; i < locator->settings.n_planes; i++)
		if (topology->nics[locator->settings.planes[i].prober_nic].host == host ||
		    topology->nics[locator->settings.planes[i].collector_nic].host == host)
			return false;
	return !topology->nodes[host].probe_server;
}

static bool in_some_plane(const struct locator *locator, uint32_t node)
{
	for (unsigned i = 0; i < locator->settings.n_planes; i++)
		if (locator->planes[i].sight.switches[node])
			return true;
	return false;
}

enum nic_sight coverage_of_nic(const struct locator *locator, uint32_t nic, uint64_t now_ns)
{
	const struct topology *topology = locator->settings.topology;
	uint32_t uplink = topology->nics[nic].uplink;

	if (uplink == NONE)
		return NIC_NO_CABLE;
	if (coverage_of_link(locator, topology->links[uplink].reverse, now_ns).state !=
	    LINK_UNKNOWN)
		return coverage_of_link(locator, uplink, now_ns).state == LINK_UNKNOWN &&
		                       topology->nodes[topology->nics[nic].host].n_links > 1
		               ? NIC_REPLIES_ELSEWHERE
		               : NIC_SEEN;
	if (!in_some_plane(locator, topology->links[uplink].to))
		return NIC_NO_PLANE;
	if (locator->health.nic_answers[nic])
		return NIC_STALE;
	return health_answering_nics(&locator->health, topology->nics[nic].host)
	               ? NIC_SILENT_BESIDE_OTHERS
	               : NIC_SILENT;
}
