#include "common/port/stamps.h"

#include <math.h>

/* A slower reading was interrupted. */
#define READING_MAX_NS (20 * NS_PER_US)
#define RATE_BASELINE_NS NS_PER_S
/* Beyond this from the latest reading, drift adds up. */
#define REACH_NS (200 * NS_PER_MS)
/* A clock that is further from where it should be has been set. */
#define JUMP_NS (100 * NS_PER_US)

static double ns_since_latest(const struct stamps *stamps, uint64_t ticks)
{
	return (double)(int64_t)(ticks - stamps->latest.ticks) * stamps->ns_per_tick;
}

void stamps_note(struct stamps *stamps, uint64_t ticks, uint64_t before_ns, uint64_t after_ns)
{
	struct clock_reading reading = {ticks, before_ns + (after_ns - before_ns) / 2};

	if (after_ns - before_ns > READING_MAX_NS)
		return;

	double error_ns = ns_since_latest(stamps, ticks) - (double)(reading.ns - stamps->latest.ns);

	if (!stamps->base.ns || ticks <= stamps->latest.ticks ||
	    (stamps->ns_per_tick > 0 && fabs(error_ns) > JUMP_NS)) {
		*stamps = (struct stamps){.base = reading};
	} else if (reading.ns >= stamps->base.ns + RATE_BASELINE_NS) {
		stamps->ns_per_tick = (double)(reading.ns - stamps->base.ns) /
		                      (double)(ticks - stamps->base.ticks);
		stamps->base = reading;
	}
	stamps->latest = reading;
}

uint64_t stamps_arrival_ns(const struct stamps *stamps, uint64_t ticks, uint64_t now_ns)
{
	double since_ns = ns_since_latest(stamps, ticks);

	if (stamps->ns_per_tick == 0 || fabs(since_ns) > REACH_NS ||
	    elapsed_ns(now_ns, stamps->latest.ns) > REACH_NS)
		return now_ns;

	uint64_t arrival_ns = stamps->latest.ns + (int64_t)since_ns;

	return MIN_OF(arrival_ns, now_ns);
}
