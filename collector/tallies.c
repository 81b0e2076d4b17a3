#include "collector/tallies.h"

#include <errno.h>
#include <stdlib.h>

int tallies_init(struct tallies *tallies, const struct topology *topology)
{
	tallies->n_words = topology->n_segments / 64 + 1;
	tallies->counts = calloc(topology->n_segments, sizeof(*tallies->counts));
	tallies->touched = calloc(tallies->n_words, sizeof(*tallies->touched));
	return tallies->counts && tallies->touched ? 0 : -ENOMEM;
}

void tallies_fini(struct tallies *tallies)
{
	free(tallies->counts);
	free(tallies->touched);
}

void tallies_report(struct tallies *tallies, struct batch_writer *writer)
{
	for (uint32_t word = 0; word < tallies->n_words; word++) {
		for (uint64_t bits = tallies->touched[word]; bits; bits &= bits - 1) {
			uint32_t segment = word * 64 + __builtin_ctzll(bits);

			tallies->counts[segment].segment = segment;
			*(struct tally *)batch_append(writer, RECORD_TALLY) =
				tallies->counts[segment];
			tallies->counts[segment] = (struct tally){0};
		}
		tallies->touched[word] = 0;
	}
}
