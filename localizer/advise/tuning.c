#include "localizer/advise/tuning.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/random.h"
#include "localizer/advise/plan.h"

/* Weights are judged on assumed traffic, so they must promise more than other actions. */
#define WEIGHTS_MARGIN 4
#define FRESH_SHARE_MIN 0.8
#define CLEAR_GAIN 0.03
#define SMALL_GAIN_LASTS_NS (8 * NS_PER_S)

void weighing_fini(struct weighing *weighing)
{
	forwarding_free(weighing->forwarding);
	*weighing = (struct weighing){0};
}

/* 0 while every link between switches is in use at the usual speed. */
static uint64_t digest_speeds(const struct outlook *outlook)
{
	uint64_t digest = outlook->speed_digest;

	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		digest += outlook->gone[link] ? random_mix(link + 1) : 0;
	return digest;
}

static int weigh(const struct outlook *outlook, struct weighing *weighing)
{
	uint64_t digest = digest_speeds(outlook);

	if (weighing->done && digest == weighing->digest)
		return 0;
	weighing_fini(weighing);
	if (digest && forwarding_fits(&outlook->ladder)) {
		struct forwarding *plain =
			forwarding_new(&outlook->ladder, outlook->routes, outlook->speeds, false);

		weighing->forwarding = plain ? forwarding_new(&outlook->ladder, outlook->routes,
		                                              outlook->speeds, true)
		                             : NULL;
		if (weighing->forwarding && plain->worst_load > 0)
			weighing->gain = 1 - weighing->forwarding->worst_load / plain->worst_load;
		forwarding_free(plain);
		if (!weighing->forwarding)
			return -ENOMEM;
	}
	weighing->digest = digest;
	weighing->done = true;
	return 0;
}

static void count_cables(const struct outlook *outlook, struct forecast *forecast)
{
	const struct ladder *ladder = &outlook->ladder;

	forecast->total = ladder->first_uplink[outlook->topology->n_switches];
	for (uint32_t i = 0; i < forecast->total; i++)
		forecast->remaining += !outlook->gone[ladder->uplinks[i]];
	forecast->capacity = (double)forecast->remaining / MAX_OF(forecast->total, 1);
}

static void guard_parties(const struct review *review, struct action *advice)
{
	advice_guard(advice, GUARD_STALE, review->outlook->blind);
	for (uint32_t i = 0; i < advice->n_parties; i++)
		advice_guard(advice, GUARD_HARMS,
		             advice->parties[i].step_gain < -review->policy->min_gain);
}

static int advise_weights(const struct review *review, struct weighing *weighing)
{
	const struct outlook *outlook = review->outlook;

	/* While links come and go, the answer would be out of date before it was ready. */
	if (outlook->now_ns - outlook->changed_ns < review->policy->hold_down_ns / 2)
		return 0;
	if (weigh(outlook, weighing))
		return -ENOMEM;
	if (weighing->gain < WEIGHTS_MARGIN * review->policy->min_gain ||
	    journal_current(review->journal, ACTION_WEIGHTS, "", true))
		return 0;

	struct action *advice = advice_add(review->advice, ACTION_WEIGHTS);

	if (!advice)
		return 0;

	int status = plan_with_weights(review, advice);

	advice->occasion = (uint32_t)weighing->digest;
	advice->forecast.gain = weighing->gain;
	count_cables(outlook, &advice->forecast);
	snprintf(advice->summary, sizeof(advice->summary),
	         "Weight the next hops by the capacity beyond them, with %u of %u cables in use",
	         advice->forecast.remaining, advice->forecast.total);
	guard_parties(review, advice);
	return status;
}

static double best_step_gain(const struct action *advice)
{
	double best = 0;

	for (uint32_t i = 0; i < advice->n_parties && advice->forecast.gain > 0; i++)
		best = MAX_OF(best, advice->parties[i].step_gain);
	return best;
}

/* A small gain can come from the jitter of a few steps, so it must last before it is advised. */
static bool is_worth_it(const struct review *review, const struct action *advice,
                        uint64_t *since_ns)
{
	const struct policy *policy = review->policy;
	double gain = best_step_gain(advice);

	if (gain < policy->min_gain)
		*since_ns = 0;
	else if (!*since_ns)
		*since_ns = review->outlook->now_ns;
	return *since_ns &&
	       (gain >= CLEAR_GAIN || review->outlook->now_ns - *since_ns >= SMALL_GAIN_LASTS_NS);
}

static int advise_placement(const struct review *review, const struct port_book *ports,
                            uint64_t *worthwhile_ns)
{
	struct action *advice = advice_add(review->advice, ACTION_PLACE);
	double fresh_share;
	uint32_t n_relieved = 0, n_portless = 0;

	if (!advice)
		return 0;

	int status = plan_placement(review, advice, &fresh_share);

	if (status || !is_worth_it(review, advice, worthwhile_ns)) {
		advice_drop_last(review->advice);
		return status;
	}
	for (struct pin *pin = advice->pins; pin < advice->pins + advice->n_pins && pin->enforced;
	     pin++) {
		n_relieved += pin->watched;
		n_portless += advice->by_source_port && !port_book_fill(ports, pin);
	}
	count_cables(review->outlook, &advice->forecast);
	snprintf(advice->summary, sizeof(advice->summary), "Give %u colliding flow%s %s",
	         n_relieved, n_relieved == 1 ? "" : "s",
	         advice->by_source_port ? "another source port" : "another path");
	advice_guard(advice, GUARD_STALE, fresh_share < FRESH_SHARE_MIN);
	guard_parties(review, advice);
	advice_guard(advice, GUARD_NO_PORT, n_portless);
	return 0;
}

int tuning_advise(const struct review *review, struct weighing *weighing,
                  const struct port_book *ports, uint64_t *worthwhile_ns)
{
	int status = advise_weights(review, weighing);

	return status ? status : advise_placement(review, ports, worthwhile_ns);
}
