#include "localizer/daemon/explainer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"

#define SAMPLE_EVERY_NS NS_PER_S
#define SAMPLE_EVERY_MAX_NS (COVERAGE_GAP_NS / 3)
/* Detection waits while a snapshot is taken, so that gets one part in so many of the time. */
#define REST_PER_SAMPLE 100
#define REST_PER_ASKED_SAMPLE 10
/* The flow thread waits while paces are read. */
#define REST_PER_PACES 10

struct explainer {
	pthread_mutex_t lock;
	struct reporter reporter;
	struct detector *detector;
	struct store *store;
	struct assessor assessor;
	struct snapshot snapshot;
	uint64_t sample_cost_ns, paces_due_ns;
	struct coverage_log *coverage;
	struct pace_log paces;
};

struct explainer *explainer_new(const struct reporter *reporter, struct detector *detector,
                                struct store *store, struct job_witness witness)
{
	struct explainer *explainer = calloc(1, sizeof(*explainer));
	const struct topology *topology = reporter->topology;

	if (!explainer)
		return NULL;
	pthread_mutex_init(&explainer->lock, NULL);
	explainer->reporter = *reporter;
	explainer->detector = detector;
	explainer->store = store;
	explainer->assessor = (struct assessor){topology, routes_new(topology), witness};
	explainer->coverage = coverage_log_new(topology);
	if (snapshot_init(&explainer->snapshot, topology) == 0 && explainer->assessor.routes &&
	    explainer->coverage)
		return explainer;
	explainer_free(explainer);
	return NULL;
}

void explainer_free(struct explainer *explainer)
{
	if (!explainer)
		return;
	snapshot_fini(&explainer->snapshot);
	coverage_log_free(explainer->coverage);
	routes_free(explainer->assessor.routes);
	free(explainer);
}

/* A sample that finds no memory leaves a gap, which answers then own up to. */
static void record_coverage(struct explainer *explainer, uint64_t rest_ns)
{
	uint64_t now_ns = clock_now_ns(), cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	if (now_ns >= explainer->snapshot.taken_ns + rest_ns) {
		detector_snapshot(explainer->detector, &explainer->snapshot);
		explainer->sample_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	}
	store_note_links(explainer->store, &explainer->snapshot);
	coverage_log_add(explainer->coverage, &explainer->snapshot,
	                 clock_to_unix_ns(clock_now_ns()));
}

static void record_paces(struct explainer *explainer, uint64_t now_ns)
{
	const struct job_witness *witness = &explainer->assessor.witness;
	struct job_set *jobs = witness->pace ? store_current_jobs(explainer->store) : NULL;

	for (size_t i = 0; jobs && i < jobs->count; i++) {
		struct witness_pace pace = {0};

		witness->pace(witness->context, jobs->versions[i]->job, &pace);
		pace_log_add(&explainer->paces, jobs->versions[i]->serial, &pace, now_ns);
	}
	job_set_free(jobs);

	uint64_t rest_ns = REST_PER_PACES * (clock_now_ns() - now_ns);

	explainer->paces_due_ns = now_ns + MAX_OF(SAMPLE_EVERY_NS, rest_ns);
}

void explainer_tick(struct explainer *explainer)
{
	uint64_t now_ns = clock_now_ns();

	if (pthread_mutex_trylock(&explainer->lock))
		return;

	uint64_t rest_ns = REST_PER_SAMPLE * explainer->sample_cost_ns;

	if (now_ns >=
	    explainer->snapshot.taken_ns + CLAMP(rest_ns, SAMPLE_EVERY_NS, SAMPLE_EVERY_MAX_NS))
		record_coverage(explainer, 0);
	if (now_ns >= explainer->paces_due_ns)
		record_paces(explainer, now_ns);
	pthread_mutex_unlock(&explainer->lock);
}

static json_t *archived_faults(void *store, uint64_t from_ns, uint64_t until_ns)
{
	json_t *faults = store_faults_between(store, from_ns, until_ns);

	if (json_array_size(faults) < FAULTS_RECALLED_MAX)
		return faults;
	json_decref(faults);
	return NULL;
}

static bool archived_coverage(void *store, uint64_t from_ns, uint64_t until_ns, bool *unknown)
{
	return store_coverage(store, from_ns, until_ns, unknown);
}

static uint64_t archive_start_ns(void *store)
{
	return store_coverage_start_ns(store);
}

int explainer_ask(struct explainer *explainer, const struct question *question, json_t **answer,
                  struct error *error)
{
	pthread_mutex_lock(&explainer->lock);

	json_t *faults = store_open_faults(explainer->store);
	struct archive archive = {explainer->store, archived_faults, archived_coverage,
	                          archive_start_ns};
	struct job_set *versions = store_jobs_around(explainer->store, question->at_ns);
	struct knowledge knowledge = {.reporter = &explainer->reporter,
	                              .assessor = explainer->assessor,
	                              .versions = versions,
	                              .faults = faults,
	                              .forgotten_ns = store_forgotten_ns(explainer->store),
	                              .coverage = explainer->coverage,
	                              .archive = &archive,
	                              .paces = &explainer->paces,
	                              .now_ns = clock_to_unix_ns(clock_now_ns())};

	explainer->reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);
	record_coverage(explainer, REST_PER_ASKED_SAMPLE * explainer->sample_cost_ns);

	int status = faults && versions ? explain(&knowledge, question, answer, error)
	                                : error_set(error, ENOMEM, "out of memory");

	pthread_mutex_unlock(&explainer->lock);
	job_set_free(versions);
	json_decref(faults);
	return status;
}
