#include "localizer/store/store.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "localizer/locate/ledger.h"
#include "localizer/report/accused.h"
#include "localizer/report/fault_report.h"
#include "localizer/store/fault_log.h"
#include "localizer/store/job_table.h"

#define SAVE_RETRY_NS NS_PER_S
#define ADVICE_PER_TICK 4

struct tracked_fault {
	struct fault fault;
	json_t *published;      /* NULL before the first revision */
	int64_t unix_offset_ns; /* as it was at first, so that its times stay as published */
	bool advice_stale;      /* other faults have changed what a drain would leave */
};

/* What readers get. */
struct view {
	json_t *faults, *jobs;
	struct store_counts counts;
};

struct store {
	pthread_mutex_t change_lock; /* guards everything but the view */
	const struct reporter *reporter;
	struct job_table jobs;
	struct fault_log log;
	struct tracked_fault tracked[OPEN_FAULTS_MAX];
	size_t n_tracked;
	uint16_t *accused; /* by link: how many open faults suspect it */
	bool listing_stale;
	uint64_t save_failures, revisions_lost, retry_ns;
	struct log_limit save_warnings, drop_warnings;

	pthread_mutex_t view_lock;
	struct view view;
};

static int latest_first(const void *a, const void *b)
{
	json_int_t first = json_integer_value(json_object_get(*(json_t *const *)a, "id"));
	json_int_t second = json_integer_value(json_object_get(*(json_t *const *)b, "id"));

	return (first < second) - (first > second);
}

static json_t *list_faults(const struct fault_log *log)
{
	size_t n_open = json_array_size(log->open), count = n_open + json_array_size(log->closed);
	json_t **faults = calloc(count + 1, sizeof(*faults));

	if (!faults)
		return NULL;
	for (size_t i = 0; i < count; i++)
		faults[i] = i < n_open ? json_array_get(log->open, i)
		                       : json_array_get(log->closed, i - n_open);
	qsort(faults, count, sizeof(*faults), latest_first);

	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		list = report_append(list, json_incref(faults[i]));
	free(faults);
	return list;
}

static void update_view(struct store *store)
{
	struct view old = store->view, view = old;

	if (store->listing_stale) {
		view.faults = list_faults(&store->log);
		view.jobs = job_table_describe(&store->jobs);
	}
	view.counts = (struct store_counts){store->save_failures,
	                                    store->revisions_lost + store->log.outbox_dropped,
	                                    json_array_size(store->log.outbox)};
	if (view.counts.revisions_dropped != old.counts.revisions_dropped)
		log_limited(
			&store->drop_warnings,
			"a fault's revision was dropped; check the Kafka brokers and free memory");
	pthread_mutex_lock(&store->view_lock);
	store->view = view;
	pthread_mutex_unlock(&store->view_lock);
	if (store->listing_stale) {
		json_decref(old.faults);
		json_decref(old.jobs);
	}
	store->listing_stale = !view.faults || !view.jobs;
}

static void begin_change(struct store *store)
{
	pthread_mutex_lock(&store->change_lock);
}

static void end_change(struct store *store)
{
	update_view(store);
	pthread_mutex_unlock(&store->change_lock);
}

/* A disk that fails costs what a restart would remember, and no verdict. */
static void save(struct store *store, bool last)
{
	struct error error;

	if ((!last && clock_now_ns() < store->retry_ns) ||
	    fault_log_save(&store->log, last, &error) == 0)
		return;
	store->save_failures++;
	store->retry_ns = clock_now_ns() + SAVE_RETRY_NS;
	log_limited(&store->save_warnings, "%s", error.text);
}

static void free_store(struct store *store)
{
	for (size_t i = 0; i < store->n_tracked; i++)
		json_decref(store->tracked[i].published);
	json_decref(store->view.faults);
	json_decref(store->view.jobs);
	fault_log_fini(&store->log);
	job_table_fini(&store->jobs);
	free(store->accused);
	free(store);
}

struct store *store_open(const struct reporter *reporter, const char *state_dir, bool exports,
                         struct error *error)
{
	struct store *store = calloc(1, sizeof(*store));

	error_format(error, "out of memory");
	if (!store)
		return NULL;
	pthread_mutex_init(&store->change_lock, NULL);
	pthread_mutex_init(&store->view_lock, NULL);
	store->reporter = reporter;
	store->accused = calloc(reporter->topology->n_links + 1, sizeof(*store->accused));
	if (!store->accused || job_table_init(&store->jobs, reporter->topology, state_dir, error) ||
	    fault_log_init(&store->log, state_dir, exports, clock_to_unix_ns(clock_now_ns()),
	                   error)) {
		free_store(store);
		return NULL;
	}
	store->listing_stale = true;
	save(store, false);
	update_view(store);
	return store;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	save(store, true);
	free_store(store);
}

uint32_t store_next_fault_id(struct store *store)
{
	begin_change(store);

	uint32_t id = store->log.next_id;

	end_change(store);
	return id;
}

/* An outage's suspects are only a sample, so a drain's advice has not counted the rest as gone. */
static json_t *warn_of_outage(const struct store *store, const struct fault *fault, json_t *json)
{
	const char *advice = json_string_value(json_object_get(json, "next_step"));
	enum component_type type = fault->suspects.list[0].type;
	bool drainable = fault->open && type != COMPONENT_NIC && type != COMPONENT_HOST;

	for (size_t i = 0; advice && drainable && i < store->n_tracked; i++) {
		const struct fault *other = &store->tracked[i].fault;

		if (other != fault && other->open && other->extent.switches > other->suspects.count)
			return report_set(json, "next_step",
			                  json_sprintf("%s. This advice does not allow for all the "
			                               "switches of fault %u",
			                               advice, other->id));
	}
	return json;
}

/* `changed` is the one job to judge again, "" for none, or NULL for all. */
static json_t *render(struct store *store, const struct tracked_fault *tracked, const char *changed)
{
	const struct fault *fault = &tracked->fault;
	json_t *known = changed ? json_object_get(tracked->published, "jobs") : NULL;
	struct reporter reporter = *store->reporter;

	reporter.unix_offset_ns = tracked->unix_offset_ns;

	json_t *json = report_fault(&reporter, fault, store->accused);

	if (!fault_accuses(fault))
		return json;
	return report_set(warn_of_outage(store, fault, json), "jobs",
	                  job_table_impact(&store->jobs, &fault->suspects, known, changed));
}

static void announce(const struct fault *fault, const json_t *json)
{
	const char *event = fault->revision == 1 ? "opened" : "revised";

	log_info("fault %u %s: %s", fault->id, fault->open ? event : "closed",
	         json_string_value(json_object_get(json, "summary")));
}

/* Publishes a new revision, unless it would say nothing new. */
static void revise(struct store *store, struct tracked_fault *tracked, const char *changed)
{
	json_t *json = render(store, tracked, changed);

	tracked->advice_stale = !json;
	store->revisions_lost += !json;
	if (!json || json_equal(json, tracked->published)) {
		json_decref(json);
		return;
	}
	json_integer_set(json_object_get(json, "revision"), ++tracked->fault.revision);
	json_decref(tracked->published);
	tracked->published = json_incref(json);
	announce(&tracked->fault, json);
	fault_log_add(&store->log, json);
	store->listing_stale = true;
	if (tracked->fault.id >= store->log.reserved_id)
		save(store, false);
}

static void count_accused(struct store *store, const struct fault *fault, int step)
{
	bool between_switches =
		accused_count(store->reporter->topology, fault, step, store->accused);

	for (size_t i = 0; between_switches && i < store->n_tracked; i++)
		store->tracked[i].advice_stale = true;
}

static struct tracked_fault *track(struct store *store, uint32_t id)
{
	for (size_t i = 0; i < store->n_tracked; i++)
		if (store->tracked[i].fault.id == id)
			return &store->tracked[i];
	if (store->n_tracked == OPEN_FAULTS_MAX)
		return NULL;
	store->tracked[store->n_tracked] =
		(struct tracked_fault){.unix_offset_ns = (int64_t)clock_to_unix_ns(0)};
	return &store->tracked[store->n_tracked++];
}

static void put_fault(struct store *store, const struct fault *fault)
{
	struct tracked_fault *tracked = track(store, fault->id);

	if (!tracked) {
		store->revisions_lost++;
		return;
	}

	uint32_t revision = tracked->fault.revision;
	bool same_place = fault_accuses(&tracked->fault) &&
	                  suspects_equal(&tracked->fault.suspects, &fault->suspects);

	count_accused(store, &tracked->fault, -1);
	tracked->fault = *fault;
	tracked->fault.revision = revision;
	count_accused(store, fault, 1);
	revise(store, tracked, same_place ? "" : NULL);
	if (fault->open)
		return;
	json_decref(tracked->published);
	*tracked = store->tracked[--store->n_tracked];
}

void store_put_fault(struct store *store, const struct fault *fault)
{
	begin_change(store);
	put_fault(store, fault);
	end_change(store);
}

void store_reconcile(struct store *store, const struct fault *open, size_t count)
{
	begin_change(store);
	for (size_t i = store->n_tracked; i-- > 0;) {
		struct fault fault = store->tracked[i].fault;
		size_t at = 0;

		while (at < count && open[at].id != fault.id)
			at++;
		if (at < count)
			continue;
		fault.open = false;
		fault.closed_ns = clock_now_ns();
		put_fault(store, &fault);
	}
	for (size_t i = 0; i < count; i++)
		put_fault(store, &open[i]);
	end_change(store);
}

void store_tick(struct store *store)
{
	unsigned revised = 0;

	begin_change(store);
	for (size_t i = 0; i < store->n_tracked && revised < ADVICE_PER_TICK; i++) {
		if (store->tracked[i].advice_stale) {
			revise(store, &store->tracked[i], "");
			revised++;
		}
	}
	if (store->log.dirty)
		save(store, false);
	end_change(store);
}

static json_t *copy_from_view(struct store *store, json_t *const *list)
{
	pthread_mutex_lock(&store->view_lock);

	json_t *copy = json_copy(*list);

	pthread_mutex_unlock(&store->view_lock);
	return copy;
}

json_t *store_faults(struct store *store)
{
	return copy_from_view(store, &store->view.faults);
}

json_t *store_jobs(struct store *store)
{
	return copy_from_view(store, &store->view.jobs);
}

struct store_counts store_counts(struct store *store)
{
	pthread_mutex_lock(&store->view_lock);

	struct store_counts counts = store->view.counts;

	pthread_mutex_unlock(&store->view_lock);
	return counts;
}

static void job_changed(struct store *store, const char *name)
{
	for (size_t i = 0; i < store->n_tracked; i++)
		revise(store, &store->tracked[i], name);
	store->listing_stale = true;
}

int store_put_job(struct store *store, json_t *document, json_t **description, struct error *error)
{
	begin_change(store);

	int status = job_table_put(&store->jobs, document, description, error);

	if (status >= 0)
		job_changed(store,
		            json_string_value(json_object_get(json_incref(*description), "name")));
	end_change(store);
	return status;
}

int store_remove_job(struct store *store, const char *name, struct error *error)
{
	begin_change(store);

	int status = job_table_remove(&store->jobs, name, error);

	if (status == 0)
		job_changed(store, name);
	end_change(store);
	return status;
}

json_t *store_outbox(struct store *store, size_t limit)
{
	json_t *list = json_array();

	begin_change(store);
	/* A consumer must never hold a fault that a restart would not know to close. */
	if (store->log.dirty)
		save(store, false);
	for (size_t i = 0; i < MIN_OF(json_array_size(store->log.outbox), limit); i++)
		list = report_append(list, json_incref(json_array_get(store->log.outbox, i)));
	end_change(store);
	return list;
}

void store_exported(struct store *store, const json_t *revisions)
{
	begin_change(store);
	fault_log_exported(&store->log, revisions);
	end_change(store);
}
