#include "localizer/advise/balance.h"

#include <math.h>

#define ONE_IN_100000 4.27 /* standard deviations */
#define FLOWS_FOR_A_TEST 2 /* on each uplink, on average */
#define UNEVEN 1.5
#define NOTABLE_LOAD 0.02

/* Pearson's statistic, made normal by Wilson and Hilferty's cube root. */
static double surprise(const struct balance *balance, double squares)
{
	double freedom = balance->uplinks - 1, spread = 2 / (9 * freedom);
	double statistic = squares * balance->uplinks / balance->flows - balance->flows;

	return (cbrt(statistic / freedom) - (1 - spread)) / sqrt(spread);
}

static bool has_counters(const struct outlook *outlook, const uint32_t *uplinks,
                         const uint32_t *end)
{
	for (; uplinks < end; uplinks++)
		if (!outlook->gone[*uplinks] &&
		    !profile_has(&outlook->profiles[*uplinks], PROFILE_LOAD))
			return false;
	return true;
}

struct balance balance_of(const struct outlook *outlook, uint32_t node)
{
	const struct ladder *ladder = &outlook->ladder;
	const uint32_t *link = ladder->uplinks + ladder->first_uplink[node];
	const uint32_t *end = ladder->uplinks + ladder->first_uplink[node + 1];
	struct balance balance = {.fullest = NONE, .by_counters = has_counters(outlook, link, end)};
	double squares = 0;

	for (; link < end; link++) {
		if (outlook->gone[*link])
			continue;

		struct link_use use = outlook_use(outlook, *link);
		double load = balance.by_counters ? outlook->profiles[*link].figures[PROFILE_LOAD]
		                                  : use.load;

		balance.uplinks++;
		balance.unused += !use.flows;
		balance.flows += use.flows;
		balance.most_flows = MAX_OF(balance.most_flows, use.flows);
		balance.mean_load += load;
		squares += (double)use.flows * use.flows;
		if (balance.fullest == NONE || load > balance.most_load) {
			balance.fullest = *link;
			balance.most_load = load;
		}
	}
	if (balance.uplinks < 2)
		return balance;
	balance.mean_load /= balance.uplinks;
	balance.polarized = balance.flows >= FLOWS_FOR_A_TEST * balance.uplinks &&
	                    surprise(&balance, squares) > ONE_IN_100000;
	/* One flow on two uplinks is as even as can be. */
	balance.uneven = balance.most_load >= NOTABLE_LOAD &&
	                 balance.most_load >= UNEVEN * balance.mean_load &&
	                 (balance.most_flows > 1 || (balance.by_counters && !balance.flows));
	return balance;
}
