#include "localizer/store/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "localizer/locate/ledger.h"
#include "localizer/report/accused.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/job_report.h"
#include "localizer/store/fault_log.h"
#include "localizer/store/inferred_job.h"
#include "localizer/store/job_files.h"
#include "localizer/store/job_offers.h"

#define SAVE_RETRY_NS NS_PER_S
#define ADVICE_PER_TICK 4
#define CHARGE_EVERY_NS NS_PER_S
#define REASSESS_EVERY_NS (NS_PER_S / 2)
#define OFFERS_PER_TICK 8
/* Work that can wait rests this many times as long as it took, so that new faults need not. */
#define REST_PER_WORK 10

struct tracked_fault {
	struct fault fault;
	json_t *published;      /* NULL before the first revision */
	int64_t unix_offset_ns; /* as it was at first, so that its times stay as published */
	struct toll toll;
	uint64_t reassess_ns;
	bool advice_stale; /* other faults have changed what a drain would leave */
};

/* What readers get. */
struct view {
	json_t *faults;
	struct job_set *jobs; /* every version */
	uint64_t forgotten_ns;
	struct store_counts counts;
};

struct store {
	pthread_mutex_t change_lock; /* guards everything but the view */
	const struct reporter *reporter;
	struct job_table jobs;
	struct assessor assessor;
	struct fault_log log;
	struct tracked_fault tracked[OPEN_FAULTS_MAX];
	size_t n_tracked;
	uint16_t *accused; /* by link: how many open faults suspect it */
	bool listing_stale;
	uint64_t save_failures, revisions_lost, retry_ns;
	uint64_t charge_ns, rested_ns, history_ns; /* when each chore is next due */
	struct log_limit save_warnings, drop_warnings, offer_warnings;

	pthread_mutex_t view_lock;
	struct view view;
	_Atomic uint64_t jobs_generation; /* of the view */

	struct job_offers offers;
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
	struct job_set *jobs = NULL;

	if (store->listing_stale)
		view.faults = list_faults(&store->log);
	if (!old.jobs || store->jobs_generation != store->jobs.changes)
		jobs = job_set_new(store->jobs.versions, store->jobs.count, 0, JOB_PRESENT);
	view.jobs = jobs ? jobs : old.jobs;
	view.forgotten_ns = MAX_OF(store->jobs.forgotten_ns, store->log.forgotten_ns);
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
	if (store->listing_stale)
		json_decref(old.faults);
	store->listing_stale = !view.faults;
	if (jobs) {
		job_set_free(old.jobs);
		store->jobs_generation = store->jobs.changes;
	}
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

static void save_history(struct store *store)
{
	uint64_t start_ns = clock_now_ns();
	struct error error;

	if (job_files_save_history(&store->jobs, &error) == 0) {
		store->history_ns = start_ns + REST_PER_WORK * (clock_now_ns() - start_ns);
		return;
	}
	store->save_failures++;
	store->history_ns = start_ns + SAVE_RETRY_NS;
	log_limited(&store->save_warnings, "%s", error.text);
}

static void untrack(struct store *store, struct tracked_fault *tracked)
{
	json_decref(tracked->published);
	toll_fini(&tracked->toll);
	*tracked = store->tracked[--store->n_tracked];
}

static void free_store(struct store *store)
{
	while (store->n_tracked)
		untrack(store, &store->tracked[0]);
	json_decref(store->view.faults);
	job_set_free(store->view.jobs);
	job_offers_fini(&store->offers);
	routes_free(store->assessor.routes);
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
	job_offers_init(&store->offers);
	store->reporter = reporter;
	store->assessor.topology = reporter->topology;
	store->assessor.routes = routes_new(reporter->topology);
	store->accused = calloc(reporter->topology->n_links + 1, sizeof(*store->accused));
	if (!store->accused || !store->assessor.routes ||
	    job_table_init(&store->jobs, reporter->topology, state_dir, error) ||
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
	if (store->jobs.history_dirty)
		save_history(store);
	free_store(store);
}

void store_set_witness(struct store *store, struct job_witness witness)
{
	begin_change(store);
	store->assessor.witness = witness;
	end_change(store);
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

static json_t *render(struct store *store, const struct tracked_fault *tracked)
{
	const struct fault *fault = &tracked->fault;
	struct reporter reporter = *store->reporter;

	reporter.unix_offset_ns = tracked->unix_offset_ns;

	json_t *json = report_fault(&reporter, fault, store->accused);

	if (fault_accuses(fault))
		json = warn_of_outage(store, fault, json);
	return report_toll(json, &reporter, &tracked->toll);
}

static void announce(const struct fault *fault, const json_t *json)
{
	const char *event = fault->revision == 1 ? "opened" : "revised";

	log_info("fault %u %s: %s", fault->id, fault->open ? event : "closed",
	         json_string_value(json_object_get(json, "summary")));
}

/* Publishes a new revision, unless it would say nothing new. */
static void revise(struct store *store, struct tracked_fault *tracked, bool announced)
{
	json_t *json = render(store, tracked);

	tracked->advice_stale = !json;
	store->revisions_lost += !json;
	if (!json || json_equal(json, tracked->published)) {
		json_decref(json);
		return;
	}
	json_integer_set(json_object_get(json, "revision"), ++tracked->fault.revision);
	json_decref(tracked->published);
	tracked->published = json_incref(json);
	if (announced)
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

/* Brings the stakes up to date with the fault and the job table. Returns whether any changed. */
static bool join_jobs(struct store *store, struct tracked_fault *tracked)
{
	const struct fault *fault = &tracked->fault;

	if (!fault_accuses(fault))
		return false;

	struct job_set *jobs =
		job_set_new(store->jobs.versions, store->jobs.count,
	                    fault->first_seen_ns + tracked->unix_offset_ns, JOB_PRESENT);
	int status = jobs ? toll_join(&tracked->toll, jobs) : -ENOMEM;

	job_set_free(jobs);
	if (status == 0)
		status = toll_assess(&tracked->toll, &store->assessor, false);
	store->revisions_lost += status < 0;
	return status > 0;
}

/* Charges the running jobs that one toll hurts or, with NULL, all of them. */
static void charge_jobs(struct store *store, const struct toll *only)
{
	uint64_t now_ns = clock_now_ns(), unix_offset_ns = clock_to_unix_ns(0);
	struct toll *tolls[OPEN_FAULTS_MAX];

	for (size_t i = 0; i < store->n_tracked; i++)
		tolls[i] = &store->tracked[i].toll;
	for (size_t i = 0; i < store->jobs.count; i++) {
		const struct job_version *version = store->jobs.versions[i];
		struct account *account = &store->jobs.accounts[i];

		if (version->ending != VERSION_CURRENT || (only && !toll_hurts(only, version)))
			continue;
		if (!account->read_ns)
			account->read_ns = elapsed_ns(version->from_ns, unix_offset_ns);
		tolls_charge(tolls, store->n_tracked, version, account, &store->assessor.witness,
		             now_ns);
	}
}

static void settle(struct store *store, struct tracked_fault *tracked)
{
	charge_jobs(store, &tracked->toll);
	toll_publish(&tracked->toll, clock_now_ns());
}

static void put_fault(struct store *store, const struct fault *fault)
{
	struct tracked_fault *tracked = track(store, fault->id);

	if (!tracked) {
		store->revisions_lost++;
		return;
	}

	uint32_t revision = tracked->fault.revision;

	count_accused(store, &tracked->fault, -1);
	tracked->fault = *fault;
	tracked->fault.revision = revision;
	count_accused(store, fault, 1);
	toll_follow(&tracked->toll, fault);
	if (join_jobs(store, tracked) || !fault->open)
		settle(store, tracked);
	revise(store, tracked, true);
	if (!fault->open)
		untrack(store, tracked);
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

static void jobs_changed(struct store *store)
{
	for (struct tracked_fault *tracked = store->tracked;
	     tracked < store->tracked + store->n_tracked; tracked++) {
		if (join_jobs(store, tracked) && toll_has_new_stake(&tracked->toll))
			settle(store, tracked);
		revise(store, tracked, false);
	}
}

static int end_job(struct store *store, const char *job, enum version_ending ending,
                   uint64_t unix_ns, json_t **description, struct error *error)
{
	const struct job_version *ended;

	charge_jobs(store, NULL);

	int status = job_table_end(&store->jobs, job, ending, unix_ns, &ended, error);

	if (status == 0 && description)
		*description = report_job(ended);
	if (status == 0)
		jobs_changed(store);
	return status;
}

/* Takes the version, which may be NULL for "out of memory". */
static int put_job(struct store *store, struct job_version *version, json_t **description,
                   struct error *error)
{
	uint64_t changes = store->jobs.changes;
	const struct job_version *current;

	if (!version)
		return error_set(error, ENOMEM, "out of memory");
	charge_jobs(store, NULL);

	int status = job_table_put(&store->jobs, version, clock_to_unix_ns(clock_now_ns()),
	                           &current, error);

	if (status >= 0 && description)
		*description = report_job(current);
	if (store->jobs.changes != changes)
		jobs_changed(store);
	return status;
}

static void take_offer(struct store *store, const struct job_offer *offer)
{
	const struct job_version *current = job_table_find(&store->jobs, offer->name);
	struct error error;

	if (!offer->job) {
		if (current && current->origin == VERSION_INFERRED)
			end_job(store, offer->name, VERSION_ENDED, clock_to_unix_ns(clock_now_ns()),
			        NULL, &error);
		return;
	}

	json_t *document = inferred_job_write(offer->job, store->reporter->topology);

	if (put_job(store, job_version_new(offer->name, document, offer->job, VERSION_INFERRED),
	            NULL, &error) < 0)
		log_limited(&store->offer_warnings, "the inferred job %s is not kept: %s",
		            offer->name, error.text);
	json_decref(document);
}

/* Ends one job whose file gave a time for that. */
static void end_overdue_job(struct store *store)
{
	uint64_t unix_ns = clock_to_unix_ns(clock_now_ns());
	struct error error;

	for (size_t i = 0; i < store->jobs.count; i++) {
		const struct job_version *version = store->jobs.versions[i];
		uint64_t end_ns = version->job ? version->job->end_ns : 0;

		if (version->ending != VERSION_CURRENT || !end_ns || end_ns > unix_ns)
			continue;
		if (end_job(store, version->name, VERSION_ENDED, end_ns, NULL, &error))
			log_limited(&store->save_warnings, "%s", error.text);
		return;
	}
}

/* Looks again at what flows show of the fault that has waited longest for it. */
static void reassess(struct store *store, uint64_t now_ns)
{
	struct tracked_fault *due = NULL;

	for (size_t i = 0; i < store->n_tracked; i++)
		if (store->tracked[i].reassess_ns <= (due ? due->reassess_ns : now_ns))
			due = &store->tracked[i];
	if (!due)
		return;
	due->reassess_ns = now_ns + REASSESS_EVERY_NS;
	if (toll_assess(&due->toll, &store->assessor, true) > 0 && toll_has_new_stake(&due->toll))
		settle(store, due);
	if (toll_is_news(&due->toll, now_ns))
		settle(store, due);
	revise(store, due, false);
}

static void do_chores(struct store *store, uint64_t now_ns)
{
	struct job_offer offer;

	for (int i = 0; i < OFFERS_PER_TICK && job_offers_take(&store->offers, &offer); i++)
		take_offer(store, &offer);
	end_overdue_job(store);
	if (now_ns >= store->charge_ns) {
		charge_jobs(store, NULL);
		store->charge_ns = now_ns + CHARGE_EVERY_NS;
	}
	reassess(store, now_ns);
	store->rested_ns = now_ns + REST_PER_WORK * (clock_now_ns() - now_ns);
}

void store_tick(struct store *store)
{
	unsigned revised = 0;

	begin_change(store);
	for (size_t i = 0; i < store->n_tracked && revised < ADVICE_PER_TICK; i++) {
		if (store->tracked[i].advice_stale) {
			revise(store, &store->tracked[i], true);
			revised++;
		}
	}
	if (clock_now_ns() >= store->rested_ns)
		do_chores(store, clock_now_ns());
	if (store->log.dirty)
		save(store, false);
	if (store->jobs.history_dirty && clock_now_ns() >= store->history_ns)
		save_history(store);
	end_change(store);
}

json_t *store_faults(struct store *store)
{
	pthread_mutex_lock(&store->view_lock);

	json_t *copy = json_copy(store->view.faults);

	pthread_mutex_unlock(&store->view_lock);
	return copy;
}

uint64_t store_jobs_generation(struct store *store)
{
	return store->jobs_generation;
}

struct job_set *store_jobs_between(struct store *store, uint64_t from_ns, uint64_t until_ns)
{
	pthread_mutex_lock(&store->view_lock);

	const struct job_set *all = store->view.jobs;
	struct job_set *set =
		all ? job_set_new(all->versions, all->count, from_ns, until_ns) : NULL;

	pthread_mutex_unlock(&store->view_lock);
	return set;
}

struct job_set *store_current_jobs(struct store *store)
{
	struct job_set *set = store_jobs_between(store, JOB_PRESENT, JOB_PRESENT);
	size_t kept = 0;

	if (!set)
		return NULL;
	for (size_t i = 0; i < set->count; i++) {
		if (set->versions[i]->job)
			set->versions[kept++] = set->versions[i];
		else
			job_version_release(set->versions[i]);
	}
	set->count = kept;
	return set;
}

json_t *store_jobs(struct store *store)
{
	struct job_set *set = store_jobs_between(store, JOB_PRESENT, JOB_PRESENT);
	json_t *list = set ? json_array() : NULL;

	for (size_t i = 0; set && i < set->count; i++)
		list = report_append(list, report_job(set->versions[i]));
	job_set_free(set);
	return list;
}

uint64_t store_forgotten_ns(struct store *store)
{
	pthread_mutex_lock(&store->view_lock);

	uint64_t forgotten_ns = store->view.forgotten_ns;

	pthread_mutex_unlock(&store->view_lock);
	return forgotten_ns;
}

struct store_counts store_counts(struct store *store)
{
	pthread_mutex_lock(&store->view_lock);

	struct store_counts counts = store->view.counts;

	pthread_mutex_unlock(&store->view_lock);
	return counts;
}

int store_put_job(struct store *store, json_t *document, json_t **description, struct error *error)
{
	/* A large skeleton takes a while, and needs no lock. */
	struct job *job = job_from_json(document, store->reporter->topology, error);

	if (!job)
		return -EINVAL;

	struct job_version *version = job_version_new(job->name, document, job, VERSION_DECLARED);

	begin_change(store);

	int status = put_job(store, version, description, error);

	end_change(store);
	return status;
}

static int end_job_now(struct store *store, const char *job, enum version_ending ending,
                       json_t **description, struct error *error)
{
	begin_change(store);

	int status =
		end_job(store, job, ending, clock_to_unix_ns(clock_now_ns()), description, error);

	end_change(store);
	return status;
}

int store_end_job(struct store *store, const char *job, json_t **description, struct error *error)
{
	return end_job_now(store, job, VERSION_ENDED, description, error);
}

int store_remove_job(struct store *store, const char *job, struct error *error)
{
	return end_job_now(store, job, VERSION_REMOVED, NULL, error);
}

int store_offer_inferred_job(struct store *store, struct job *job)
{
	return job_offers_put(&store->offers, job->name, job);
}

int store_offer_job_end(struct store *store, const char *name)
{
	return job_offers_put(&store->offers, name, NULL);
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
