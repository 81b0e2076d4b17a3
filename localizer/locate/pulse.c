#include "localizer/locate/pulse.h"

#include <errno.h>
#include <stdlib.h>

#define INTERVAL_NS (50 * NS_PER_MS)
#define KEPT_PER_INTERVAL 0.99F
/* One probe gives a switch up to four signs, and a host one. */
#define SWITCH_SIGNS_MISSED 64
#define HOST_SIGNS_MISSED 20
#define SILENT_AFTER_NS (100 * NS_PER_MS)
/*
 * A pass without a copy makes up for this many missed signs. That keeps a switch alive that only
 * stopped mirroring, but not one that is credited with a few rerouted probes too large to mirror.
 */
#define SIGNS_PER_PASS 20
#define BUSY_SHARE 0.2F
/* What a node was given for a job is forgotten after this long. */
#define UNEVEN_FOR_NS (30 * NS_PER_S)
/* The plan crosses each link in turn, so fewer of its passes prove as much. */
#define EVEN_SHARE_NEEDED 0.5F
/* A node's part of its holder's probes may fall to a third, and others' probes may stop. */
#define HANDOVER_MARGIN 4

static int assign_plane(struct pulses *pulses, unsigned plane)
{
	const struct topology *topology = pulses->health->topology;
	bool *switches = plane_switches(&pulses->planes[plane], topology);

	if (!switches)
		return -ENOMEM;
	for (uint32_t id = 0; id < topology->n_nodes; id++) {
		uint32_t first = topology_first_switch(topology, id);

		if (topology_is_switch(topology, first) && switches[first])
			pulses->nodes[id].plane = plane;
	}
	free(switches);
	return 0;
}

int pulses_init(struct pulses *pulses, const struct health *health, const struct plane *planes,
                unsigned n_planes)
{
	*pulses =
		(struct pulses){.health = health,
	                        .planes = planes,
	                        .nodes = calloc(health->topology->n_nodes, sizeof(*pulses->nodes))};

	int status = pulses->nodes ? 0 : -ENOMEM;

	for (unsigned plane = 0; plane < n_planes; plane++)
		pulses->n_planes += planes[plane].seat == 0;
	for (unsigned plane = 1; plane < n_planes && !status; plane++)
		status = assign_plane(pulses, plane);
	return status;
}

void pulses_fini(struct pulses *pulses)
{
	free(pulses->nodes);
}

void pulses_void(struct pulses *pulses)
{
	for (uint32_t id = 0; id < pulses->health->topology->n_nodes; id++)
		if (!pulses->nodes[id].silent)
			pulses->nodes[id].missed = pulses->nodes[id].probes_since = 0;
}

void pulses_hand_over(struct pulses *pulses, uint32_t id, unsigned plane)
{
	const struct health *health = pulses->health;
	struct pulse *pulse = &pulses->nodes[id];

	pulse->plane = plane;
	pulse->passed = health->switch_passed[id];
	if (topology_is_switch(health->topology, id))
		pulse->copies = health->streams[id].copies;
	pulse->probes *= HANDOVER_MARGIN;
}

void pulses_note_uneven(struct pulses *pulses, unsigned plane, uint64_t now_ns)
{
	pulses->uneven_until_ns[plane] = now_ns + UNEVEN_FOR_NS;
}

/*
 * While jobs are favoured, only the other half of the probes is sure to come. A layer of the plan
 * has at most one flow for every two links, so each link passes at least its even share of all.
 */
static bool has_missed_even_share(const struct pulses *pulses, uint32_t id, float needed,
                                  uint64_t now_ns)
{
	const struct topology *topology = pulses->health->topology;
	const struct node *node = &topology->nodes[id];
	const struct pulse *pulse = &pulses->nodes[id];
	uint32_t used = 0;

	if (now_ns >= pulses->uneven_until_ns[pulse->plane])
		return true;
	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		used += pulses->health->segments[link].passed_ns ||
		        pulses->health->segments[topology->links[link].bundle].passed_ns;
	return pulse->probes_since * (float)(used * pulses->n_planes) >=
	       EVEN_SHARE_NEEDED * needed * (float)topology->n_links;
}

static void take(struct pulses *pulses, uint32_t id, float probes, uint64_t now_ns)
{
	const struct health *health = pulses->health;
	struct pulse *pulse = &pulses->nodes[id];
	bool is_switch = topology_is_switch(health->topology, id);
	uint32_t passed = health->switch_passed[id] - pulse->passed;
	uint32_t copies = is_switch ? (uint32_t)health->streams[id].copies - pulse->copies : 0;
	float signs = (float)passed + (float)copies;
	float due = pulse->probes > 0 ? probes * pulse->signs / pulse->probes : 0;
	float needed = is_switch ? SWITCH_SIGNS_MISSED : HOST_SIGNS_MISSED;
	float missed = pulse->missed + due - SIGNS_PER_PASS * (float)passed;

	pulse->passed += passed;
	pulse->copies += copies;
	pulse->busy = (copies || (passed && !pulse->copies)) && signs >= BUSY_SHARE * due;
	if (is_switch ? copies || (passed && missed <= 0) : passed) {
		pulse->missed = pulse->probes_since = 0;
		pulse->silent = false;
		pulse->sign_ns = now_ns;
	} else {
		pulse->missed = CLAMP(missed, 0, 2 * needed);
		pulse->probes_since += probes;
		pulse->silent =
			pulse->silent || (pulse->missed >= needed && pulse->signs >= needed &&
		                          now_ns >= pulse->sign_ns + SILENT_AFTER_NS &&
		                          has_missed_even_share(pulses, id, needed, now_ns));
	}
	if (!pulse->silent && pulse->sign_ns) {
		pulse->signs = pulse->signs * KEPT_PER_INTERVAL + signs;
		pulse->probes = pulse->probes * KEPT_PER_INTERVAL + probes;
	}
}

bool pulses_take(struct pulses *pulses, unsigned plane, uint64_t now_ns)
{
	const struct health *health = pulses->health;
	uint32_t uplink = health->topology->nics[pulses->planes[plane].prober_nic].uplink;
	uint32_t probes = health->segments[uplink].passed - pulses->probes[plane];

	if (now_ns < pulses->taken_ns[plane] + INTERVAL_NS)
		return false;
	pulses->taken_ns[plane] = now_ns;
	pulses->probes[plane] += probes;
	for (uint32_t id = 0; id < health->topology->n_nodes; id++)
		if (pulses->nodes[id].plane == plane)
			take(pulses, id, (float)probes, now_ns);
	return true;
}
