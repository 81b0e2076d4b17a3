/* How one plane of the fabric is probed. Its prober, its collector and the localizer agree on it.
 */
#pragma once

#include "common/model/topology.h"
#include "common/wire/probe.h"

#define PLANES_MAX 16
#define PLANE_DSCPS_MAX 8
#define PLANE_OVERLAYS_MAX 16

struct prefix {
	uint32_t first, host_bits;
};

struct plane {
	unsigned index;
	uint32_t prober_nic, collector_nic; /* both cabled */
	uint16_t target_port;               /* closed on every host */
	uint16_t mtu;                       /* the largest probe, in IP bytes */
	uint8_t dscps[PLANE_DSCPS_MAX];
	unsigned n_dscps;
	uint8_t shadow_dscp;              /* reserved for shadow probes; 0 forbids them */
	uint32_t first_source, n_sources; /* outer addresses of tunnels; at most 65,536 */
	uint32_t rate, max_rate;          /* probes a second: steady, and with bursts */
	uint32_t max_per_nic, max_per_switch;
	uint64_t timeout_ns;
	uint32_t latency_ns; /* a probe is slow this long after twice the usual round trip */
	struct prefix overlays[PLANE_OVERLAYS_MAX]; /* where containers may be probed */
	unsigned n_overlays;
};

/* Everything at its default, but for the DSCPs, which have none. */
void plane_init(struct plane *plane, const struct topology *topology, unsigned index,
                uint32_t prober_nic, uint32_t collector_nic);

/* Marks the switches that the plane's prober can reach. Returns NULL when out of memory. */
bool *plane_switches(const struct plane *plane, const struct topology *topology);

bool plane_has_dscp(const struct plane *plane, unsigned dscp);
/* Whether an address lies in an allowed prefix, and is not the fabric's or the prober's own. */
bool plane_allows_container(const struct plane *plane, const struct topology *topology,
                            uint32_t address);

/* Table sizes, which prober and collector must share. */
uint32_t plane_layers(const struct topology *topology);
uint32_t plane_trials(const struct plane *plane, const struct topology *topology);
uint32_t plane_flows(const struct plane *plane, const struct topology *topology);
/* A power of two above the number of probes sent but not yet judged. */
uint32_t plane_probes_in_flight(const struct plane *plane);

static inline struct probe_identity plane_identity(const struct plane *plane,
                                                   const struct topology *topology)
{
	return (struct probe_identity){.address = topology->nics[plane->prober_nic].address,
	                               .port = plane->target_port};
}
