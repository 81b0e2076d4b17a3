#include "common/model/plane.h"

#include <errno.h>
#include <stdlib.h>

#include "common/model/routes.h"

/* Enough for four probes a second on the least probed link of three non-blocking tiers. */
#define DEFAULT_RATE_PER_NIC 11
#define DEFAULT_RATE_MIN 1000
#define IN_FLIGHT_MAX (1u << 22)
#define TRIALS_MAX (1u << 19)

bool *plane_switches(const struct plane *plane, const struct topology *topology)
{
	struct routes *routes = routes_new(topology);
	bool *reached = routes ? calloc(topology->n_switches, sizeof(*reached)) : NULL;

	if (reached) {
		const uint8_t *distances =
			routes_distances(routes, topology_nic_switch(topology, plane->prober_nic));

		for (uint32_t node = 0; node < topology->n_switches; node++)
			reached[node] = distances[node] != ROUTES_UNREACHABLE;
	}
	routes_free(routes);
	return reached;
}

static uint32_t default_rate(const struct plane *plane, const struct topology *topology)
{
	bool *reached = plane_switches(plane, topology);
	uint32_t n_nics = 0;

	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		uint32_t leaf = topology_nic_switch(topology, nic);

		n_nics += leaf != NONE && (!reached || reached[leaf]) &&
		          !topology->nodes[topology->nics[nic].host].probe_server;
	}
	free(reached);
	return MAX_OF(n_nics * DEFAULT_RATE_PER_NIC, DEFAULT_RATE_MIN);
}

void plane_init(struct plane *plane, const struct topology *topology, unsigned index,
                uint32_t prober_nic, uint32_t collector_nic)
{
	*plane = (struct plane){.index = index,
	                        .number = index,
	                        .n_seats = 1,
	                        .prober_nic = prober_nic,
	                        .collector_nic = collector_nic,
	                        .bounce_source = topology->nics[collector_nic].address,
	                        .ipv6 = address_is_ipv6(topology->nics[prober_nic].address),
	                        .target_port = 19470,
	                        .mtu = 1500,
	                        .first_source = topology->nics[prober_nic].address,
	                        .n_sources = 1,
	                        .max_per_nic = 1000,
	                        .max_per_switch = 2000,
	                        .timeout_ns = 150 * NS_PER_MS,
	                        .latency_ns = 250 * NS_PER_US};
	plane->rate = default_rate(plane, topology);
	plane->max_rate = 2 * plane->rate;
}

int plane_take_seat(struct plane *plane, const struct plane *fleet, unsigned n_fleet,
                    const struct topology *topology)
{
	bool *reached = plane_switches(plane, topology);

	if (!reached)
		return -ENOMEM;
	plane->number = plane->seat = 0;
	for (const struct plane *other = fleet; other < fleet + n_fleet; other++) {
		if (reached[topology_nic_switch(topology, other->prober_nic)]) {
			plane->number = other->number;
			plane->seat++;
		} else if (plane->seat == 0) {
			plane->number = MAX_OF(plane->number, other->number + 1);
		}
	}
	free(reached);
	return plane->seat >= SEATS_MAX ? -EUSERS : plane->number >= PLANES_MAX ? -ENOSPC : 0;
}

void plane_count_seats(struct plane *fleet, unsigned n_fleet)
{
	for (struct plane *plane = fleet; plane < fleet + n_fleet; plane++) {
		for (const struct plane *other = fleet; other < fleet + n_fleet; other++)
			plane->n_seats += other != plane && other->number == plane->number;
		plane->max_per_nic /= plane->n_seats;
		plane->max_per_switch /= plane->n_seats;
	}
}

bool plane_probes_alike(const struct plane *a, const struct plane *b)
{
	return a->target_port == b->target_port && a->n_sources == b->n_sources &&
	       a->first_source == b->first_source && a->bounce_source == b->bounce_source;
}

bool plane_has_source(const struct plane *plane, uint32_t address)
{
	if (!plane->ipv6)
		return address - plane->first_source < plane->n_sources;
	return address_same_prefix(address, plane->first_source, 128 - 16) &&
	       (uint16_t)(load_be16(address_ipv6(address) + 14) -
	                  load_be16(address_ipv6(plane->first_source) + 14)) < plane->n_sources;
}

bool plane_has_dscp(const struct plane *plane, unsigned dscp)
{
	for (unsigned i = 0; i < plane->n_dscps; i++)
		if (plane->dscps[i] == dscp)
			return true;
	return false;
}

bool plane_allows_container(const struct plane *plane, const struct topology *topology,
                            uint32_t address)
{
	if (intmap_get(&topology->nic_by_address, address) != NONE ||
	    intmap_get(&topology->switch_by_address, address) != NONE ||
	    plane_has_source(plane, address))
		return false;
	for (unsigned i = 0; i < plane->n_overlays; i++)
		if (address_same_prefix(address, plane->overlays[i].first,
		                        plane->overlays[i].length))
			return true;
	return false;
}

/* More layers mean more five-tuples on each link, at the price of memory. */
uint32_t plane_layers(const struct topology *topology)
{
	return topology->n_links <= 16384 ? 16 : 4;
}

/* A trial must outlive its retries; a small fabric can afford to remember many more. */
uint32_t plane_trials(const struct plane *plane, const struct topology *topology)
{
	uint64_t busy = plane->max_rate * (4 * plane->timeout_ns + NS_PER_S / 2) / NS_PER_S;
	uint64_t roomy = MIN_OF(8 * topology->n_links, 1U << 15);

	return MIN_OF(MAX_OF(busy, roomy) + 1, TRIALS_MAX);
}

uint32_t plane_flows(const struct plane *plane, const struct topology *topology)
{
	return plane_trials(plane, topology) +
	       plane_layers(topology) * (topology->n_links / 2 + 16);
}

uint32_t plane_probes_in_flight(const struct plane *plane)
{
	uint64_t probes = plane->max_rate * (plane->timeout_ns + NS_PER_S / 2) / NS_PER_S;

	return round_up_pow2(CLAMP(probes, 1024, IN_FLIGHT_MAX));
}
