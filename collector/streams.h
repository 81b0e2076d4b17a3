/* Each switch's mirror stream: what arrived, and what should have. */
#pragma once

#include "common/model/batch.h"
#include "common/model/translation.h"

struct streams {
	struct stream_record *records; /* by switch; the counts are those not yet reported */
	uint32_t n_switches;
};

/* Returns 0 or -ENOMEM. */
int streams_init(struct streams *streams, const struct topology *topology);
void streams_fini(struct streams *streams);
void streams_inherit(struct streams *streams, const struct streams *elder,
                     const struct translation *translation);

/* A record may lie across two cache lines. */
PREFETCHER streams_prefetch(const struct streams *streams, uint32_t node)
{
	__builtin_prefetch(&streams->records[node].heard_ns, 1);
	__builtin_prefetch(&streams->records[node].serial, 1);
}

/* An answered probe crossed the path's switches, so copies were due; the first n_large large. */
static inline void streams_expect(struct streams *streams, const struct path *path,
                                  unsigned n_large, uint32_t seen)
{
	struct stream_record *records = streams->records;
	uint32_t n_switches = streams->n_switches;

	for (unsigned i = 0, n_hops = path->n_hops; i < n_hops; i++) {
		uint32_t node = path->hops[i].to;

		if (node >= n_switches)
			continue;
		records[node].due[i < n_large]++;
		records[node].missed[i < n_large] += !(seen >> i & 1);
	}
}

/* Adds the copies that were counted elsewhere, in a record for each switch. */
void streams_add_arrivals(struct streams *streams, const struct stream_record *arrivals);

bool streams_silent(const struct streams *streams, uint32_t node, uint64_t now_ns);

/* Writes a record for each stream with news. */
void streams_report(struct streams *streams, struct batch_writer *writer);
