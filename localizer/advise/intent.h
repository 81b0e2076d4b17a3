/* All that the switches should have, with every action in force taken together. */
#pragma once

#include "localizer/advise/forwarding.h"
#include "localizer/advise/outlook.h"

/* Like its pinning, it is void once an action has changed. */
struct intent {
	bool *drained; /* by link */
	bool weighted;
	bool routes_complete;
	struct forwarding *forwarding; /* NULL if routes are left to the switches */
	struct pinning pinning;
	/* The pins that each switch needs, as links into `rules` by switch, and one more. */
	uint32_t *first_rule;
	struct rule {
		const struct pin *pin;
		uint32_t hop; /* the switch sends the flow along this link of its way */
	} * rules;
	uint64_t *digests; /* by switch; 0 if it should have nothing */
};

/* Returns 0 or -ENOMEM; intent_fini() is due either way. */
int intent_init(struct intent *intent, const struct outlook *outlook,
                const struct journal *journal);
/* Leaves it zeroed. */
void intent_fini(struct intent *intent);
