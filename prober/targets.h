/* What the prober knows of each NIC and switch: its cap, and whether it has ever answered. */
#pragma once

#include "prober/flows.h"
#include "prober/pacer.h"

struct targets {
	uint64_t *nic_caps, *switch_caps;
	uint64_t nic_interval_ns, switch_interval_ns;
	bool *nic_answers;
	bool *switch_bounces;
	bool *switch_relays; /* it has passed a bounce on to another switch */
};

/* Returns 0 or -ENOMEM; targets_fini() is due either way. */
int targets_init(struct targets *targets, const struct topology *topology,
                 const struct plane *plane);
void targets_fini(struct targets *targets);

/* Charges one probe to every device that it loads. Returns false if one has had its share. */
static inline bool targets_admit(const struct targets *targets, const struct flow_key *key,
                                 uint64_t now_ns)
{
	uint64_t *nic = key->nic == NONE ? NULL : &targets->nic_caps[key->nic];

	if (nic && !cap_allows(*nic, now_ns))
		return false;
	if (key->via[0] != NO_SWITCH) {
		uint64_t *first = &targets->switch_caps[key->via[0]];

		if (!cap_allows(*first, now_ns))
			return false;
		if (key->via[1] != NO_SWITCH) {
			uint64_t *second = &targets->switch_caps[key->via[1]];

			if (!cap_allows(*second, now_ns))
				return false;
			cap_charge(second, targets->switch_interval_ns, now_ns);
		}
		cap_charge(first, targets->switch_interval_ns, now_ns);
	}
	if (nic)
		cap_charge(nic, targets->nic_interval_ns, now_ns);
	return true;
}

static inline void targets_prefetch(const struct targets *targets, const struct flow_key *key)
{
	if (key->nic != NONE)
		__builtin_prefetch(&targets->nic_caps[key->nic], 1);
}

void targets_note_answer(struct targets *targets, const struct flow_key *key);
/* Whether silence means loss, for a flow that has itself never been answered. */
bool targets_expect_answer(const struct targets *targets, const struct flow_key *key);
