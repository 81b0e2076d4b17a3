#include "localizer/jobs/silence.h"

#include <stdlib.h>

#define STEPS_POLLED 255
/* Records come a second after their packets, or later. */
#define QUIET_MIN_NS (3 * NS_PER_S)
#define QUIET_STEPS 3
/* Steps differ by about this part of their length. */
#define JITTER_PARTS 32

uint64_t silence_last_heard_ns(const struct heard *heard, const struct job *job)
{
	const struct heard_pair *pair;
	uint64_t last_ns = 0;

	for (uint32_t place = 0; (pair = heard_next_in(heard, job, &place));) {
		uint64_t heard_ns = heard_without_strays(pair).last_ns;

		if (pair->bursts >= 3 ||
		    (pair->bursts == 1 && pair->last_ns - pair->first_ns > NS_PER_S))
			last_ns = MAX_OF(last_ns, heard_ns);
	}
	return last_ns;
}

/* A pair rests longest once a step. Gives the time between its last two such rests, or 0. */
static uint64_t step_of(const struct heard_pair *pair)
{
	uint64_t longest_ns = heard_longest_gap_ns(pair), later_ns = 0;

	for (unsigned i = pair->n_spells; i-- > 1;) {
		uint64_t start_ns = pair->spells[i].start_ns;

		if (start_ns - pair->spells[i - 1].end_ns < longest_ns / 4 * 3)
			continue;
		if (later_ns)
			return later_ns - start_ns;
		later_ns = start_ns;
	}
	return 0;
}

static int by_value(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static bool is_timed(const struct heard_pair *pair)
{
	return !pair->sampled && pair->n_spells >= 3;
}

static uint64_t median_step_ns(const struct heard *heard, const struct job *job)
{
	const struct heard_pair *pair;
	uint64_t steps_ns[STEPS_POLLED];
	unsigned count = 0;

	for (uint32_t place = 0;
	     count < STEPS_POLLED && (pair = heard_next_in(heard, job, &place));)
		if (is_timed(pair) && (steps_ns[count] = step_of(pair)))
			count++;
	qsort(steps_ns, count, sizeof(*steps_ns), by_value);
	return count ? steps_ns[count / 2] : 0;
}

/* A step after what it did next the time before. */
static uint64_t due_ns(const struct heard_pair *pair, uint64_t step_ns)
{
	uint64_t then_ns = elapsed_ns(pair->last_ns + step_ns / JITTER_PARTS, step_ns);

	for (unsigned i = 0; i < pair->n_spells; i++)
		if (pair->spells[i].end_ns > then_ns)
			return MAX_OF(pair->spells[i].start_ns + step_ns, pair->last_ns);
	return pair->last_ns + step_ns;
}

/* A pair that went on retransmitting is known to have been cut off, and comes before any other. */
static bool comes_before(const struct silent_pair *a, const struct silent_pair *b)
{
	if (a->retrying != b->retrying)
		return a->retrying;
	return a->due_ns < b->due_ns;
}

static struct silent_pair describe(const struct heard_pair *heard, uint64_t step_ns)
{
	struct heard_pair regular = heard_without_strays(heard), *pair = &regular;
	bool stopped = pair->stopped_ns >= pair->last_ns;

	return (struct silent_pair){.from = pair->from,
	                            .to = pair->to,
	                            .retrying = stopped,
	                            .heard_ns = pair->last_ns,
	                            .due_ns = stopped ? pair->last_ns : due_ns(pair, step_ns),
	                            .stops_at = stopped ? pair->stopped_at : NONE};
}

/* A pair that had been silent for long while the job went on is not what stopped it. */
static bool took_part(const struct heard_pair *pair, uint64_t last_ns, uint64_t step_ns)
{
	return is_timed(pair) &&
	       pair->last_ns + (QUIET_STEPS + 1) * step_ns + QUIET_MIN_NS > last_ns;
}

bool silence_first(const struct heard *heard, const struct job *job, uint64_t now_ns,
                   struct silent_pair *first)
{
	uint64_t last_ns = silence_last_heard_ns(heard, job), step_ns = median_step_ns(heard, job);
	const struct heard_pair *pair;
	bool found = false;

	if (!step_ns || elapsed_ns(now_ns, last_ns) < MAX_OF(QUIET_STEPS * step_ns, QUIET_MIN_NS))
		return false;
	for (uint32_t place = 0; (pair = heard_next_in(heard, job, &place));) {
		struct silent_pair silent = describe(pair, step_ns);

		if (took_part(pair, last_ns, step_ns) && (!found || comes_before(&silent, first))) {
			*first = silent;
			found = true;
		}
	}
	for (uint32_t place = 0; found && (pair = heard_next_in(heard, job, &place));) {
		struct silent_pair silent = describe(pair, step_ns), limit = *first;

		limit.due_ns += step_ns / JITTER_PARTS;
		first->n_alike += took_part(pair, last_ns, step_ns) &&
		                  comes_before(&silent, &limit) &&
		                  (pair->from != first->from || pair->to != first->to);
	}
	return found;
}
