/*
 * Turns a flow's sightings into its path. Between sightings, and after the last, it fills in what
 * the topology leaves no doubt about, and marks the rest as unknown stretches.
 */
#pragma once

#include "collector/sighting.h"
#include "collector/streams.h"
#include "common/model/plane.h"

struct resolver {
	const struct topology *topology;
	const struct streams *streams;
	uint32_t prober_nic;
	bool unstable; /* spraying or adaptive routing: a flow has no path to remember */
	/* By target NIC: the link on which its host's replies were last seen to enter, or NONE. */
	uint32_t *reply_links;
};

struct resolved {
	uint32_t sighted; /* a bit for each hop that is in hop_of */
	uint32_t evident; /* a bit for each hop that sightings show, and not the topology alone */
	bool partial;     /* some switch on it has not been sighted */
	uint8_t stray_at; /* a sighting that does not follow from the one before, or 0 */
	struct path path;
	uint8_t hop_of[PATH_HOPS_MAX]; /* by sighting: the hop that ends at its switch */
};

/* Returns 0 or -ENOMEM. */
int resolver_init(struct resolver *resolver, const struct topology *topology,
                  const struct plane *plane, const struct streams *streams);
void resolver_fini(struct resolver *resolver);

/*
 * `settled` says that several answered probes added no sighting, so a switch that is missing from
 * them must be one whose stream is silent.
 */
void resolver_run(struct resolver *resolver, const struct flow_key *key,
                  const struct sightings *sightings, bool settled, uint64_t now_ns,
                  struct resolved *resolved);

/* The cable that the topology lacks between a sighting and the one before it, if any. */
struct stray resolver_stray(const struct topology *topology, const struct sightings *sightings,
                            unsigned at);
