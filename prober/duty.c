#include "prober/duty.h"

#include <errno.h>
#include <stdlib.h>

int duty_init(struct duty *duty, const struct topology *topology, const struct plane *plane)
{
	*duty = (struct duty){.plane = plane, .held = ALL_LOTS};
	if (plane->n_seats < 2)
		return 0;
	duty->nic_lots = calloc(topology->n_nics, sizeof(*duty->nic_lots));
	duty->switch_lots = calloc(topology->n_switches, sizeof(*duty->switch_lots));
	if (!duty->nic_lots || !duty->switch_lots ||
	    territory_divide(plane, topology, duty->switch_lots))
		return -ENOMEM;
	for (uint32_t nic = 0; nic < topology->n_nics; nic++)
		if (topology->nics[nic].uplink != NONE)
			duty->nic_lots[nic] = duty->switch_lots[topology_nic_switch(topology, nic)];
	return 0;
}

void duty_fini(struct duty *duty)
{
	free(duty->nic_lots);
	free(duty->switch_lots);
}

void duty_set(struct duty *duty, struct roll_call roll, uint64_t now_ns)
{
	const struct plane *plane = duty->plane;

	duty->held = ALL_LOTS;
	duty->ends_ns = now_ns + ROLL_LIFETIME_NS;
	for (unsigned lot = 0; lot < LOTS && roll.serving >> plane->seat & 1; lot++)
		if (territory_holder(lot, plane->n_seats, roll) != plane->seat)
			duty->held &= ~(1U << lot);
}

void duty_tick(struct duty *duty, uint64_t now_ns)
{
	if (now_ns >= duty->ends_ns)
		duty->held = ALL_LOTS;
}

/* A tunnelled probe is there for the links of the switches that it is sent to, too. */
static bool holds_target(const struct duty *duty, const struct flow_key *key)
{
	unsigned lots = key->nic == NONE ? 0 : 1U << duty->nic_lots[key->nic];

	for (unsigned i = 0; i < flow_key_tunnels(key); i++)
		lots |= 1U << duty->switch_lots[key->via[i]];
	return lots & duty->held;
}

uint32_t duty_pick(struct duty *duty, struct stretch *stretch, uint32_t max, struct random *random)
{
	uint32_t passed = 0, picked = 0;

	for (; passed < stretch->count && picked < max; passed++)
		if (holds_target(duty, &stretch->courses[passed].key) ||
		    random_below(random, DUTY_OTHERS_TURN) == 0)
			duty->picks[picked++] = stretch->courses[passed];
	stretch->courses = duty->picks;
	stretch->count = picked;
	return passed;
}
