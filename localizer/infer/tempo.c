/*
 * The beginnings of spells are marked in bins of time, and one set's marks are looked up among the
 * other's. That needs no period, which warm-up, pauses and checkpoints would blur.
 */
#include "localizer/infer/tempo.h"

#include <math.h>
#include <string.h>

#define BINS 8192
#define LAG_NS (250 * NS_PER_MS)
#define BEATS_MIN 3
/* A scale tells something if a kindred set would hit this much more often than chance. */
#define CONTRAST_MIN 0.4
/* Of that excess, the share that the marks must reach. */
#define EXCESS_MIN 0.7
#define APART_NS (2 * NS_PER_S)

static const uint64_t scales_ns[] = {NS_PER_MS, 3 * NS_PER_MS, 10 * NS_PER_MS, 40 * NS_PER_MS};

struct span {
	uint64_t from_ns, to_ns;
};

struct marks {
	uint8_t counts[BINS + 2]; /* bins count from 1, so each has two neighbours */
	uint16_t beats[BINS];     /* the first bin of each run of marked ones */
	uint32_t n_beats;
	double chance;   /* the share of the time that is near a mark */
	double coverage; /* the share of its bursts that left a mark */
};

static struct span span_of(struct tempo tempo)
{
	struct span span = {UINT64_MAX, 0};

	for (uint32_t i = 0; i < tempo.n_pairs; i++) {
		span.from_ns = MIN_OF(span.from_ns, tempo.pairs[i]->first_ns);
		span.to_ns = MAX_OF(span.to_ns, tempo.pairs[i]->last_ns);
	}
	return span;
}

static unsigned marks_near(const struct marks *marks, uint32_t bin)
{
	return marks->counts[bin - 1] + marks->counts[bin] + marks->counts[bin + 1];
}

static void mark(struct marks *marks, struct tempo tempo, uint64_t from_ns, uint64_t bin_ns,
                 uint32_t n_bins)
{
	uint32_t n_near = 0, n_lone = 0;

	memset(marks->counts, 0, n_bins + 2);
	for (uint32_t i = 0; i < tempo.n_pairs; i++)
		for (unsigned j = 0; j < tempo.pairs[i]->n_spells; j++) {
			uint64_t bin = (tempo.pairs[i]->spells[j].start_ns - from_ns) / bin_ns;

			if (bin < n_bins && marks->counts[bin + 1] < UINT8_MAX)
				marks->counts[bin + 1]++;
		}
	marks->n_beats = 0;
	for (uint32_t bin = 1; bin <= n_bins; bin++) {
		unsigned near = marks_near(marks, bin);

		n_near += near > 0;
		n_lone += marks->counts[bin] && near == 1;
		if (marks->counts[bin] && !marks->counts[bin - 1])
			marks->beats[marks->n_beats++] = bin;
	}
	marks->chance = (double)n_near / n_bins;
	/* Bursts that were sampled just once tell how many were missed (Good and Turing). */
	marks->coverage = tempo.pairs[0]->sampled ? 1 - n_lone / (marks->n_beats + 1.0) : 1;
}

static double share_hit(const struct marks *few, const struct marks *many, int32_t lag,
                        uint32_t n_bins)
{
	uint32_t hits = 0;

	for (uint32_t i = 0; i < few->n_beats; i++) {
		int32_t bin = few->beats[i] + lag;

		hits += bin >= 1 && bin <= (int32_t)n_bins && marks_near(many, bin);
	}
	return (double)hits / few->n_beats;
}

/* Minus the logarithm of the odds that chance gives so many hits. */
static double surprise(double share, double chance, uint32_t n_beats)
{
	double missed = share < 1 ? (1 - share) * log((1 - share) / (1 - chance)) : 0;

	return n_beats * (share * log(share / chance) + missed);
}

static enum tempo_match compare_at(struct tempo a, struct tempo b, struct span span,
                                   uint64_t bin_ns, uint64_t lag_ns)
{
	uint32_t n_bins = MIN_OF((span.to_ns - span.from_ns) / bin_ns + 1, BINS);
	uint64_t from_ns = MAX_OF(span.from_ns, elapsed_ns(span.to_ns, (n_bins - 1) * bin_ns));
	struct marks both[2];

	mark(&both[0], a, from_ns, bin_ns, n_bins);
	mark(&both[1], b, from_ns, bin_ns, n_bins);

	bool first_has_few = both[0].chance < both[1].chance;
	const struct marks *few = &both[!first_has_few], *many = &both[first_has_few];
	double contrast = many->coverage - many->chance;
	int32_t lags = (int32_t)(lag_ns / bin_ns);

	if (few->n_beats < BEATS_MIN || contrast < CONTRAST_MIN)
		return TEMPO_UNKNOWN;
	for (int32_t lag = -lags; lag <= lags; lag++) {
		double share = share_hit(few, many, lag, n_bins);

		/* Any lag but none is one of many tries, and must be the more surprising. */
		if (share >= many->chance + EXCESS_MIN * contrast &&
		    surprise(share, many->chance, few->n_beats) > 5 + (lag ? log(2.0 * lags) : 0))
			return TEMPO_SAME;
	}
	return TEMPO_OTHER;
}

enum tempo_match tempo_compare(struct tempo a, struct tempo b, bool in_step)
{
	struct span of_a = span_of(a), of_b = span_of(b);
	uint64_t lag_ns = in_step ? 0 : LAG_NS;
	struct span span = {elapsed_ns(MAX_OF(of_a.from_ns, of_b.from_ns), lag_ns),
	                    MIN_OF(of_a.to_ns, of_b.to_ns) + lag_ns};
	enum tempo_match match = TEMPO_UNKNOWN;

	if (span.from_ns > span.to_ns)
		return span.from_ns - span.to_ns > APART_NS ? TEMPO_OTHER : TEMPO_UNKNOWN;
	for (unsigned i = 0; i < (in_step ? 1 : ARRAY_SIZE(scales_ns)); i++) {
		enum tempo_match here = compare_at(a, b, span, scales_ns[i], lag_ns);

		if (here == TEMPO_SAME)
			return here;
		match = MAX_OF(match, here);
	}
	return match;
}
