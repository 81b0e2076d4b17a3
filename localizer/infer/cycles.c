/* Tarjan's strongly connected components, with the recursion kept in the table. */
#include "localizer/infer/cycles.h"

#include <stdlib.h>

struct visit {
	uint32_t number, lowest; /* from 1 */
	uint32_t caller, next_lead;
	uint32_t below; /* on the stack of those that have no component yet */
	bool stacked;
};

struct walk {
	const struct leads *leads;
	struct visit *visits;
	uint32_t *cycles;
	uint32_t n_visited, top;
};

static uint32_t enter(struct walk *walk, uint32_t nic, uint32_t caller)
{
	uint32_t number = ++walk->n_visited;

	walk->visits[nic] =
		(struct visit){number, number, caller, walk->leads->first[nic], walk->top, true};
	walk->top = nic;
	return nic;
}

static uint32_t leave(struct walk *walk, uint32_t nic)
{
	const struct visit *visit = &walk->visits[nic];
	uint32_t cycle = walk->top == nic ? NONE : nic;

	while (visit->lowest == visit->number && visit->stacked) {
		walk->cycles[walk->top] = cycle;
		walk->visits[walk->top].stacked = false;
		walk->top = walk->visits[walk->top].below;
	}
	if (visit->caller != NONE) {
		struct visit *caller = &walk->visits[visit->caller];

		caller->lowest = MIN_OF(caller->lowest, visit->lowest);
	}
	return visit->caller;
}

/* Returns the NIC to go on with. */
static uint32_t advance(struct walk *walk, uint32_t nic)
{
	struct visit *visit = &walk->visits[nic];

	while (visit->next_lead < walk->leads->first[nic + 1]) {
		const struct lead *lead = &walk->leads->all[visit->next_lead++];
		const struct visit *peer = &walk->visits[lead->pair->to];

		if (lead->grade != LEAD_FIRM)
			continue;
		if (!peer->number)
			return enter(walk, lead->pair->to, nic);
		if (peer->stacked)
			visit->lowest = MIN_OF(visit->lowest, peer->number);
	}
	return leave(walk, nic);
}

uint32_t *cycles_find(const struct leads *leads, uint32_t n_nics)
{
	struct walk walk = {
		.leads = leads, .visits = calloc(n_nics + 1, sizeof(*walk.visits)), .top = NONE};

	walk.cycles = walk.visits ? calloc(n_nics + 1, sizeof(*walk.cycles)) : NULL;
	for (uint32_t start = 0; walk.cycles && start < n_nics; start++)
		if (!walk.visits[start].number)
			for (uint32_t nic = enter(&walk, start, NONE); nic != NONE;)
				nic = advance(&walk, nic);
	free(walk.visits);
	return walk.cycles;
}
