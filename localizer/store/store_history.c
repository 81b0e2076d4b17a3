/* Questions about faults and links, most of which wait for no change, and the samples behind the
 * latter. */
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/store/fault_feed.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/fault_search.h"
#include "localizer/store/store_parts.h"

json_t *store_open_faults(struct store *store)
{
	json_t *entries = fault_log_live(&store->log), *list = entries ? json_array() : NULL,
	       *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_t *fault = json_object_get(entry, "fault");

		if (!fault_is_closed(fault))
			list = report_append(list, json_incref(fault));
	}
	json_decref(entries);
	return list;
}

json_t *store_faults_between(struct store *store, uint64_t from_ns, uint64_t until_ns)
{
	struct fault_query query = {.states = FAULTS_ALL,
	                            .since_ns = from_ns,
	                            .until_ns = until_ns,
	                            .limit = FAULTS_RECALLED_MAX};
	struct fault_page page;
	struct error error;
	char *text = NULL;
	size_t bytes = 0;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		return NULL;

	int status = store_search(store, &query, out, &page, &error);
	json_t *list = fclose(out) || status ? NULL : json_loadb(text, bytes, 0, NULL);

	free(text);
	return list;
}

int store_search(struct store *store, const struct fault_query *query, FILE *out,
                 struct fault_page *page, struct error *error)
{
	return fault_search(&store->log, query, out, page, error);
}

bool store_matches(struct store *store, const struct fault_query *query, json_t *fault)
{
	return fault_search_matches(&store->log, query, fault);
}

int store_find_fault(struct store *store, uint32_t id, json_t **fault, struct error *error)
{
	return fault_log_find(&store->log, READER_ANY, id, fault, error);
}

uint64_t store_last_event(struct store *store)
{
	return fault_feed_last(&store->log);
}

int store_events(struct store *store, uint64_t after, size_t limit, json_t **answer,
                 struct error *error)
{
	return fault_feed_events(&store->log, READER_ANY, after, limit, answer, error);
}

int store_events_first(struct store *store, uint64_t after, size_t limit, json_t **answer,
                       struct error *error)
{
	pthread_mutex_lock(&store->change_lock);

	int status = fault_feed_events(&store->log, READER_WRITER, after, limit, answer, error);

	pthread_mutex_unlock(&store->change_lock);
	return status;
}

uint64_t store_forgotten_ns(struct store *store)
{
	struct history_health health;

	store_health(store, &health);
	return health.forgotten_ns;
}

void store_note_links(struct store *store, const struct snapshot *snapshot)
{
	store_begin_change(store);
	link_log_add(&store->links, snapshot, clock_to_unix_ns(clock_now_ns()));
	store_end_change(store);
}

int store_link_history(struct store *store, const struct link_query *query, json_t **spells,
                       struct error *error)
{
	return link_log_list(&store->links, query, store_forgotten_ns(store), spells, error);
}

bool store_coverage(struct store *store, uint64_t from_ns, uint64_t until_ns, bool *unknown)
{
	return from_ns > store_forgotten_ns(store) &&
	       link_log_read_blind(&store->links, from_ns, until_ns, unknown);
}

uint64_t store_coverage_start_ns(struct store *store)
{
	return link_log_start_ns(&store->links);
}
