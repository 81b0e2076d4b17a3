#include "localizer/locate/roster.h"

#include <errno.h>
#include <stdlib.h>

#define NO_PLANE UINT8_MAX

static int make_tables(struct roster *roster, const struct health *health)
{
	uint32_t n_switches = health->topology->n_switches;

	roster->health = health;
	roster->lots = calloc(n_switches, sizeof(*roster->lots));
	roster->numbers = malloc(n_switches);
	if (!roster->lots || !roster->numbers)
		return -ENOMEM;
	memset(roster->numbers, NO_PLANE, n_switches);
	return 0;
}

int roster_enlist(struct roster *roster, const struct health *health, const struct sight *sight)
{
	const struct plane *plane = sight->plane;
	struct seating *seating = &roster->seatings[plane->number];

	if (!roster->health && make_tables(roster, health))
		return -ENOMEM;
	roster->n_seatings = MAX_OF(roster->n_seatings, plane->number + 1);
	seating->sights[plane->seat] = sight;
	seating->n_seats = plane->n_seats;
	seating->roll.serving |= 1U << plane->seat;
	if (plane->seat)
		return 0;
	for (uint32_t id = 0; id < health->topology->n_switches; id++)
		if (sight->switches[id])
			roster->numbers[id] = plane->number;
	return territory_divide(plane, health->topology, roster->lots);
}

void roster_fini(struct roster *roster)
{
	free(roster->lots);
	free(roster->numbers);
}

static bool is_heard(const struct sight *sight, uint64_t now_ns)
{
	uint64_t heard_ns = MIN_OF(sight->prober_ns, sight->collector_ns);

	return heard_ns && elapsed_ns(now_ns, heard_ns) < ROSTER_QUIET_NS;
}

bool roster_call(struct roster *roster, unsigned number, uint64_t now_ns)
{
	struct seating *seating = &roster->seatings[number];
	unsigned before = seating->roll.serving, fit = 0, proven = 0;

	seating->heard = 0;
	for (unsigned seat = 0; seat < seating->n_seats; seat++) {
		bool heard = is_heard(seating->sights[seat], now_ns);

		if (seating->sights[seat]->unfit || !heard)
			seating->unfit_ns[seat] = now_ns;
		seating->heard |= heard << seat;
		fit |= !seating->sights[seat]->unfit << seat;
		proven |= (now_ns >= seating->unfit_ns[seat] + ROSTER_PROBATION_NS) << seat;
	}

	unsigned serving = (before & fit) | proven;

	/* Anyone is better than nobody. */
	if (!serving)
		serving = fit & seating->heard ? fit & seating->heard : seating->heard;
	for (unsigned seat = 0; seat < seating->n_seats; seat++)
		if ((before & ~serving) >> seat & 1)
			seating->ousted_ns[seat] = now_ns;
	seating->roll.serving = serving;
	return serving != before;
}

bool roster_is_unsettled(const struct roster *roster)
{
	for (const struct seating *seating = roster->seatings;
	     seating < roster->seatings + roster->n_seatings; seating++)
		if (seating->roll.serving & ~seating->heard)
			return true;
	return false;
}

const struct sight *roster_holder_of_switch(const struct roster *roster, uint32_t node)
{
	if (!roster->n_seatings || roster->numbers[node] == NO_PLANE)
		return NULL;

	const struct seating *seating = &roster->seatings[roster->numbers[node]];

	return seating
	        ->sights[territory_holder(roster->lots[node], seating->n_seats, seating->roll)];
}

static uint32_t switch_of(const struct roster *roster, uint32_t link)
{
	return territory_switch_of_link(roster->health->topology, roster->health->tiers, link);
}

const struct sight *roster_holder_of_link(const struct roster *roster, uint32_t link)
{
	return roster->n_seatings ? roster_holder_of_switch(roster, switch_of(roster, link)) : NULL;
}

bool roster_is_orphan(const struct roster *roster, uint32_t link, uint64_t passed_ns)
{
	const struct sight *holder = roster_holder_of_link(roster, link);

	if (!holder)
		return false;

	const struct seating *seating = &roster->seatings[holder->plane->number];
	unsigned home = territory_home(roster->lots[switch_of(roster, link)], seating->n_seats);

	return !(seating->heard >> holder->plane->seat & 1) ||
	       (holder->plane->seat != home && passed_ns <= seating->ousted_ns[home]);
}
