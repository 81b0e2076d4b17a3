#include "common/model/policy.h"

#include <stddef.h>

const char *const stage_names[] = {"observe", "recommend", "apply", NULL};
const char *const action_kind_names[] = {"drain", "exclude", "move", "weights", "place", NULL};

struct policy policy_default(void)
{
	return (struct policy){.stage = STAGE_OBSERVE,
	                       .kinds = 1U << ACTION_DRAIN | 1U << ACTION_WEIGHTS |
	                                1U << ACTION_PLACE,
	                       .max_actions = 8,
	                       .max_pins = POLICY_PINS_MAX,
	                       .repeats = 3,
	                       .capacity_floor = 0.5,
	                       .min_gain = 0.01,
	                       .min_confidence = 0.9,
	                       .link_bits_per_s = 400e9,
	                       .hold_down_ns = 5 * NS_PER_S,
	                       .stale_ns = 10 * NS_PER_S,
	                       .prove_ns = 30 * NS_PER_S,
	                       .memory_ns = 86400 * NS_PER_S,
	                       .restart_ns = 600 * NS_PER_S,
	                       .repair_ns = 14400 * NS_PER_S};
}
