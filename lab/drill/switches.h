/* The simulator's hook: it keeps what an order asks for, and routes the modelled flows by it. */
#pragma once

#include "lab/training/training.h"
#include "localizer/advise/intent.h"

/* It starts zeroed, which is plain ECMP. */
struct switch_rules {
	const struct topology *topology;
	struct forwarding *forwarding;
	struct intmap pins; /* a flow's addresses and port, and a switch, to a link */
};

/* It takes the intent's routes. Returns 0 or -ENOMEM; switch_rules_fini() is due either way. */
int switch_rules_init(struct switch_rules *rules, const struct topology *topology,
                      struct intent *intent);
/* Leaves them zeroed. */
void switch_rules_fini(struct switch_rules *rules);

/* For struct training_detours. */
uint32_t switch_rules_next_link(void *context, const struct training_flow *flow, uint32_t node,
                                uint32_t leaf, uint32_t hash);
