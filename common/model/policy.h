/* What the operator allows steering to do. docs/steering.md describes each setting. */
#pragma once

#include <stdbool.h>

#include "common/base/units.h"

#define POLICY_ACTIONS_MAX 256
#define POLICY_PINS_MAX 4096

enum steering_stage {
	STAGE_OBSERVE,
	STAGE_RECOMMEND,
	STAGE_APPLY,
};

/* The most urgent first. */
enum action_kind {
	ACTION_DRAIN,
	ACTION_EXCLUDE,
	ACTION_MOVE,
	ACTION_WEIGHTS,
	ACTION_PLACE,
	ACTION_KINDS,
};

extern const char *const stage_names[], *const action_kind_names[]; /* NULL-ended */

struct policy {
	enum steering_stage stage;
	uint32_t kinds;                 /* a bit for each that the hook may be given */
	bool by_source_port;            /* flows are moved by their hosts, not by the switches */
	uint32_t max_actions, max_pins; /* in force at once; on one switch */
	uint32_t repeats;               /* so many offences within memory_ns bring quarantine */
	double capacity_floor, min_gain, min_confidence;
	double link_bits_per_s; /* where counters do not tell */
	uint64_t hold_down_ns, stale_ns, prove_ns, memory_ns;
	uint64_t restart_ns, repair_ns; /* what a job's restart and a repair are taken to take */
};

struct policy policy_default(void);

static inline bool policy_allows(const struct policy *policy, enum action_kind kind)
{
	return policy->kinds >> kind & 1;
}
