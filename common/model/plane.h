/*
 * How one probe server probes one plane of the fabric. Its prober, its collector and the localizer
 * agree on it. With several servers, the localizer has one of these for each server of each plane.
 */
#pragma once

#include "common/model/topology.h"
#include "common/wire/probe.h"

#define PLANES_MAX 16
/* Probe servers of one plane. Each takes a mirror session, and switches have few. */
#define SEATS_MAX 3
#define FLEET_MAX (PLANES_MAX * SEATS_MAX)
#define PLANE_DSCPS_MAX 8
#define PLANE_OVERLAYS_MAX 16

struct prefix {
	uint32_t first, length;
};

struct plane {
	unsigned index;         /* in its process's list, and in batches */
	unsigned number;        /* of the plane itself */
	uint32_t server;        /* its host if it is a named server; else 0, which is a switch */
	unsigned seat, n_seats; /* among the plane's servers */
	uint32_t prober_nic, collector_nic; /* both cabled */
	uint32_t bounce_source;             /* switches drop a packet from and to one address */
	bool ipv6;                          /* its probes are; its mirror copies may be either */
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

/*
 * Gives a named server's plane its number and seat, after those of the fleet so far. Returns 0,
 * -EUSERS if the plane has no seat left, -ENOSPC beyond PLANES_MAX, or -ENOMEM.
 */
int plane_take_seat(struct plane *plane, const struct plane *fleet, unsigned n_fleet,
                    const struct topology *topology);
/* Once all are seated: tells each how many they are, and divides the devices' caps among them. */
void plane_count_seats(struct plane *fleet, unsigned n_fleet);

/* In a list that has each server's planes together: whether one is its server's first. */
static inline bool plane_begins_server(const struct plane *planes, unsigned i)
{
	return i == 0 || planes[i].server != planes[i - 1].server;
}

/* Marks the switches that the plane's prober can reach. Returns NULL when out of memory. */
bool *plane_switches(const struct plane *plane, const struct topology *topology);

/* Whether a flow's key gives the same headers in both, and so the same path. */
bool plane_probes_alike(const struct plane *a, const struct plane *b);

bool plane_has_source(const struct plane *plane, uint32_t address);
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
