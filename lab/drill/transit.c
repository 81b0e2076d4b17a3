#include "lab/drill/transit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/flows/feed.h"

struct waiting_record {
	struct waiting_record *next;
	uint64_t due_ns;
	size_t front, back;
	uint8_t bytes[]; /* the record up to its last hop, then its bursts */
};

int transit_put(struct transit *transit, const struct flow_record *record, uint64_t now_ns)
{
	size_t front = flow_record_bytes(record->n_hops),
	       back = record->n_bursts * sizeof(*record->bursts);

	if (random_unit(&transit->random) < transit->faults.records_lost ||
	    random_unit(&(struct random){record->key.selector}) < transit->faults.flows_unseen)
		return 0;

	struct waiting_record *waiting = malloc(sizeof(*waiting) + front + back);

	if (!waiting)
		return -ENOMEM;
	*waiting = (struct waiting_record){NULL, now_ns + transit->faults.delay_ns, front, back};
	memcpy(waiting->bytes, record, front);
	memcpy(waiting->bytes + front, record->bursts, back);
	*(transit->first ? &transit->last->next : &transit->first) = waiting;
	transit->last = waiting;
	return 0;
}

static void restamp(struct flow_record *record, uint64_t by_ns)
{
	record->first_ns += by_ns;
	record->last_ns += by_ns;
	record->made_ns += by_ns;
	for (unsigned i = 0; i < record->n_bursts; i++) {
		record->bursts[i].start_ns += by_ns;
		record->bursts[i].end_ns += by_ns;
	}
}

bool transit_take(struct transit *transit, uint64_t now_ns, struct flow_record *record)
{
	struct waiting_record *waiting = transit->first;

	if (!waiting || waiting->due_ns > now_ns)
		return false;
	memcpy(record, waiting->bytes, waiting->front);
	memcpy(record->bursts, waiting->bytes + waiting->front, waiting->back);
	if (transit->faults.restamped)
		restamp(record, transit->faults.delay_ns);
	transit->first = waiting->next;
	free(waiting);
	return true;
}

void transit_fini(struct transit *transit)
{
	struct flow_record record;

	while (transit_take(transit, UINT64_MAX, &record))
		continue;
}
