#include "prober/flows.h"

#include <errno.h>
#include <stdlib.h>

int flows_init(struct flows *flows, const struct topology *topology, const struct plane *plane)
{
	*flows = (struct flows){.topology = topology,
	                        .plane = plane,
	                        .n_slots = plane_flows(plane, topology),
	                        .trial_room = plane_trials(plane, topology)};
	/* Trials and plan together fit the slots, so a trial always finds one. */
	flows->plan = plan_new(topology, flows->n_slots, flows->n_slots - flows->trial_room);
	flows->slots = calloc(flows->n_slots, sizeof(*flows->slots));
	flows->released = calloc(flows->n_slots, sizeof(*flows->released));
	flows->trials = calloc(flows->trial_room, sizeof(*flows->trials));
	return flows->plan && flows->slots && flows->released && flows->trials ? 0 : -ENOMEM;
}

void flows_fini(struct flows *flows)
{
	plan_free(flows->plan);
	free(flows->slots);
	free(flows->released);
	free(flows->trials);
}

static bool in_use(const struct flows *flows, uint32_t slot)
{
	return flows->slots[slot].on_trial || plan_has(flows->plan, slot);
}

static void release_if_unused(struct flows *flows, uint32_t slot)
{
	if (!in_use(flows, slot))
		flows->released[flows->n_released++] = slot;
}

/* A bounce claims to come from the collector: switches drop a packet from and to one address. */
static struct probe_template build_template(const struct flows *flows, const struct flow_key *key)
{
	const struct plane *plane = flows->plane;
	const struct nic *nics = flows->topology->nics;
	bool bounce = key->nic == NONE;
	struct probe_template template = {
		.source = nics[bounce ? plane->collector_nic : plane->prober_nic].address,
		.destination = nics[bounce ? plane->prober_nic : key->nic].address,
		.tunnel_source = plane->first_source + key->source,
		.source_port = key->port,
		.destination_port = plane->target_port,
		.n_tunnels = flow_key_tunnels(key)};

	for (unsigned i = 0; i < template.n_tunnels; i++)
		template.tunnel_ends[i] = flows->topology->nodes[key->via[i]].address;
	return template;
}

uint32_t flows_try(struct flows *flows, const struct flow_key *key)
{
	uint32_t *trial = &flows->trials[flows->next_trial];

	if (flows->n_trials < flows->trial_room) {
		flows->n_trials++;
	} else {
		flows->slots[*trial].on_trial = false;
		release_if_unused(flows, *trial);
	}
	if (++flows->next_trial == flows->trial_room)
		flows->next_trial = 0;
	*trial = flows->n_released ? flows->released[--flows->n_released] : flows->n_used++;
	flows->slots[*trial] = (struct flow){
		.template = build_template(flows, key), .key = *key, .on_trial = true};
	return *trial;
}

struct flow *flows_find(struct flows *flows, uint32_t slot, const struct flow_key *key)
{
	if (slot >= flows->n_used || !in_use(flows, slot) ||
	    !flow_key_equal(&flows->slots[slot].key, key))
		return NULL;
	return &flows->slots[slot];
}

int flows_learn(struct flows *flows, uint32_t slot, const struct path *path)
{
	int status = -EALREADY;

	flows->slots[slot].has_path = path != NULL;
	if (path)
		status = plan_offer(flows->plan, slot, path);
	else
		plan_remove(flows->plan, slot);
	release_if_unused(flows, slot);
	return status;
}

void flows_prune(struct flows *flows)
{
	uint32_t slot = plan_prune(flows->plan);

	if (slot != NONE)
		release_if_unused(flows, slot);
}
