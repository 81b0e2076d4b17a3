/* What the prober knows of each NIC and switch: its cap, and whether it has ever answered. */
#pragma once

#include "prober/flows.h"
#include "prober/pacer.h"

/*
 * The caps of a large fabric's NICs would not stay in the cache. There, half of each NIC's
 * allowance is instead a cap on the sum over a group of NICs, which the steady rate seldom reaches.
 * Only beyond it is the NIC's own half consulted.
 */
#define TARGETS_GROUP 16
#define TARGETS_UNGROUPED_MAX 8192

struct targets {
	uint64_t *group_caps; /* NULL in a small fabric */
	uint64_t *nic_caps, *switch_caps;
	uint64_t nic_interval_ns, switch_interval_ns;
	bool *nic_answers;
	bool *switch_bounces;
	bool *switch_relays;      /* it has passed a bounce on to another switch */
	bool tunnels_reach_hosts; /* some probe was answered after its decapsulation */
};

/* Returns 0 or -ENOMEM; targets_fini() is due either way. */
int targets_init(struct targets *targets, const struct topology *topology,
                 const struct plane *plane);
void targets_fini(struct targets *targets);
/* Takes over who has answered, so that one which has just died is still missed. */
void targets_inherit(struct targets *targets, const struct targets *elder,
                     const struct translation *translation);

/* Charges one probe to every device that it loads. Returns false if one has had its share. */
static inline bool targets_admit(const struct targets *targets, const struct flow_key *key,
                                 uint64_t now_ns)
{
	uint64_t *nic = NULL;

	if (key->nic != NONE) {
		if (targets->group_caps &&
		    cap_allows(targets->group_caps[key->nic / TARGETS_GROUP], now_ns))
			nic = &targets->group_caps[key->nic / TARGETS_GROUP];
		else if (cap_allows(targets->nic_caps[key->nic], now_ns))
			nic = &targets->nic_caps[key->nic];
		else
			return false;
	}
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

/* Whether each has half its burst left. A probe that waits for this leaves room for others. */
bool targets_are_idle(const struct targets *targets, const struct flow_key *key, uint64_t now_ns);

void targets_note_answer(struct targets *targets, const struct flow_key *key);
/* Whether silence means loss, for a flow that has itself never been answered. */
bool targets_expect_answer(const struct targets *targets, const struct flow_key *key);
