#include "localizer/store/live_flows.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/flows/places.h"
#include "common/telemetry/cache.h"
#include "localizer/store/packing.h"

#define SLICE_FLOWS 4096

_Static_assert(sizeof(struct flow_total) <= PACKING_BYTES_MAX, "a total must fit");

struct entry {
	struct flow_id key;
	uint64_t made_ns;
	uint32_t place;
};

struct live_flows {
	const struct topology *topology;
	uint32_t max_flows;
	uint64_t idle_ns;
	pthread_mutex_t listing; /* one list is sorted at a time, which bounds their memory */

	pthread_rwlock_t lock;
	struct cache *entries;
	/* A flow keeps its place, so that a list made in slices meets it once. */
	struct packed **totals;
	uint32_t *vacant;
	uint32_t n_places, n_vacant;
	struct ingest_view view;
};

struct ranked {
	uint64_t rank;
	uint32_t place;
};

struct live_flows *live_flows_new(const struct topology *topology, uint32_t max_flows,
                                  uint64_t idle_ns)
{
	struct live_flows *flows = malloc(sizeof(*flows));

	if (!flows)
		return NULL;
	*flows = (struct live_flows){
		.topology = topology,
		.max_flows = max_flows,
		.idle_ns = idle_ns,
		.listing = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.entries = cache_new(max_flows, sizeof(struct flow_id), sizeof(struct entry)),
		.totals = calloc(max_flows, sizeof(struct packed *)),
		.vacant = calloc(max_flows, sizeof(*flows->vacant))};
	if (flows->entries && flows->totals && flows->vacant)
		return flows;
	live_flows_free(flows);
	return NULL;
}

void live_flows_free(struct live_flows *flows)
{
	if (!flows)
		return;
	for (uint32_t place = 0; place < flows->n_places; place++)
		free(flows->totals[place]);
	free((void *)flows->totals);
	free(flows->vacant);
	cache_free(flows->entries);
	free(flows);
}

void live_flows_set_topology(struct live_flows *flows, const struct topology *topology)
{
	flows->topology = topology;
	flows->view.n_unknown = 0;
}

static void forget(struct live_flows *flows, struct entry *entry)
{
	free(flows->totals[entry->place]);
	flows->totals[entry->place] = NULL;
	flows->vacant[flows->n_vacant++] = entry->place;
	flows->view.flows--;
	cache_remove(flows->entries, entry);
}

static struct entry *renew_entry(struct live_flows *flows, const struct flow_id *key)
{
	bool is_new = !cache_find(flows->entries, key);

	if (is_new && flows->view.flows == flows->max_flows) {
		forget(flows, cache_oldest(flows->entries));
		flows->view.evicted++;
	}

	struct entry *entry = cache_put(flows->entries, key, &flows->view.evicted);

	if (is_new) {
		entry->place =
			flows->n_vacant ? flows->vacant[--flows->n_vacant] : flows->n_places++;
		flows->view.flows++;
	}
	return entry;
}

static void note_unknown(struct ingest_view *view, const struct ip_address *address,
                         uint64_t now_ns)
{
	struct unknown_exporter *at = view->unknown, *end = at + view->n_unknown, *oldest = at;

	for (; at < end && memcmp(&at->address, address, sizeof(*address)) != 0; at++)
		if (at->heard_ns < oldest->heard_ns)
			oldest = at;
	if (at == end) {
		at = view->n_unknown < UNKNOWN_EXPORTERS_MAX ? &view->unknown[view->n_unknown++]
		                                             : oldest;
		*at = (struct unknown_exporter){.address = *address};
	}
	at->records++;
	at->heard_ns = now_ns;
}

void live_flows_add(struct live_flows *flows, const struct flow_record *record)
{
	struct flow_total total;

	pthread_rwlock_wrlock(&flows->lock);

	struct entry *entry = renew_entry(flows, &record->key);
	struct packed **packed = &flows->totals[entry->place];

	if (*packed)
		packing_load(*packed, &total);
	else
		total.sum.made_ns = 0;
	flow_total_add(&total, record, flows->idle_ns);
	entry->made_ns = record->made_ns;
	flows->view.records++;
	if (packing_store(packed, &total, flow_total_bytes(&total))) {
		forget(flows, entry);
		flows->view.evicted++;
	}
	for (uint32_t i = 0; i < record->n_hops; i++)
		if (flow_find_switch(flows->topology, &record->hops[i].exporter) == NONE)
			note_unknown(&flows->view, &record->hops[i].exporter, record->made_ns);
	pthread_rwlock_unlock(&flows->lock);
}

void live_flows_note_refused(struct live_flows *flows)
{
	pthread_rwlock_wrlock(&flows->lock);
	flows->view.records_refused++;
	pthread_rwlock_unlock(&flows->lock);
}

void live_flows_note_report(struct live_flows *flows, const struct ingest_report *report,
                            uint64_t now_ns)
{
	pthread_rwlock_wrlock(&flows->lock);
	flows->view.report = *report;
	flows->view.heard_ns = now_ns;
	pthread_rwlock_unlock(&flows->lock);
}

void live_flows_expire(struct live_flows *flows, uint64_t now_ns)
{
	struct ingest_view *view = &flows->view;

	pthread_rwlock_wrlock(&flows->lock);
	for (unsigned i = 0; i < SLICE_FLOWS; i++) {
		struct entry *oldest = cache_oldest(flows->entries);

		if (!oldest || elapsed_ns(now_ns, oldest->made_ns) < flows->idle_ns)
			break;
		forget(flows, oldest);
	}
	for (uint32_t i = view->n_unknown; i--;)
		if (elapsed_ns(now_ns, view->unknown[i].heard_ns) >= flows->idle_ns)
			view->unknown[i] = view->unknown[--view->n_unknown];
	pthread_rwlock_unlock(&flows->lock);
}

/* With the lock held. */
static bool load_match(const struct live_flows *flows, uint32_t place,
                       const struct flow_query *query, struct flow_total *total)
{
	if (!flows->totals[place])
		return false;
	packing_load(flows->totals[place], total);
	return flow_query_matches(query, flows->topology, &total->sum);
}

static int by_falling_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? 1 : -1;
	return a->place < b->place ? -1 : 1;
}

/* NULL when out of memory. */
static struct ranked *rank_matches(struct live_flows *flows, const struct flow_query *query,
                                   uint64_t now_ns, size_t *count)
{
	struct flow_total total;

	pthread_rwlock_rdlock(&flows->lock);

	uint32_t n_places = flows->n_places;

	pthread_rwlock_unlock(&flows->lock);

	struct ranked *ranks = calloc(n_places + 1, sizeof(*ranks));

	for (uint32_t place = 0; ranks && place < n_places;) {
		pthread_rwlock_rdlock(&flows->lock);
		for (uint32_t end = MIN_OF(place + SLICE_FLOWS, n_places); place < end; place++)
			if (load_match(flows, place, query, &total))
				ranks[(*count)++] = (struct ranked){
					flow_query_rank(query, &total, now_ns), place};
		pthread_rwlock_unlock(&flows->lock);
	}
	if (ranks)
		qsort(ranks, *count, sizeof(*ranks), by_falling_rank);
	return ranks;
}

json_t *live_flows_list(struct live_flows *flows, const struct reporter *reporter,
                        const struct flow_query *query, uint64_t now_ns, size_t *total)
{
	struct flow_total flow;

	*total = 0;
	pthread_mutex_lock(&flows->listing);

	struct ranked *ranks = rank_matches(flows, query, now_ns, total);
	json_t *list = ranks ? json_array() : NULL;

	for (size_t i = query->offset; list && i < *total && i - query->offset < query->limit;
	     i++) {
		pthread_rwlock_rdlock(&flows->lock);

		/* It may have gone since it was ranked. */
		bool present = load_match(flows, ranks[i].place, query, &flow);

		pthread_rwlock_unlock(&flows->lock);
		if (present)
			list = report_append(list, report_flow_total(reporter, &flow, now_ns));
	}
	free(ranks);
	pthread_mutex_unlock(&flows->listing);
	return list;
}

void live_flows_view(struct live_flows *flows, uint64_t now_ns, struct ingest_view *view)
{
	pthread_rwlock_rdlock(&flows->lock);
	*view = flows->view;
	pthread_rwlock_unlock(&flows->lock);
	view->taken_ns = now_ns;
}
