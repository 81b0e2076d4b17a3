#include "localizer/advise/outlook.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/random.h"

/* Counters come as seldom as every half minute. */
#define PROFILE_STALE_NS (90 * NS_PER_S)
/* What a congested link is taken to leave a flow, at least. */
#define CONGESTED_SHARE 0.25

int outlook_init(struct outlook *outlook, const struct topology *topology,
                 const struct policy *policy, struct latch latch)
{
	size_t n_links = topology->n_links + 1;

	*outlook = (struct outlook){.topology = topology,
	                            .policy = policy,
	                            .routes = routes_new(topology),
	                            .sightings = sightings_new(topology, latch),
	                            .profiles = calloc(n_links, sizeof(struct profile)),
	                            .dead = calloc(topology->n_switches + 1, sizeof(bool)),
	                            .down = calloc(n_links, sizeof(bool)),
	                            .gone = calloc(n_links, sizeof(bool)),
	                            .closed = calloc(n_links, sizeof(bool)),
	                            .speeds = calloc(n_links, sizeof(float)),
	                            .capacity = calloc(n_links, sizeof(float))};
	return ladder_init(&outlook->ladder, topology) || !outlook->routes || !outlook->sightings ||
	                       !outlook->profiles || !outlook->dead || !outlook->down ||
	                       !outlook->gone || !outlook->closed || !outlook->speeds ||
	                       !outlook->capacity
	               ? -ENOMEM
	               : 0;
}

static void forget_flows(struct outlook *outlook)
{
	crowding_fini(&outlook->crowding);
	timetable_fini(&outlook->timetable);
	free(outlook->slowdowns);
	outlook->slowdowns = NULL;
}

void outlook_fini(struct outlook *outlook)
{
	forget_flows(outlook);
	ladder_fini(&outlook->ladder);
	routes_free(outlook->routes);
	sightings_free(outlook->sightings);
	free(outlook->profiles);
	free(outlook->dead);
	free(outlook->down);
	free(outlook->gone);
	free(outlook->closed);
	free(outlook->speeds);
	free(outlook->capacity);
}

void outlook_mark(const struct topology *topology, struct component component, bool *marks)
{
	for (uint32_t i = 0; component.id != NONE && i < component_n_links(topology, component);
	     i++) {
		uint32_t link = component_link(topology, component, i);

		if (topology->links[link].nic == NONE)
			marks[link] = marks[topology->links[link].reverse] = true;
	}
}

void outlook_find_gone(const struct outlook *outlook, const struct journal *journal, bool *gone)
{
	memcpy(gone, outlook->down, outlook->topology->n_links * sizeof(*gone));
	JOURNAL_FOREACH(action, journal) {
		if (action->kind == ACTION_DRAIN && action_is_wanted(action))
			outlook_mark(outlook->topology, action->target, gone);
	}
}

float outlook_speed(const struct outlook *outlook, uint32_t link)
{
	float told = outlook->profiles[link].bits_per_s;

	return told > 0 ? (float)(told / outlook->policy->link_bits_per_s) : 1;
}

/* A port that says it is down is not believed if a probe has passed it since. */
static void find_down(struct outlook *outlook, const struct situation *situation,
                      const struct journal *journal)
{
	const struct topology *topology = outlook->topology;
	uint64_t digest = 0;

	memset(outlook->down, 0, topology->n_links * sizeof(bool));
	outlook_find_gone(outlook, journal, outlook->gone);
	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		if (fault->diagnosis.kind == KIND_DOWN && fault->suspects.count == 1)
			outlook_mark(topology, fault->suspects.list[0], outlook->down);
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		if (outlook->profiles[link].down &&
		    (!situation->links[link].exact ||
		     situation->links[link].passed_ns <= outlook->profiles[link].heard_ns))
			outlook_mark(topology, (struct component){COMPONENT_LINK, link},
			             outlook->down);
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++) {
		outlook->down[link] &= !outlook->gone[link];
		outlook->gone[link] |= outlook->down[link];
		digest += outlook->down[link] ? random_mix(link + 1) : 0;
	}
	if (digest != outlook->down_digest)
		outlook->changed_ns = situation->now_ns;
	outlook->down_digest = digest;
}

static void find_dead(struct outlook *outlook, const struct situation *situation)
{
	const struct topology *topology = outlook->topology;

	for (uint32_t id = 0; id < topology->n_switches; id++) {
		const struct node *node = &topology->nodes[id];

		outlook->dead[id] = true;
		for (uint32_t link = node->first_link; link < node->first_link + node->n_links;
		     link++)
			outlook->dead[id] &=
				topology->links[link].nic != NONE || outlook->down[link];
	}
	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		for (uint32_t i = 0; fault_is_total(fault) && i < fault->suspects.count; i++)
			if (fault->suspects.list[i].type == COMPONENT_SWITCH)
				outlook->dead[fault->suspects.list[i].id] = true;
}

static void judge_links(struct outlook *outlook, const struct situation *situation)
{
	outlook->speed_digest = 0;
	for (uint32_t link = 0; link < outlook->topology->n_links; link++) {
		struct profile *profile = &outlook->profiles[link];

		if (profile->known &&
		    elapsed_ns(outlook->now_ns, profile->heard_ns) > PROFILE_STALE_NS)
			*profile = (struct profile){.heard_ns = profile->heard_ns,
			                            .bits_per_s = profile->bits_per_s,
			                            .down = profile->down};
		outlook->closed[link] =
			outlook->gone[link] || situation->links[link].state != LINK_HEALTHY;
		outlook->speeds[link] = outlook->gone[link] ? 0 : outlook_speed(outlook, link);
		outlook->capacity[link] = outlook->speeds[link];
		if (outlook_speed(outlook, link) != 1 && outlook->topology->links[link].nic == NONE)
			outlook->speed_digest +=
				random_mix(((uint64_t)link + 1) << 32 |
			                   (uint32_t)(outlook_speed(outlook, link) * 1000));
	}
}

static bool is_blinding(const struct fault *fault)
{
	return !fault_accuses(fault) && fault->blindness != BLIND_NONE &&
	       fault->blindness != BLIND_SOME_STREAMS;
}

struct link_use outlook_use(const struct outlook *outlook, uint32_t link)
{
	const struct crowding *crowding = &outlook->crowding;
	struct link_use use = {0};

	for (uint32_t at = crowding->first ? crowding->first[link] : 0; at;
	     at = crowding->tenants[at].next) {
		const struct tenant *tenant = &crowding->tenants[at];

		use.flows += tenant->count;
		use.load += (double)tenant->count * outlook->timetable.phases[tenant->phase].load;
	}
	use.load = fmin(use.load / outlook_speed(outlook, link), 1);
	return use;
}

static void derate(struct outlook *outlook, uint32_t link, double load)
{
	double unseen = fmax(load - outlook_use(outlook, link).load, 0);
	double left = 1 - fmax(unseen, outlook->profiles[link].figures[PROFILE_PAUSED]);

	outlook->capacity[link] = outlook->speeds[link] * (float)fmax(left, CONGESTED_SHARE);
}

static void find_congestion(struct outlook *outlook, const struct situation *situation)
{
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		if (profile_is_strained(&outlook->profiles[link]))
			derate(outlook, link, outlook->profiles[link].figures[PROFILE_LOAD]);
	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		if (fault->diagnosis.kind == KIND_CONGESTION && fault->suspects.count == 1 &&
		    fault->suspects.list[0].type == COMPONENT_LINK)
			derate(outlook, fault->suspects.list[0].id, 1);
}

static int find_flows(struct outlook *outlook, const struct situation *situation,
                      const struct pinning *pinning)
{
	struct timetable *timetable = &outlook->timetable;

	if (timetable_init(timetable,
	                   &(struct timetable_sources){.topology = outlook->topology,
	                                               .sightings = outlook->sightings,
	                                               .profiles = outlook->profiles,
	                                               .beats = situation->beats,
	                                               .n_beats = situation->n_beats,
	                                               .link_bytes_per_s =
	                                                       outlook->policy->link_bits_per_s / 8,
	                                               .now_ns = outlook->now_ns,
	                                               .stale_ns = outlook->policy->stale_ns,
	                                               .changed_ns = outlook->changed_ns}))
		return -ENOMEM;
	for (struct timed_flow *flow = timetable->flows;
	     flow < timetable->flows + timetable->n_flows; flow++) {
		const struct pin *pin = flow->fresh ? NULL : pinning_find(pinning, &flow->name);

		if (pin)
			flow->way = pin->way;
	}
	outlook->slowdowns = calloc(timetable->n_flows + 1, sizeof(float));
	if (!outlook->slowdowns || crowding_init(&outlook->crowding, timetable, outlook->capacity,
	                                         outlook->topology->n_links))
		return -ENOMEM;
	find_congestion(outlook, situation);
	crowding_foresee(&outlook->crowding, outlook->slowdowns);
	return 0;
}

int outlook_update(struct outlook *outlook, const struct situation *situation,
                   const struct journal *journal, struct pinning *pinning)
{
	outlook->now_ns = situation->now_ns;
	outlook->blind = false;
	for (size_t i = 0; i < situation->n_faults; i++)
		outlook->blind |= is_blinding(&situation->faults[i]);
	find_down(outlook, situation, journal);
	find_dead(outlook, situation);
	judge_links(outlook, situation);
	forget_flows(outlook);
	if (!pinning_init(pinning, journal, outlook->gone) &&
	    !find_flows(outlook, situation, pinning))
		return 0;
	forget_flows(outlook);
	return -ENOMEM;
}
