/* Declaring, inferring, ending and listing jobs. */
#include <errno.h>

#include "common/service/clock.h"
#include "localizer/report/job_report.h"
#include "localizer/store/inferred_job.h"
#include "localizer/store/job_rows.h"
#include "localizer/store/store_parts.h"

#define OFFERS_PER_TICK 8
#define AROUND_NS (3600 * NS_PER_S)

static int end_job(struct store *store, const char *job, enum version_ending ending,
                   uint64_t unix_ns, json_t **description, struct error *error)
{
	const struct job_version *ended;

	tracked_charge_jobs(store, NULL);

	int status = job_table_end(&store->jobs, job, ending, unix_ns, &ended, error);

	if (status == 0 && description)
		*description = report_job(ended);
	if (status == 0)
		tracked_follow_jobs(store);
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
	tracked_charge_jobs(store, NULL);

	int status = job_table_put(&store->jobs, version, clock_to_unix_ns(clock_now_ns()),
	                           &current, error);

	if (status >= 0 && description)
		*description = report_job(current);
	if (store->jobs.changes != changes)
		tracked_follow_jobs(store);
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
		if (!database_is_resting(&store->database) &&
		    end_job(store, version->name, VERSION_ENDED, end_ns, NULL, &error))
			log_limited(&store->save_warnings, "%s", error.text);
		return;
	}
}

void store_do_job_chores(struct store *store)
{
	struct job_offer offer;

	for (int i = 0; i < OFFERS_PER_TICK && job_offers_take(&store->offers, &offer); i++)
		take_offer(store, &offer);
	end_overdue_job(store);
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
	bool archived = from_ns && from_ns < store->view.jobs_forgotten_ns;

	pthread_mutex_unlock(&store->view_lock);
	if (!archived)
		return set;
	job_set_free(set);

	struct sql *sql = database_read(&store->database);

	set = job_rows_between(sql, store->reporter->topology, from_ns, until_ns);
	database_end_read(&store->database, sql, NULL);
	return set;
}

struct job_set *store_jobs_around(struct store *store, uint64_t unix_ns)
{
	pthread_mutex_lock(&store->view_lock);

	bool archived = unix_ns > AROUND_NS && unix_ns < store->view.jobs_forgotten_ns;

	pthread_mutex_unlock(&store->view_lock);
	return archived ? store_jobs_between(store, unix_ns - AROUND_NS, unix_ns + AROUND_NS)
	                : store_jobs_between(store, 0, JOB_PRESENT);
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

int store_put_job(struct store *store, json_t *document, json_t **description, struct error *error)
{
	/* A large skeleton takes a while, and needs no lock. */
	struct job *job = job_from_json(document, store->reporter->topology, error);

	if (!job)
		return -EINVAL;

	struct job_version *version = job_version_new(job->name, document, job, VERSION_DECLARED);

	store_begin_change(store);

	int status = put_job(store, version, description, error);

	store_end_change(store);
	return status;
}

static int end_job_now(struct store *store, const char *job, enum version_ending ending,
                       json_t **description, struct error *error)
{
	store_begin_change(store);

	int status =
		end_job(store, job, ending, clock_to_unix_ns(clock_now_ns()), description, error);

	store_end_change(store);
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
