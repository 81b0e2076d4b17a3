#include "collector/timing.h"

#include <errno.h>
#include <stdlib.h>

#define QUANTILE_STEP 256
/* Clocks drift apart by up to 100 us in this time. */
#define OFFSET_LIFETIME_NS NS_PER_S
#define OFFSET_SAMPLE_EVERY 4

int timing_init(struct timing *timing, const struct topology *topology, const struct plane *plane)
{
	*timing =
		(struct timing){.topology = topology,
	                        .threshold_ns = plane->latency_ns,
	                        .offsets = calloc(topology->n_switches, sizeof(*timing->offsets))};
	return timing->offsets ? 0 : -ENOMEM;
}

void timing_fini(struct timing *timing)
{
	free(timing->offsets);
}

/* One step up against three down settles where a quarter of the values lie below. */
static void follow_quartile(uint32_t *usual_ns, uint32_t round_trip_ns)
{
	uint32_t step = *usual_ns / QUANTILE_STEP + 1;

	if (*usual_ns == 0 || round_trip_ns < *usual_ns / 8)
		*usual_ns = round_trip_ns;
	else if (round_trip_ns > *usual_ns)
		*usual_ns += step;
	else
		*usual_ns -= MIN_OF(3 * step, *usual_ns - 1);
}

static uint32_t own_ns(const struct outcome *outcome)
{
	return (uint64_t)outcome->round_trip_ns * outcome->own_share / UINT8_MAX;
}

static void measure_offsets(struct timing *timing, const struct outcome *outcome,
                            const struct joined *joined)
{
	for (uint32_t bits = joined->stamped; bits; bits &= bits - 1) {
		unsigned i = __builtin_ctz(bits);

		timing->offsets[sighting_switch(timing->topology, joined->unsorted[i])] =
			(struct clock_offset){joined->clocks[i] - (uint32_t)outcome->sent_ns,
		                              outcome->sent_ns};
	}
}

uint32_t timing_judge(struct timing *timing, const struct outcome *outcome,
                      const struct joined *joined)
{
	uint32_t *usual_ns = &timing->usual_ns[outcome->key.nic == NONE];

	/* Hold-ups would raise it until real delays hid below. */
	if (own_ns(outcome) <= PROBER_GAP_MAX_NS || *usual_ns == 0)
		follow_quartile(usual_ns, outcome->round_trip_ns);

	uint32_t delay_ns = elapsed_ns(outcome->round_trip_ns, *usual_ns);

	if (joined->stamped && outcome->id % OFFSET_SAMPLE_EVERY == 0 &&
	    delay_ns < timing->threshold_ns / 4)
		measure_offsets(timing, outcome, joined);
	return delay_ns > (uint64_t)*usual_ns + timing->threshold_ns ? delay_ns : 0;
}

bool timing_may_be_own(const struct timing *timing, const struct outcome *outcome,
                       uint32_t delay_ns)
{
	return outcome->own_share > UINT8_MAX / 2 ||
	       delay_ns <= (uint64_t)own_ns(outcome) + timing->threshold_ns;
}

static uint32_t hop_bit(const struct remembered *flow, uint32_t sighting)
{
	for (uint32_t i = 0; i < flow->sightings.count; i++)
		if (flow->sightings.list[i] == sighting)
			return 1U << flow->resolved.hop_of[i];
	return 0;
}

void timing_place(const struct timing *timing, const struct joined *joined,
                  const struct remembered *flow, struct path_record *record)
{
	uint64_t sent_ns = record->probe.sent_ns;

	record->seen = record->late = 0;
	for (uint32_t bits = joined->stamped; bits; bits &= bits - 1) {
		unsigned i = __builtin_ctz(bits);
		const struct clock_offset *known =
			&timing->offsets[sighting_switch(timing->topology, joined->unsorted[i])];
		int64_t behind_ns =
			(int32_t)(joined->clocks[i] - (uint32_t)sent_ns - known->offset_ns);

		if (elapsed_ns(sent_ns, known->measured_ns) > OFFSET_LIFETIME_NS)
			continue;
		/* A reading that fits neither side of the delay comes from a clock that jumped. */
		if (llabs(behind_ns) < record->delay_ns / 3)
			record->seen |= hop_bit(flow, joined->unsorted[i]);
		else if (llabs(behind_ns - record->delay_ns) < record->delay_ns / 3)
			record->late |= hop_bit(flow, joined->unsorted[i]);
	}
	if (record->late)
		record->seen &= (1U << __builtin_ctz(record->late)) - 1;
}
