#include "collector/tallies.h"

#include <errno.h>

#include "common/base/pages.h"

int tallies_init(struct tallies *tallies, const struct topology *topology)
{
	tallies->n_words = topology->n_segments / 64 + 1;
	tallies->brief = pages_new(topology->n_segments, sizeof(*tallies->brief));
	tallies->details = pages_new(topology->n_segments, sizeof(*tallies->details));
	tallies->touched = pages_new(tallies->n_words, sizeof(*tallies->touched));
	return tallies->brief && tallies->details && tallies->touched ? 0 : -ENOMEM;
}

void tallies_fini(struct tallies *tallies)
{
	pages_free(tallies->brief);
	pages_free(tallies->details);
	pages_free(tallies->touched);
}

static void add_brief(struct tally *tally, uint32_t passed, uint32_t fresh)
{
	tally->passed += passed;
	tally->fresh = MIN_OF(tally->fresh + fresh, UINT16_MAX);
}

void tallies_spill(struct tallies *tallies, uint32_t segment)
{
	add_brief(tallies_details(tallies, segment), (UINT8_MAX + 1) / TALLY_ONE_PASS,
	          tallies->brief[segment].fresh);
	tallies->brief[segment].fresh = 0;
}

static void report_one(struct tallies *tallies, uint32_t segment, struct tally *tally)
{
	struct brief_tally brief = tallies->brief[segment];

	if (brief.passed & TALLY_HAS_DETAILS) {
		*tally = tallies->details[segment];
		tally->segment = segment;
		add_brief(tally, brief.passed / TALLY_ONE_PASS, brief.fresh);
		tallies->details[segment] = (struct tally){0};
	} else {
		*tally = (struct tally){.segment = segment,
		                        .passed = brief.passed / TALLY_ONE_PASS,
		                        .fresh = brief.fresh};
	}
	tallies->brief[segment] = (struct brief_tally){0};
}

void tallies_report(struct tallies *tallies, struct batch_writer *writer)
{
	for (uint32_t word = 0; word < tallies->n_words; word++) {
		for (uint64_t bits = tallies->touched[word]; bits; bits &= bits - 1)
			report_one(tallies, word * 64 + __builtin_ctzll(bits),
			           batch_append(writer, RECORD_TALLY));
		tallies->touched[word] = 0;
	}
}
