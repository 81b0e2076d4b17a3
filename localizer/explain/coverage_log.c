#include "localizer/explain/coverage_log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WORD_LINKS 32

/* A word of the bitmap of unknown links. Those that are 0, nearly all, are left out. */
struct word {
	uint32_t place, bits;
};

struct span {
	uint64_t from_ns, until_ns;
	struct word *words;
	uint32_t n_words;
};

struct coverage_log {
	const struct topology *topology;
	struct word *scratch;
	size_t bytes;
	uint32_t first, count;
	struct span spans[COVERAGE_SPANS_MAX];
};

static uint32_t place_of(const struct coverage_log *log, uint32_t i)
{
	return (log->first + i) % COVERAGE_SPANS_MAX;
}

struct coverage_log *coverage_log_new(const struct topology *topology)
{
	struct coverage_log *log = calloc(1, sizeof(*log));

	if (!log)
		return NULL;
	log->topology = topology;
	log->scratch = calloc(topology->n_links / WORD_LINKS + 1, sizeof(*log->scratch));
	if (log->scratch)
		return log;
	free(log);
	return NULL;
}

static void forget_oldest(struct coverage_log *log)
{
	struct span *span = &log->spans[log->first];

	log->bytes -= span->n_words * sizeof(*span->words);
	free(span->words);
	log->first = place_of(log, 1);
	log->count--;
}

void coverage_log_free(struct coverage_log *log)
{
	if (!log)
		return;
	while (log->count)
		forget_oldest(log);
	free(log->scratch);
	free(log);
}

static uint32_t pack_unknown(struct coverage_log *log, const struct snapshot *snapshot)
{
	uint32_t count = 0;

	for (uint32_t link = 0; link < log->topology->n_links; link++) {
		if (!snapshot_is_blind(snapshot, log->topology, link))
			continue;
		if (count == 0 || log->scratch[count - 1].place != link / WORD_LINKS)
			log->scratch[count++] = (struct word){.place = link / WORD_LINKS};
		log->scratch[count - 1].bits |= 1u << link % WORD_LINKS;
	}
	return count;
}

int coverage_log_add(struct coverage_log *log, const struct snapshot *snapshot, uint64_t unix_ns)
{
	struct span *last = log->count ? &log->spans[place_of(log, log->count - 1)] : NULL;
	bool follows =
		last && unix_ns >= last->until_ns && unix_ns - last->until_ns <= COVERAGE_GAP_NS;
	struct span span = {.from_ns = follows ? last->until_ns : unix_ns,
	                    .until_ns = unix_ns,
	                    .n_words = pack_unknown(log, snapshot)};
	size_t bytes = span.n_words * sizeof(*span.words);

	if (follows && last->n_words == span.n_words &&
	    memcmp(last->words, log->scratch, bytes) == 0) {
		last->until_ns = unix_ns;
		return 0;
	}
	span.words = malloc(bytes + 1);
	if (!span.words)
		return -ENOMEM;
	memcpy(span.words, log->scratch, bytes);
	while (log->count == COVERAGE_SPANS_MAX ||
	       (log->count && log->bytes + bytes > COVERAGE_BYTES_MAX))
		forget_oldest(log);
	log->spans[place_of(log, log->count++)] = span;
	log->bytes += bytes;
	return 0;
}

uint64_t coverage_log_start_ns(const struct coverage_log *log)
{
	return log->count ? log->spans[log->first].from_ns : 0;
}

bool coverage_log_read(const struct coverage_log *log, uint64_t from_ns, uint64_t until_ns,
                       bool *unknown)
{
	uint64_t reached_ns = from_ns;

	for (uint32_t i = 0; i < log->count; i++) {
		const struct span *span = &log->spans[place_of(log, i)];

		if (span->until_ns < from_ns || span->from_ns > reached_ns)
			continue;
		for (const struct word *word = span->words; word < span->words + span->n_words;
		     word++)
			for (uint32_t bits = word->bits; bits; bits &= bits - 1)
				unknown[word->place * WORD_LINKS + __builtin_ctz(bits)] = true;
		reached_ns = MAX_OF(reached_ns, span->until_ns);
		if (reached_ns >= until_ns)
			return true;
	}
	return false;
}
