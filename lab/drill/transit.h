/* The way of flow records to the simulated localizer, which may be slow or lose some. */
#pragma once

#include "common/base/random.h"
#include "common/flows/record.h"

struct transit_faults {
	uint64_t delay_ns;
	bool restamped;      /* the delay is before the collector, so the records look new */
	double records_lost; /* at random */
	double flows_unseen; /* all their records */
};

/* It starts zeroed, but for the first two. */
struct transit {
	struct transit_faults faults;
	struct random random;
	struct waiting_record *first, *last;
};

/* Returns 0 or -ENOMEM. */
int transit_put(struct transit *transit, const struct flow_record *record, uint64_t now_ns);
/* False if none is due. */
bool transit_take(struct transit *transit, uint64_t now_ns, struct flow_record *record);
void transit_fini(struct transit *transit);
