#include "prober/focus.h"

#include <errno.h>
#include <stdlib.h>

int focus_init(struct focus *focus, struct schedule *schedule)
{
	focus->schedule = schedule;
	focus->links = calloc(FOCUS_LINKS_MAX, sizeof(*focus->links));
	return focus->links ? 0 : -ENOMEM;
}

void focus_fini(struct focus *focus)
{
	free(focus->links);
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

void focus_set_pages(struct focus *focus, const struct batch *batch)
{
	const struct focus_page *pages = (const void *)batch->records;

	for (const struct focus_page *page = pages; page < pages + batch->header.count; page++)
		for (uint32_t i = 0; i < page->count; i++)
			focus->links[page->first + i] = page->links[i] + 1;
}

void focus_tick(struct focus *focus, double reserved, uint64_t now_ns)
{
	const struct schedule *schedule = focus->schedule;
	double wanted = (double)focus->wanted / schedule->flows->share.count;

	if (now_ns >= focus->ends_ns)
		focus->n_lanes = 0;
	focus->pacer.rate =
		focus->n_lanes ? MIN_OF(wanted, schedule->plane->rate / 2.0 - reserved) : 0;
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
static bool choose(struct focus *focus, struct lane *lane, uint64_t now_ns, struct choice *choice)
{
	struct schedule *schedule = focus->schedule;
	uint32_t position = schedule_next_point(&lane->turn, lane->given.count);
	uint32_t link = focus->links[lane->given.first + position];

	if (!link || !schedule_choose_through(schedule, link - 1, choice))
		return false;
	if (lane->given.dscp != FOCUS_ANY_DSCP)
		choice->variant.dscp = lane->given.dscp;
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
		struct lane *lane = next_lane(focus);

		if (choose(focus, lane, now_ns, &choices[taken]))
			*in_class |= (uint64_t)(lane->given.dscp != FOCUS_ANY_DSCP) << taken++;
	}
	pacer_spend(&focus->pacer, due);
	pacer_spend(steady, taken);
	focus->sent += taken;
	return taken;
}
