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

uint32_t flows_try(struct flows *flows, const struct flow_key *key)
{
	uint32_t *trial = &flows->trials[flows->next_trial];
	uint32_t nic = key->nic == NONE ? flows->plane->prober_nic : key->nic;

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
		(struct flow){.course = {.flow = *trial,
	                                 .key = *key,
	                                 .destination = flows->topology->nics[nic].address},
	                      .on_trial = true};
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
