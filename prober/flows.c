#include "prober/flows.h"

#include <errno.h>

#include "common/base/pages.h"

int flows_init(struct flows *flows, const struct topology *topology, const struct plane *whole,
               const struct plane *plane, struct share share)
{
	uint32_t n_slots = plane_flows(whole, topology) / share.count;

	*flows = (struct flows){.topology = topology,
	                        .plane = plane,
	                        .share = share,
	                        .first_slot = n_slots * share.index,
	                        .n_slots = n_slots,
	                        .trial_room = plane_trials(whole, topology) / share.count};
	/* Trials and plan together fit the slots, so a trial always finds one. */
	flows->plan =
		plan_new(topology, share, flows->first_slot + n_slots, n_slots - flows->trial_room);
	flows->slots = pages_new(flows->first_slot + n_slots, sizeof(*flows->slots));
	flows->released = pages_new(n_slots, sizeof(*flows->released));
	flows->trials = pages_new(flows->trial_room, sizeof(*flows->trials));
	return flows->plan && flows->slots && flows->released && flows->trials ? 0 : -ENOMEM;
}

void flows_fini(struct flows *flows)
{
	plan_free(flows->plan);
	pages_free(flows->slots);
	pages_free(flows->released);
	pages_free(flows->trials);
}

static void release_if_unused(struct flows *flows, uint32_t slot)
{
	const struct flow *flow = flows_at(flows, slot);

	if (!flow->on_trial && !flow->in_plan)
		flows->released[flows->n_released++] = slot;
}

static struct course course_of(const struct flows *flows, uint32_t slot, const struct flow_key *key)
{
	uint32_t nic = key->nic == NONE ? flows->plane->prober_nic : key->nic;

	return (struct course){
		.flow = slot, .key = *key, .destination = flows->topology->nics[nic].address};
}

void flows_inherit(struct flows *flows, const struct flows *elder,
                   const struct translation *translation)
{
	for (; flows->n_used < MIN_OF(elder->n_used, flows->n_slots); flows->n_used++) {
		const struct flow *old = flows_at(elder, elder->first_slot + flows->n_used);
		uint32_t slot = flows->first_slot + flows->n_used;
		struct flow_key key = old->course.key;

		if (old->in_plan && translate_flow_key(translation, &key)) {
			struct flow flow = *old;

			flow.course = course_of(flows, slot, &key);
			flow.on_trial = false;
			if (plan_inherit(flows->plan, &flow.course, elder->plan, old->course.flow,
			                 translation))
				*flows_at(flows, slot) = flow;
		}
		release_if_unused(flows, slot);
	}
}

uint32_t flows_try(struct flows *flows, const struct flow_key *key)
{
	uint32_t *trial = &flows->trials[flows->next_trial];

	if (flows->n_trials < flows->trial_room) {
		flows->n_trials++;
	} else {

		flows_at(flows, *trial)->on_trial = false;
		release_if_unused(flows, *trial);
	}
	if (++flows->next_trial == flows->trial_room)
		flows->next_trial = 0;
	*trial = flows->n_released ? flows->released[--flows->n_released]
	                           : flows->first_slot + flows->n_used++;
	*flows_at(flows, *trial) =
		(struct flow){.course = course_of(flows, *trial, key), .on_trial = true};
	return *trial;
}

int flows_learn(struct flows *flows, uint32_t slot, const struct path *path)
{
	struct flow *flow = flows_at(flows, slot);
	int status = -EALREADY;

	flow->has_path = path != NULL;
	if (path)
		status = plan_offer(flows->plan, &flow->course, path);
	else
		plan_remove(flows->plan, slot);
	flow->in_plan = status == 0;
	release_if_unused(flows, slot);
	return status;
}

void flows_prune(struct flows *flows)
{
	uint32_t slot = plan_prune(flows->plan);

	if (slot == NONE)
		return;
	flows_at(flows, slot)->in_plan = false;
	release_if_unused(flows, slot);
}
