#include "lab/sim/traffic.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "lab/sim/pauses.h"

#define STEP_NS (20 * NS_PER_MS) /* where a defect may change things */
#define LINE_RATE ((double)TRAFFIC_SPEED_BPS / (8 * TRAFFIC_PACKET_BYTES))
/* Other classes keep a paused link from looking idle. */
#define UNPAUSED_PACKETS 2000
/* The longest pause, renewed when half of it has passed. */
#define PAUSES_PER_S (2 * (double)TRAFFIC_SPEED_BPS / (65535 * 512))
#define FULL_QUEUE_BYTES 4e6
#define FULL_LOAD 0.98
#define FULL_MARKS 0.6
#define BURST_CHANCE 0.002

int traffic_init(struct traffic *traffic, const struct fabric *fabric, bool noisy, uint64_t now_ns)
{
	*traffic = (struct traffic){
		.fabric = fabric,
		.noisy = noisy,
		.random = {random_mix(~fabric->seed)},
		.links = calloc(fabric->topology->n_links + 1, sizeof(*traffic->links))};
	for (uint32_t i = 0; traffic->links && i < fabric->topology->n_links; i++)
		traffic->links[i].updated_ns = now_ns;
	return traffic->links ? 0 : -ENOMEM;
}

void traffic_fini(struct traffic *traffic)
{
	free(traffic->links);
}

/* Shares of the line rate, the time, the packets or the bits. */
struct conditions {
	double load, paused, marked, overflowing, refused, damaged, bit_errors;
	double queue_bytes;
	bool down;
};

static double log_between(struct random *random, double low, double high)
{
	return low * pow(high / low, random_unit(random));
}

static double sometimes(struct random *random, double chance, double low, double high)
{
	return random_unit(random) < chance ? log_between(random, low, high) : 0;
}

/* Each link has a character of its own, and now and then a burst. */
static struct conditions when_healthy(struct traffic *traffic, uint32_t link)
{
	struct random own = {random_mix(traffic->fabric->seed + link)}, *random = &traffic->random;
	struct conditions now = {.load = (0.05 + 0.6 * random_unit(&own)) *
	                                 (0.8 + 0.4 * random_unit(random))};

	if (!traffic->noisy)
		return now;
	now.marked = sometimes(&own, 0.3, 1e-4, 0.05);
	now.paused = sometimes(&own, 0.2, 1e-4, 0.03);
	now.bit_errors = log_between(&own, 1e-11, 3e-6);
	now.damaged = sometimes(&own, 0.05, 1e-10, 2e-8);
	now.overflowing = sometimes(&own, 0.05, 1e-8, 1e-6);
	now.queue_bytes = log_between(random, 4e3, 4e5);
	if (random_unit(random) < BURST_CHANCE) {
		now.marked = log_between(random, 0.05, 0.3);
		now.paused = log_between(random, 0.01, 0.2);
		now.queue_bytes = log_between(random, 4e5, FULL_QUEUE_BYTES);
	}
	return now;
}

static void fill_queue(struct conditions *now)
{
	now->load = FULL_LOAD;
	now->marked = FULL_MARKS;
	now->queue_bytes = FULL_QUEUE_BYTES;
}

static void suffer(struct conditions *now, const struct fabric *fabric, const struct defect *defect,
                   uint32_t link, uint64_t now_ns)
{
	double share = defect_share(defect, now_ns) * defect->flow_share;

	now->down |= defect->effect == EFFECT_DEAD;
	if (defect->busy || defect_pauses(defect))
		fill_queue(now);
	if (defect_pauses(defect))
		now->paused = fmax(now->paused, fabric->links[link].paused);
	if (defect->effect == EFFECT_CONGEST && link == pauses_first_link(fabric->topology, defect))
		now->overflowing += share;
	if (defect->effect == EFFECT_DECAY)
		now->bit_errors = fmax(now->bit_errors, defect_bit_errors(defect, now_ns));
	if (defect->counted == COUNTED_CRC)
		now->damaged += share;
	else if (defect->counted == COUNTED_DISCARDS)
		now->refused += share;
}

static struct traffic_state state_of(const struct conditions *now)
{
	double offered = now->load * (1 - now->paused) * LINE_RATE + UNPAUSED_PACKETS;
	double discarded = fmin(now->overflowing + now->refused, 1);
	double sent = offered * (1 - discarded), damaged = sent * fmin(now->damaged, 1);

	if (now->down)
		return (struct traffic_state){.down = true};
	return (struct traffic_state){
		.rates = {[TOTAL_SENT] = sent,
	                  [TOTAL_DISCARDS] = offered * discarded,
	                  [TOTAL_QUEUE_DROPS] = offered * fmin(now->overflowing, 1),
	                  [TOTAL_MARKS] = sent * now->marked,
	                  [TOTAL_PAUSES] = now->paused * PAUSES_PER_S,
	                  [TOTAL_PAUSED_US] = now->paused * 1e6,
	                  [TOTAL_RECEIVED] = sent - damaged,
	                  [TOTAL_CRC_ERRORS] = damaged,
	                  /* The link's idle time is coded too. */
	                  [TOTAL_UNCORRECTABLE] = LINE_RATE * fmin(now->damaged, 1),
	                  [TOTAL_CORRECTED] = now->bit_errors * TRAFFIC_SPEED_BPS},
		.queue_bytes = now->queue_bytes};
}

const struct traffic_link *traffic_read(struct traffic *traffic, uint32_t id, uint64_t now_ns)
{
	const struct fabric *fabric = traffic->fabric;
	struct traffic_link *link = &traffic->links[id];
	struct conditions healthy = when_healthy(traffic, id);
	uint32_t defects = fabric->links[id].defects;

	while (link->updated_ns < now_ns) {
		uint64_t step_ns = defects ? MIN_OF(now_ns - link->updated_ns, STEP_NS)
		                           : now_ns - link->updated_ns;
		struct conditions now = healthy;

		link->updated_ns += step_ns;
		for (uint32_t bits = defects; bits; bits &= bits - 1)
			if (defect_is_present(&fabric->defects[__builtin_ctz(bits)],
			                      link->updated_ns))
				suffer(&now, fabric, &fabric->defects[__builtin_ctz(bits)], id,
				       link->updated_ns);
		link->totals[TOTAL_TRANSITIONS] += now.down != link->latest.down;
		link->latest = state_of(&now);
		for (enum total total = 0; total < TOTALS; total++)
			link->totals[total] += link->latest.rates[total] * (double)step_ns * 1e-9;
	}
	return link;
}
