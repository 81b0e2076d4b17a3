#include "prober/targets.h"

#include <errno.h>
#include <stdlib.h>

int targets_init(struct targets *targets, const struct topology *topology,
                 const struct plane *plane)
{
	*targets = (struct targets){
		.nic_caps = calloc(topology->n_nics, sizeof(uint64_t)),
		.switch_caps = calloc(topology->n_switches, sizeof(uint64_t)),
		.nic_interval_ns = NS_PER_S / plane->max_per_nic,
		.switch_interval_ns = NS_PER_S / plane->max_per_switch,
		.nic_answers = calloc(topology->n_nics, sizeof(bool)),
		.switch_bounces = calloc(topology->n_switches, sizeof(bool)),
		.switch_relays = calloc(topology->n_switches, sizeof(bool)),
	};
	if (!targets->nic_caps || !targets->switch_caps || !targets->nic_answers ||
	    !targets->switch_bounces || !targets->switch_relays)
		return -ENOMEM;
	if (topology->n_nics <= TARGETS_UNGROUPED_MAX)
		return 0;
	targets->nic_interval_ns *= 2;
	targets->group_caps = calloc(topology->n_nics / TARGETS_GROUP + 1, sizeof(uint64_t));
	return targets->group_caps ? 0 : -ENOMEM;
}

void targets_fini(struct targets *targets)
{
	free(targets->group_caps);
	free(targets->nic_caps);
	free(targets->switch_caps);
	free(targets->nic_answers);
	free(targets->switch_bounces);
	free(targets->switch_relays);
}

void targets_inherit(struct targets *targets, const struct targets *elder,
                     const struct translation *translation)
{
	for (uint32_t id = 0; id < translation->from->n_nics; id++)
		if (translation->nics[id] != NONE)
			targets->nic_answers[translation->nics[id]] = elder->nic_answers[id];
	for (uint32_t id = 0; id < translation->from->n_switches; id++) {
		uint32_t node = translation->nodes[id];

		if (node == NONE)
			continue;
		targets->switch_bounces[node] = elder->switch_bounces[id];
		targets->switch_relays[node] = elder->switch_relays[id];
	}
	targets->tunnels_reach_hosts = elder->tunnels_reach_hosts;
}

bool targets_are_idle(const struct targets *targets, const struct flow_key *key, uint64_t now_ns)
{
	uint64_t soon_ns = now_ns + CAP_BURST_NS / 2;

	for (unsigned i = 0; i < flow_key_tunnels(key); i++)
		if (targets->switch_caps[key->via[i]] > soon_ns)
			return false;
	return key->nic == NONE || targets->nic_caps[key->nic] <= soon_ns;
}

void targets_note_answer(struct targets *targets, const struct flow_key *key)
{
	if (key->nic != NONE && key->via[0] != NO_SWITCH)
		targets->tunnels_reach_hosts = true;
	if (key->nic != NONE)
		targets->nic_answers[key->nic] = true;
	else if (key->via[1] != NO_SWITCH)
		targets->switch_relays[key->via[0]] = true;
	else
		targets->switch_bounces[key->via[0]] = true;
}

bool targets_expect_answer(const struct targets *targets, const struct flow_key *key)
{
	/* Routing may forbid a leaf to reach a NIC, so an east-west flow must prove itself. */
	if (key->via[0] == NO_SWITCH)
		return targets->nic_answers[key->nic];
	if (key->via[1] == NO_SWITCH)
		return key->nic == NONE && targets->switch_bounces[key->via[0]];
	if (key->nic != NONE && !(targets->tunnels_reach_hosts && targets->nic_answers[key->nic]))
		return false;
	return targets->switch_relays[key->via[0]] && targets->switch_bounces[key->via[1]];
}
