#include "localizer/iterations/cadence.h"

#include <math.h>
#include <stdlib.h>

#include "localizer/iterations/rhythm.h"

#define TRAIN_MAX 1024 /* the latest bursts of a flow that are looked at */
#define FEWEST_RUNS 3
#define EDGE_PERIODS 2.3 /* a run at either end is not known to be whole */
#define SHORTEST_WATCH_NS NS_PER_S
#define OUTINGS_APART_NS (100 * NS_PER_MS)
#define LEVEL_RATIO 1.8 /* between the silences inside a run and those around it */
#define ALIKE_BYTES 0.05
#define ALIKE_RUNS 0.7
/* A forward pass takes more of a step than this, and a healthy job's pauses take less of it. */
#define STRUCTURAL_SHARE 0.22
#define SAME_PERIOD 1.4

/* Bursts of one flow, in order. */
struct train {
	const struct transfer *first, *end;
};

void memoir_note_outing(struct memoir *memoir, uint64_t at_ns)
{
	for (unsigned i = 0; i < CADENCE_OUTINGS; i++)
		if (MAX_OF(at_ns, memoir->outings_ns[i]) - MIN_OF(at_ns, memoir->outings_ns[i]) <
		    OUTINGS_APART_NS)
			return;
	memoir->outings_ns[++memoir->latest_outing % CADENCE_OUTINGS] = at_ns;
}

static int by_flow_and_time(const void *a, const void *b)
{
	const struct transfer *left = a, *right = b;

	if (left->flow != right->flow)
		return left->flow < right->flow ? -1 : 1;
	return (left->end_ns > right->end_ns) - (left->end_ns < right->end_ns);
}

void memoir_sort(struct memoir *memoir)
{
	if (memoir->bursts.count)
		qsort(memoir->bursts.items, memoir->bursts.count, sizeof(struct transfer),
		      by_flow_and_time);
}

/* Start with a zeroed train. Returns false after the last. */
static bool next_train(const struct memoir *memoir, struct train *train)
{
	const struct transfers *bursts = &memoir->bursts;
	size_t at = train->end ? (size_t)(train->end - bursts->items) : 0;

	if (at == bursts->count)
		return false;
	train->first = &bursts->items[at];
	while (at < bursts->count && bursts->items[at].flow == train->first->flow)
		at++;
	train->end = bursts->items + at;
	return true;
}

static uint64_t silence_after(const struct transfer *burst)
{
	return elapsed_ns(burst[1].start_ns, burst->end_ns);
}

static bool outing_follows(const struct memoir *memoir, const struct transfer *burst)
{
	for (unsigned i = 0; i < CADENCE_OUTINGS; i++)
		if (memoir->outings_ns[i] > burst->end_ns &&
		    memoir->outings_ns[i] < burst[1].start_ns)
			return true;
	return false;
}

/* A train's cadence if it is parted at silences of this length; none if its runs are not alike. */
static struct cadence part(struct train train, uint64_t silence_ns, double *duty)
{
	double bytes[TRAIN_MAX], periods[TRAIN_MAX], lengths[TRAIN_MAX], sum = 0;
	const struct transfer *before = NULL; /* ends the run before */
	size_t count = 0, alike = 0;

	for (const struct transfer *burst = train.first; burst + 1 < train.end; burst++) {
		sum += burst->bytes;
		if (silence_after(burst) < silence_ns)
			continue;
		if (before) {
			bytes[count] = sum;
			lengths[count] = (double)elapsed_ns(burst->end_ns, before[1].start_ns);
			periods[count++] = (double)(burst->end_ns - before->end_ns);
		}
		before = burst;
		sum = 0;
	}

	double typical = rhythm_median(bytes, count), period_ns = rhythm_median(periods, count);

	for (size_t i = 0; i < count; i++)
		alike += fabs(bytes[i] - typical) <= ALIKE_BYTES * typical;
	if (count < FEWEST_RUNS || (double)alike < ALIKE_RUNS * (double)count)
		return (struct cadence){0};
	*duty = rhythm_median(lengths, count) / period_ns;
	return (struct cadence){(uint64_t)period_ns, silence_ns, typical, before->message_bytes};
}

/*
 * Buckets or micro-batches recur like steps, and steps between pauses like buckets. So a coarser
 * level of silences is taken only if it accounts for much of the time, checkpoints apart.
 */
static struct cadence cadence_of(const struct memoir *memoir, struct train train, double *duty)
{
	double silences[TRAIN_MAX], span_ns = 0;
	size_t count = 0;
	struct cadence found = {0};

	for (const struct transfer *burst = train.first; burst + 1 < train.end; burst++) {
		if (outing_follows(memoir, burst))
			continue;
		span_ns += (double)(burst[1].end_ns - burst->end_ns);
		if (silence_after(burst))
			silences[count++] = (double)silence_after(burst);
	}
	rhythm_sort(silences, count);
	for (size_t i = 0; i < count; i++) {
		double below_ns = i ? silences[i - 1] : silences[0] / 9, extra_ns = 0;

		if (silences[i] < LEVEL_RATIO * below_ns)
			continue;
		for (size_t longer = i; longer < count; longer++)
			extra_ns += silences[longer] - below_ns;
		if (found.period_ns && extra_ns < STRUCTURAL_SHARE * span_ns)
			break;
		found = part(train, (uint64_t)sqrt(below_ns * silences[i]) + 1, duty);
	}
	return found;
}

static uint64_t longest_silence(const struct memoir *memoir, struct train train)
{
	uint64_t longest_ns = 0;

	for (const struct transfer *burst = train.first; burst + 1 < train.end; burst++)
		if (!outing_follows(memoir, burst))
			longest_ns = MAX_OF(longest_ns, silence_after(burst));
	return longest_ns;
}

/* Every flow sends in each step, so the longest period is the step's. */
struct cadence cadence_learn(const struct memoir *memoir, uint64_t settled_ns)
{
	struct cadence best = {0};
	double best_duty = 1;
	uint64_t silence_ns = 0, first_ns = settled_ns;

	for (struct train all = {0}; next_train(memoir, &all);) {
		struct train train = all;
		double duty = 1;

		while (train.end > train.first && train.end[-1].end_ns > settled_ns)
			train.end--;
		silence_ns = MAX_OF(silence_ns, longest_silence(memoir, all));
		first_ns = MIN_OF(first_ns, all.first->start_ns);
		if (train.end - train.first > TRAIN_MAX)
			train.first = train.end - TRAIN_MAX;
		if (train.end == train.first ||
		    elapsed_ns(train.end[-1].end_ns, train.first->start_ns) < SHORTEST_WATCH_NS)
			continue;

		struct cadence found = cadence_of(memoir, train, &duty);
		double ratio = (double)found.period_ns / fmax((double)best.period_ns, 1);

		/* Among equals, a reduction is the most compact. */
		if (settled_ns - train.end[-1].end_ns <= 2 * found.period_ns &&
		    (ratio > SAME_PERIOD || (ratio > 1 / SAME_PERIOD && duty < best_duty))) {
			best = found;
			best_duty = duty;
		}
	}
	/* Every flow must have had the time to show its period, also one that may have a longer. */
	double longest_ns = (double)MAX_OF(best.period_ns, silence_ns);
	double wait_ns =
		fmax(FEWEST_RUNS * longest_ns, SHORTEST_WATCH_NS) + EDGE_PERIODS * longest_ns;

	return (double)(settled_ns - first_ns) < wait_ns ? (struct cadence){0} : best;
}

static bool first_lull(const struct cadence *cadence, struct train train, uint64_t after_ns,
                       uint64_t settled_ns, struct lull *lull)
{
	for (const struct transfer *burst = train.first; burst < train.end; burst++) {
		bool is_last = burst + 1 == train.end || burst[1].start_ns > settled_ns;

		if (burst->end_ns <= after_ns || !transfer_closes(burst, cadence->message_bytes))
			continue;
		*lull = (struct lull){burst->end_ns, is_last ? settled_ns : burst[1].start_ns};
		if (is_last)
			return elapsed_ns(settled_ns, burst->end_ns) > 2 * cadence->period_ns;
		if (silence_after(burst) >= cadence->silence_ns)
			return true;
	}
	return false;
}

/* The earliest of any flow that is like the one learnt from, so that lost copies hide no step. */
bool cadence_next_lull(const struct cadence *cadence, const struct memoir *memoir,
                       uint64_t after_ns, uint64_t settled_ns, struct lull *lull)
{
	struct lull found;

	lull->from_ns = UINT64_MAX;
	for (struct train train = {0}; next_train(memoir, &train);)
		if (transfer_sizes_match(train.end[-1].message_bytes, cadence->message_bytes) &&
		    first_lull(cadence, train, after_ns, settled_ns, &found) &&
		    found.from_ns < lull->from_ns)
			*lull = found;
	return lull->from_ns != UINT64_MAX;
}
