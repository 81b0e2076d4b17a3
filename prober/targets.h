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
bool targets_admit(struct targets *targets, const struct flow_key *key, uint64_t now_ns);

void targets_note_answer(struct targets *targets, const struct flow_key *key);
/* Whether silence means loss, for a flow that has itself never been answered. */
bool targets_expect_answer(const struct targets *targets, const struct flow_key *key);
