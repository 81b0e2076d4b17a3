/* Each switch's mirror stream: what arrived, and what should have. */
#pragma once

#include "common/model/batch.h"

struct streams {
	struct stream_record *records; /* by switch; the counts are those not yet reported */
	uint32_t n_switches;
};

/* Returns 0 or -ENOMEM. */
int streams_init(struct streams *streams, const struct topology *topology);
void streams_fini(struct streams *streams);

/* An answered probe crossed the switch, so a copy was due. */
static inline void streams_expect(struct streams *streams, uint32_t node, bool large, bool arrived)
{
	streams->records[node].due[large]++;
	streams->records[node].missed[large] += !arrived;
}

bool streams_silent(const struct streams *streams, uint32_t node, uint64_t now_ns);

/* Writes a record for each stream with news. */
void streams_report(struct streams *streams, struct batch_writer *writer);
