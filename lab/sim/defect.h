/* A fault injected into the simulated fabric. Faultline learns of it from packets alone. */
#pragma once

#include "common/base/random.h"
#include "common/model/component.h"

#define DEFECTS_MAX 32
#define DEFECT_ANY (-1)

enum effect {
	EFFECT_DROP,
	EFFECT_DEAD, /* drops all, and routing goes around it after `reroute_ns` if that is set */
	EFFECT_CORRUPT, /* flips one bit after the IP header */
	EFFECT_DELAY,
	EFFECT_LOOP, /* sends what should take the link back to where it came from */
	EFFECT_SWAP, /* the link's cable and that of `other_link` exchange their far ends */
	EFFECT_MUTE, /* drops a switch's mirror copies */
	EFFECTS,
};

struct defect {
	enum effect effect;
	struct component component;
	uint32_t n_components; /* with consecutive ids, for outages of many switches */

	/* It hits `share` of the packets that match all the rest. */
	double share, flow_share;
	uint32_t larger_than; /* IP bytes */
	int dscp, pattern;    /* or DEFECT_ANY */

	uint64_t start_ns, end_ns;
	uint64_t period_ns, outage_ns; /* if set, it is present at the start of each period only */
	uint64_t reroute_ns;
	uint64_t delay_ns, ramp_ns; /* the delay grows evenly during the ramp */
	uint32_t other_link;
};

/* What faults and ECMP can select on. */
struct packet_traits {
	uint64_t flow_hash;
	uint32_t ip_bytes;
	int dscp, pattern;
};

/* One that hits every packet of a component, for ever. */
struct defect defect_on(enum effect effect, struct component component, uint64_t start_ns);

bool defect_is_present(const struct defect *defect, uint64_t now_ns);
bool defect_selects(const struct defect *defect, const struct packet_traits *packet);
bool defect_hits(const struct defect *defect, const struct packet_traits *packet, uint64_t now_ns,
                 struct random *random);
uint64_t defect_delay_ns(const struct defect *defect, uint64_t now_ns);
