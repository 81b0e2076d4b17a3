/*
 * The prober's flows. A flow starts as a trial. It lives on while
 * the plan keeps it, and otherwise until newer trials need its place.
 */
#pragma once

#include "common/base/units.h"
#include "prober/plan.h"

struct flow {
	_Alignas(CACHE_LINE_BYTES / 2) struct course course;
	bool on_trial;
	bool in_plan;
	bool answered; /* ever */
	bool has_path;
	uint8_t repeats; /* sent again to complete its path */
};

struct flows {
	const struct topology *topology;
	const struct plane *plane;
	struct plan *plan;
	struct flow *slots;
	struct share share;
	uint32_t first_slot, n_slots, n_used; /* slots have the numbers of the whole plane */
	uint32_t *released; /* a stack of slots that were used and are free again */
	uint32_t n_released;
	uint32_t *trials; /* a ring, oldest at next_trial once it is full */
	uint32_t n_trials, trial_room, next_trial;
};

/* Takes its share of the slots of `whole`. Returns 0 or -ENOMEM; flows_fini() is due either way. */
int flows_init(struct flows *flows, const struct topology *topology, const struct plane *whole,
               const struct plane *plane, struct share share);
void flows_fini(struct flows *flows);
/* Right after flows_init(): takes over the planned flows, each in its place among the slots. */
void flows_inherit(struct flows *flows, const struct flows *elder,
                   const struct translation *translation);

/* Starts a trial, ending the oldest if need be, and returns its slot. */
uint32_t flows_try(struct flows *flows, const struct flow_key *key);

static inline struct flow *flows_at(const struct flows *flows, uint32_t slot)
{
	return &flows->slots[slot];
}

static inline void flows_prefetch_trials(const struct flows *flows, uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < MIN_OF(first + count, flows->n_trials); i++)
		__builtin_prefetch(flows_at(flows, flows->trials[i]), 1);
}

/* The flow in a slot if it still has this key, or NULL. */
static inline struct flow *flows_find(struct flows *flows, uint32_t slot,
                                      const struct flow_key *key)
{
	if (slot - flows->first_slot >= flows->n_used)
		return NULL;

	struct flow *flow = flows_at(flows, slot);

	return (flow->on_trial || flow->in_plan) && flow_key_equal(&flow->course.key, key) ? flow
	                                                                                   : NULL;
}

/* Offers a flow's path to the plan, as plan_offer() does. With no path, withdraws the flow. */
int flows_learn(struct flows *flows, uint32_t slot, const struct path *path);
/* Lets the plan look for one redundant flow. */
void flows_prune(struct flows *flows);
