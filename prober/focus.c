#include "prober/focus.h"

#include <errno.h>
#include <stdlib.h>

#define CHASE_FACTOR 10.0 /* of the rate that the watch asks for */
/* A faint lead comes and goes between its first few losses, so the chase outlasts the watch. */
#define CHASE_LINGER_NS (5 * NS_PER_S)

int focus_init(struct focus *focus, struct schedule *schedule)
{
	focus->schedule = schedule;
	focus->links = calloc(FOCUS_LINKS_MAX, sizeof(*focus->links));
	focus->listed_ns = calloc(schedule->topology->n_links, sizeof(*focus->listed_ns));
	return focus->links && focus->listed_ns ? 0 : -ENOMEM;
}

void focus_fini(struct focus *focus)
{
	free(focus->links);
	free(focus->listed_ns);
}

void focus_set_lanes(struct focus *focus, const struct batch *batch, uint64_t now_ns)
{
	const struct focus_lane *given = (const void *)batch->records;
	const struct plane *plane = focus->schedule->plane;
	uint32_t count = MIN_OF(batch->header.count, FOCUS_LANES_MAX);

	focus->wanted = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct lane *lane = &focus->lanes[i];

		lane->given = given[i];
		/* With one class there is nothing to choose, and no other may be sent. */
		if (plane->n_dscps == 1 || !plane_has_dscp(plane, given[i].dscp))
			lane->given.dscp = FOCUS_ANY_DSCP;
		focus->wanted += MIN_OF(given[i].rate, UINT32_MAX / FOCUS_LANES_MAX);
		lane->rates_through = focus->wanted;
	}
	focus->n_lanes = focus->wanted ? count : 0;
	focus->ends_ns = now_ns + FOCUS_LIFETIME_NS;
}

void focus_set_pages(struct focus *focus, const struct batch *batch, uint64_t now_ns)
{
	const struct focus_page *pages = (const void *)batch->records;

	for (const struct focus_page *page = pages; page < pages + batch->header.count; page++) {
		for (uint32_t i = 0; i < page->count; i++) {
			focus->links[page->first + i] = page->links[i] + 1;
			focus->listed_ns[page->links[i]] = now_ns + FOCUS_LIFETIME_NS;
		}
	}
}

/* A probe to a NIC tests both directions of its cable, so only one of them is ever watched. */
static bool is_listed(const struct focus *focus, uint32_t id, uint64_t now_ns)
{
	const struct link *link = &focus->schedule->topology->links[id];

	return now_ns < focus->listed_ns[id] ||
	       (link->nic != NONE && now_ns < focus->listed_ns[link->reverse]);
}

void focus_note_watches(struct focus *focus, const struct batch *batch, uint64_t now_ns)
{
	const struct watch *watches = (const void *)batch->records;
	uint32_t count = 0, total = 0;

	for (uint32_t i = 0; i < batch->header.count && count < FOCUS_CHASES_MAX; i++) {
		if (!watches[i].faint || !is_listed(focus, watches[i].link, now_ns))
			continue;
		focus->chases[count] = watches[i];
		focus->chases[count].rate =
			CLAMP(watches[i].rate, 1, UINT32_MAX / FOCUS_CHASES_MAX);
		total += focus->chases[count++].rate;
	}
	if (count == 0)
		return;
	focus->chase_total = total;
	focus->chases_end_ns = now_ns + CHASE_LINGER_NS;
}

void focus_tick(struct focus *focus, double reserved, uint64_t now_ns)
{
	const struct schedule *schedule = focus->schedule;
	double shares = schedule->flows->share.count;
	double budget = schedule->plane->rate / 2.0 - reserved;
	double chasing = now_ns < focus->chases_end_ns
	                         ? MIN_OF(CHASE_FACTOR * focus->chase_total / shares, budget / 2)
	                         : 0;

	if (now_ns >= focus->ends_ns)
		focus->n_lanes = 0;
	focus->pacer.rate = focus->n_lanes ? MIN_OF(focus->wanted / shares + chasing, budget) : 0;
	focus->chase_share = focus->pacer.rate > 0 ? chasing / focus->pacer.rate : 0;
}

static struct lane *next_lane(struct focus *focus)
{
	uint32_t point = schedule_next_point(&focus->phase, focus->wanted);
	uint32_t low = 0, high = focus->n_lanes - 1;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (focus->lanes[middle].rates_through > point)
			high = middle;
		else
			low = middle + 1;
	}
	return &focus->lanes[low];
}

/* Neighbours in the list share a switch, so a lane is gone through in long strides. */
static uint32_t next_link(struct focus *focus, uint8_t *dscp)
{
	focus->chases_owed += focus->chase_share;
	if (focus->chases_owed >= 1) {
		focus->chases_owed--;
		*dscp = FOCUS_ANY_DSCP;
		return schedule_next_watch(focus->chases, &focus->chase_phase, focus->chase_total)
		        ->link;
	}

	struct lane *lane = next_lane(focus);
	uint32_t link = focus->links[lane->given.first +
	                             schedule_next_point(&lane->turn, lane->given.count)];

	*dscp = lane->given.dscp;
	return link ? link - 1 : NONE;
}

static bool choose(struct schedule *schedule, uint32_t link, uint8_t dscp, uint64_t now_ns,
                   struct choice *choice)
{
	if (link == NONE || !schedule_choose_through(schedule, link, choice))
		return false;
	if (dscp != FOCUS_ANY_DSCP)
		choice->variant.dscp = dscp;
	return targets_are_idle(schedule->targets, &choice->course.key, now_ns) &&
	       targets_admit(schedule->targets, &choice->course.key, now_ns);
}

/* A turn that cannot be used stays with the steady rate, and so goes to the plan. */
unsigned focus_take(struct focus *focus, uint64_t now_ns, struct choice *choices, unsigned max,
                    uint64_t *in_class)
{
	struct pacer *steady = &focus->schedule->steady;
	unsigned due = pacer_due(&focus->pacer, now_ns), allowed = pacer_due(steady, now_ns);
	unsigned taken = 0;

	due = MIN_OF(due, MIN_OF(allowed, max));
	for (unsigned i = 0; i < due; i++) {
		uint8_t dscp;
		uint32_t link = next_link(focus, &dscp);

		if (choose(focus->schedule, link, dscp, now_ns, &choices[taken]))
			*in_class |= (uint64_t)(dscp != FOCUS_ANY_DSCP) << taken++;
	}
	pacer_spend(&focus->pacer, due);
	pacer_spend(steady, taken);
	focus->sent += taken;
	return taken;
}
