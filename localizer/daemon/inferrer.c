#include "localizer/daemon/inferrer.h"

#include <errno.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/infer/report.h"
#include "localizer/infer/roster.h"

#define ROUND_EVERY_NS NS_PER_S
/* Rounds take at most one part in this many of the flow thread's time. */
#define DUTY_PARTS 20

struct inferrer {
	const struct topology *topology;
	struct live_pairs *pairs;
	struct store *store;
	struct roster *roster;
	bool *declared; /* by NIC */
	uint64_t next_round_ns;
};

static int offer_job(void *store, struct job *job)
{
	return store_offer_inferred_job(store, job);
}

static void end_job(void *store, const char *name)
{
	store_offer_job_end(store, name);
}

struct inferrer *inferrer_new(const struct topology *topology, struct live_pairs *pairs,
                              struct store *store)
{
	struct inferrer *inferrer = malloc(sizeof(*inferrer));

	if (!inferrer)
		return NULL;
	*inferrer = (struct inferrer){
		.topology = topology,
		.pairs = pairs,
		.store = store,
		.roster = roster_new(topology, (struct roster_sink){offer_job, end_job, store}),
		.declared = calloc(topology->n_nics + 1, sizeof(*inferrer->declared))};

	struct job_set *jobs =
		inferrer->roster && inferrer->declared ? store_current_jobs(store) : NULL;

	if (!jobs) {
		inferrer_free(inferrer);
		return NULL;
	}
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->versions[i]->origin == VERSION_INFERRED)
			roster_adopt(inferrer->roster, jobs->versions[i]->job, clock_now_ns());
	job_set_free(jobs);
	return inferrer;
}

void inferrer_free(struct inferrer *inferrer)
{
	if (!inferrer)
		return;
	roster_free(inferrer->roster);
	free(inferrer->declared);
	free(inferrer);
}

void inferrer_see(void *context, const struct flow_record *record)
{
	live_pairs_see(((struct inferrer *)context)->pairs, record);
}

static bool mark_declared(struct inferrer *inferrer)
{
	struct job_set *jobs = store_current_jobs(inferrer->store);

	if (!jobs)
		return false;
	memset(inferrer->declared, 0, inferrer->topology->n_nics * sizeof(*inferrer->declared));
	for (size_t i = 0; i < jobs->count; i++) {
		const struct job_version *version = jobs->versions[i];

		for (uint32_t j = 0;
		     version->origin == VERSION_DECLARED && j < version->job->n_nics; j++)
			inferrer->declared[version->job->nics[j]] = true;
	}
	job_set_free(jobs);
	return true;
}

void inferrer_tick(void *context, uint64_t now_ns)
{
	struct inferrer *inferrer = context;
	struct discovery discovery = {0};

	live_pairs_tick(inferrer->pairs, now_ns);
	if (now_ns < inferrer->next_round_ns)
		return;

	const struct heard *heard = live_pairs_lock(inferrer->pairs);
	int status =
		heard_counts(heard).pairs ? discover(heard, inferrer->topology, &discovery) : 0;

	live_pairs_unlock(inferrer->pairs);
	if (status == 0 && mark_declared(inferrer))
		roster_update(inferrer->roster, &discovery, inferrer->declared, now_ns);
	discovery_fini(&discovery);

	uint64_t rest_ns = DUTY_PARTS * elapsed_ns(clock_now_ns(), now_ns);

	inferrer->next_round_ns = now_ns + MAX_OF(rest_ns, ROUND_EVERY_NS);
}

static const struct job *find_job(const struct job_set *jobs, const char *name)
{
	const struct job *found = NULL;

	for (size_t i = 0; i < jobs->count; i++)
		if (job_version_has_name(jobs->versions[i], name) ||
		    (!found && job_version_has_scheduler_id(jobs->versions[i], name)))
			found = jobs->versions[i]->job;
	return found;
}

int inferrer_report(struct inferrer *inferrer, const char *name, json_t **report)
{
	struct job_set *jobs = store_current_jobs(inferrer->store);
	const struct job *job = jobs ? find_job(jobs, name) : NULL;
	int status = jobs ? -ENOENT : -ENOMEM;

	if (job) {
		struct traffic_view view = {live_pairs_lock(inferrer->pairs), inferrer->topology,
		                            clock_now_ns(), (int64_t)clock_to_unix_ns(0)};

		*report = traffic_report(&view, job);
		live_pairs_unlock(inferrer->pairs);
		status = *report ? 0 : -ENOMEM;
	}
	job_set_free(jobs);
	return status;
}
