/* A fault injected into the simulated fabric. Faultline learns of it from packets alone. */
#pragma once

#include "common/base/random.h"
#include "common/model/component.h"

#define DEFECTS_MAX 32
#define DEFECT_ANY (-1)
#define CYCLE_LINKS 4

enum effect {
	EFFECT_DROP,
	EFFECT_DEAD, /* drops all, and routing goes around it after `reroute_ns` if that is set */
	EFFECT_CORRUPT, /* flips one bit after the IP header */
	EFFECT_DELAY,
	EFFECT_LOOP,    /* sends what should take the link back to where it came from */
	EFFECT_SWAP,    /* the link's cable and that of `other_link` exchange their far ends */
	EFFECT_MUTE,    /* drops a switch's mirror copies */
	EFFECT_DECAY,   /* drops ever more, after FEC has corrected ever more */
	EFFECT_CONGEST, /* a full queue, which drops `share`, delays, and may pause its senders */
	EFFECT_STORM,   /* the link's far end pauses it for good */
	EFFECT_DEADLOCK,
	EFFECTS,
};

/* Which of the switches' counters show what is dropped. */
enum counted {
	COUNTED_NOWHERE,
	COUNTED_CRC,
	COUNTED_DISCARDS,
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

	enum counted counted;
	bool busy; /* its queue is full as well, though that loses nothing */
	/* Pauses go upstream for `depth` hops, to `spread` of the links that feed each. */
	uint32_t depth;
	double spread;
	uint32_t cycle[CYCLE_LINKS];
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

/* Of the packets that it selects, those that it hits at a time. */
double defect_share(const struct defect *defect, uint64_t now_ns);
/* Of a decay: the share of bits that FEC corrects. */
double defect_bit_errors(const struct defect *defect, uint64_t now_ns);

/* Whether it is traffic held up in one queue or a tree of them. */
static inline bool defect_pauses(const struct defect *defect)
{
	return defect->effect >= EFFECT_CONGEST;
}
