/* Opens and closes the store, takes its changes in turn, and does its chores. */
#include <errno.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/store/fault_feed.h"
#include "localizer/store/legacy.h"
#include "localizer/store/schema.h"
#include "localizer/store/store_parts.h"

#define ADVICE_PER_TICK 4
#define CHARGE_EVERY_NS NS_PER_S
#define PRUNE_EVERY_NS NS_PER_S
/* Work that can wait rests this many times as long as it took, so that new faults need not. */
#define REST_PER_WORK 10

static void read_health(const struct store *store, struct history_health *health)
{
	const struct database *database = &store->database;

	if (!database->failing_since_ns)
		health->failing_since_ns = 0;
	else if (!health->failing_since_ns)
		health->failing_since_ns = clock_to_unix_ns(database->failing_since_ns);
	health->problem = database->problem;
	health->bytes = store->retention.bytes;
	health->max_bytes = store->retention.max_bytes;
	health->keep_ns = store->retention.keep_ns;
	health->unsaved = json_array_size(store->log.unsaved);
	health->forgotten_ns = store->retention.forgotten_ns;
}

static void update_view(struct store *store)
{
	struct view old = store->view, view = old;
	struct job_set *jobs = NULL;

	if (!old.jobs || store->jobs_generation != store->jobs.changes)
		jobs = job_set_new(store->jobs.versions, store->jobs.count, 0, JOB_PRESENT);
	view.jobs = jobs ? jobs : old.jobs;
	view.jobs_forgotten_ns = store->jobs.forgotten_ns;
	view.counts = (struct store_counts){store->database.failures,
	                                    store->revisions_lost + store->log.dropped,
	                                    store->log.last_seq - store->log.exported_seq};
	read_health(store, &view.health);
	if (view.counts.revisions_dropped != old.counts.revisions_dropped)
		log_limited(&store->drop_warnings,
		            "a fault's revision was dropped; check the Kafka "
		            "brokers, the disk and free memory");
	pthread_mutex_lock(&store->view_lock);
	store->view = view;
	pthread_mutex_unlock(&store->view_lock);
	if (jobs) {
		job_set_free(old.jobs);
		store->jobs_generation = store->jobs.changes;
	}
}

void store_begin_change(struct store *store)
{
	pthread_mutex_lock(&store->change_lock);
}

void store_end_change(struct store *store)
{
	fault_log_flush(&store->log);
	if (store->importing && !store->database.is_draft) {
		legacy_retire(store->state_dir, true);
		store->importing = false;
	}
	update_view(store);
	pthread_mutex_unlock(&store->change_lock);
}

static void free_store(struct store *store)
{
	tracked_free(store);
	job_set_free(store->view.jobs);
	job_offers_fini(&store->offers);
	routes_free(store->assessor.routes);
	link_log_fini(&store->links);
	silences_fini(&store->silences);
	fault_log_fini(&store->log);
	job_table_fini(&store->jobs);
	database_close(&store->database);
	free(store->accused);
	free(store);
}

static bool load(struct store *store, const char *state_dir, bool exports, struct error *error)
{
	const struct topology *topology = store->reporter->topology;
	struct database *database = &store->database;
	struct legacy legacy = {state_dir, topology};
	int opened = database_open(database, state_dir, schema_steps,
	                           (struct database_seed){legacy_import, &legacy}, error);

	if (opened < 0)
		return false;
	store->state_dir = state_dir;
	store->importing = opened > 0;
	if (!store->importing)
		legacy_retire(state_dir, false);
	return !job_table_init(&store->jobs, topology, database, error) &&
	       !fault_log_init(&store->log, database, topology, exports, error) &&
	       !silences_init(&store->silences, database, topology,
	                      clock_to_unix_ns(clock_now_ns()), error) &&
	       !retention_load(&store->retention, database, error);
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
	job_offers_init(&store->offers);
	store->reporter = reporter;
	store->assessor.topology = reporter->topology;
	store->assessor.routes = routes_new(reporter->topology);
	store->accused = calloc(reporter->topology->n_links + 1, sizeof(*store->accused));
	if (!store->accused || !store->assessor.routes ||
	    link_log_init(&store->links, &store->database, reporter->topology) ||
	    !load(store, state_dir, exports, error)) {
		free_store(store);
		return NULL;
	}
	store_begin_change(store);
	tracked_inherit(store);
	store_end_change(store);
	return store;
}

static void save_rest(struct store *store)
{
	job_table_save(&store->jobs);
	fault_log_flush(&store->log);
	database_tick(&store->database, !json_array_size(store->log.unsaved) && !store->jobs.dirty);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	store->database.failed_ns = 0;
	save_rest(store);
	if (json_array_size(store->log.unsaved))
		log_warning("%zu revisions of faults could not be saved, and are lost",
		            json_array_size(store->log.unsaved));
	free_store(store);
}

void store_set_retention(struct store *store, uint64_t keep_ns, uint64_t max_bytes)
{
	store_begin_change(store);
	store->retention.keep_ns = keep_ns;
	store->retention.max_bytes = max_bytes;
	store->prune_ns = 0;
	store_end_change(store);
}

void store_set_witness(struct store *store, struct job_witness witness)
{
	store_begin_change(store);
	store->assessor.witness = witness;
	store_end_change(store);
}

uint32_t store_next_fault_id(struct store *store)
{
	store_begin_change(store);

	uint32_t id = store->log.next_id;

	store_end_change(store);
	return id;
}

static void do_chores(struct store *store, uint64_t now_ns)
{
	store_do_job_chores(store);
	if (now_ns >= store->charge_ns) {
		tracked_charge_jobs(store, NULL);
		store->charge_ns = now_ns + CHARGE_EVERY_NS;
	}
	tracked_reassess(store, now_ns);
	store->rested_ns = now_ns + REST_PER_WORK * (clock_now_ns() - now_ns);
}

static void prune(struct store *store, uint64_t now_ns)
{
	uint64_t unix_ns = clock_to_unix_ns(now_ns);
	bool more = retention_step(&store->retention, &store->log, unix_ns);

	job_table_forget(&store->jobs, store->retention.forgotten_ns);
	store->prune_ns =
		now_ns + (more ? REST_PER_WORK * (clock_now_ns() - now_ns) : PRUNE_EVERY_NS);
}

void store_tick(struct store *store)
{
	unsigned revised = 0;

	store_begin_change(store);
	for (size_t i = 0; i < store->n_tracked && revised < ADVICE_PER_TICK; i++) {
		if (store->tracked[i].advice_stale) {
			tracked_revise(store, &store->tracked[i], true);
			revised++;
		}
	}
	if (clock_now_ns() >= store->rested_ns)
		do_chores(store, clock_now_ns());
	if (silences_expire(&store->silences, clock_to_unix_ns(clock_now_ns())))
		store_follow_silences(store);
	save_rest(store);
	if (clock_now_ns() >= store->prune_ns)
		prune(store, clock_now_ns());
	store_end_change(store);
}

struct store_counts store_counts(struct store *store)
{
	pthread_mutex_lock(&store->view_lock);

	struct store_counts counts = store->view.counts;

	pthread_mutex_unlock(&store->view_lock);
	return counts;
}

void store_health(struct store *store, struct history_health *health)
{
	pthread_mutex_lock(&store->view_lock);
	*health = store->view.health;
	pthread_mutex_unlock(&store->view_lock);
}

json_t *store_outbox(struct store *store, size_t limit)
{
	store_begin_change(store);
	/* A consumer must never hold a revision that a power cut could take from us. */
	if (store->log.exported_seq < store->log.last_seq)
		save_rest(store);

	json_t *list = fault_feed_outbox(&store->log, limit);

	store_end_change(store);
	return list;
}

void store_exported(struct store *store, const json_t *revisions)
{
	store_begin_change(store);
	fault_feed_exported(&store->log, revisions);
	store_end_change(store);
}
