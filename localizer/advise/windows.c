#include "localizer/advise/windows.h"

#include <errno.h>
#include <stdlib.h>

#define EDGES_MAX 2048
/* A slice counts as busy from this share of the phase's busiest one. */
#define BUSY_SLICE 0.2
#define STEPLESS_HORIZON_NS NS_PER_S
#define HARMLESS 1.02

struct edges {
	struct edge {
		uint64_t at_ns;
		int32_t flows; /* that start, or that stop if negative */
	} list[EDGES_MAX];
	uint32_t count;
	uint64_t from_ns, until_ns;
};

static void add_stretch(struct edges *edges, uint64_t from_ns, uint64_t until_ns, uint32_t flows)
{
	from_ns = MAX_OF(from_ns, edges->from_ns);
	until_ns = MIN_OF(until_ns, edges->until_ns);
	if (from_ns >= until_ns)
		return;
	/* What does not fit is not predicted. */
	if (edges->count + 2 > EDGES_MAX) {
		edges->until_ns = from_ns;
		return;
	}
	edges->list[edges->count++] = (struct edge){from_ns, (int32_t)flows};
	edges->list[edges->count++] = (struct edge){until_ns, -(int32_t)flows};
}

static void add_step(struct edges *edges, const struct phase *phase, uint64_t start_ns,
                     uint64_t period_ns, uint32_t flows)
{
	uint64_t busy = phase_busy_slices(phase, BUSY_SLICE);

	for (unsigned first = 0, end; first < SLICES; first = end + 1) {
		for (end = first; end < SLICES && busy >> end & 1;)
			end++;
		add_stretch(edges, start_ns + period_ns * first / SLICES,
		            start_ns + period_ns * end / SLICES, flows);
	}
}

static void add_tenant(struct edges *edges, const struct timetable *timetable,
                       const struct tenant *tenant)
{
	const struct phase *phase = &timetable->phases[tenant->phase];
	const struct beat *beat = &timetable->beats[phase->job];

	if (!beat->period_ns) {
		if (timetable_matters(timetable, phase))
			add_stretch(edges, edges->from_ns, edges->until_ns, tenant->count);
		return;
	}
	for (uint64_t start_ns = beat_step_start(beat, edges->from_ns); start_ns < edges->until_ns;
	     start_ns += beat->period_ns)
		add_step(edges, phase, start_ns, beat->period_ns, tenant->count);
}

static int by_time(const void *a, const void *b)
{
	uint64_t one = ((const struct edge *)a)->at_ns, other = ((const struct edge *)b)->at_ns;

	return (one > other) - (one < other);
}

static uint32_t sweep(struct edges *edges, struct link_window windows[WINDOWS_MAX])
{
	uint64_t at_ns = edges->from_ns;
	uint32_t count = 0, flows = 0;

	qsort(edges->list, edges->count, sizeof(*edges->list), by_time);
	for (uint32_t i = 0; i <= edges->count; i++) {
		uint64_t next_ns = i < edges->count ? MIN_OF(edges->list[i].at_ns, edges->until_ns)
		                                    : edges->until_ns;

		if (next_ns > at_ns && count && windows[count - 1].flows == flows)
			windows[count - 1].until_ns = next_ns;
		else if (next_ns > at_ns && count == WINDOWS_MAX)
			break;
		else if (next_ns > at_ns)
			windows[count++] = (struct link_window){at_ns, next_ns, flows};
		at_ns = next_ns;
		flows += i < edges->count ? edges->list[i].flows : 0;
	}
	return count;
}

uint32_t windows_predict(const struct outlook *outlook, uint32_t link,
                         struct link_window windows[WINDOWS_MAX])
{
	const struct crowding *crowding = &outlook->crowding;
	uint32_t first = crowding->first ? crowding->first[link] : 0;
	uint64_t horizon_ns = 0;
	struct edges edges = {.from_ns = outlook->now_ns};

	for (uint32_t at = first; at; at = crowding->tenants[at].next)
		horizon_ns =
			MAX_OF(horizon_ns,
		               WINDOW_STEPS * timetable_period_ns(&outlook->timetable,
		                                                  crowding->tenants[at].phase));
	edges.until_ns = edges.from_ns + (horizon_ns ? horizon_ns : STEPLESS_HORIZON_NS);
	for (uint32_t at = first; at; at = crowding->tenants[at].next)
		add_tenant(&edges, &outlook->timetable, &crowding->tenants[at]);
	return edges.count ? sweep(&edges, windows) : 0;
}

static int by_slowdown(const void *a, const void *b)
{
	const struct collision *one = a, *other = b;

	if (one->slowdown != other->slowdown)
		return one->slowdown < other->slowdown ? 1 : -1;
	return (one->link > other->link) - (one->link < other->link);
}

/* Until it is sorted, the list is by link, and counts each one's flows in place of naming it. */
static void tally_flow(const struct outlook *outlook, uint32_t index, struct collision *by_link)
{
	const struct timed_flow *flow = &outlook->timetable.flows[index];
	double at_nics = crowding_at_nics(&outlook->crowding, index);

	for (uint32_t i = 1; i + 1 < flow->way.n_links; i++) {
		uint32_t link = flow->way.links[i];

		if (link == NONE || outlook->gone[link])
			continue;

		float slowdown =
			(float)(crowding_on(&outlook->crowding, link, flow->phase) / at_nics);

		by_link[link].link++;
		by_link[link].slowdown = MAX_OF(by_link[link].slowdown, slowdown);
	}
}

int collisions_find(const struct outlook *outlook, struct collisions *collisions)
{
	const struct timetable *timetable = &outlook->timetable;
	struct collision *list = calloc(outlook->ladder.n_switch_links + 1, sizeof(*list));

	*collisions = (struct collisions){.list = list};
	if (!list)
		return -ENOMEM;
	for (uint32_t i = 0; i < timetable->n_flows; i++)
		if (timetable_matters(timetable, &timetable->phases[timetable->flows[i].phase]))
			tally_flow(outlook, i, list);
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++) {
		if (list[link].slowdown > HARMLESS)
			list[collisions->count++] = (struct collision){link, list[link].slowdown};
		else
			collisions->taking_turns += list[link].link > 1;
	}
	qsort(list, collisions->count, sizeof(*list), by_slowdown);
	return 0;
}
