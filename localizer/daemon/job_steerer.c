#include "localizer/daemon/job_steerer.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/service.h"
#include "common/service/watchdog.h"

#define TICK_NS (25 * NS_PER_MS)

struct job_steerer {
	struct store *store;
	struct bus_sender *to_probers;
	struct steering *steering;
	struct job_set *jobs;
	uint64_t generation; /* of those */
	pthread_t thread;
	atomic_bool stopping;
	pthread_mutex_t lock; /* for the view */
	struct focus_view view;
};

static void follow_store(struct job_steerer *steerer)
{
	uint64_t generation = store_jobs_generation(steerer->store);
	const struct job *jobs[STEERED_JOBS_MAX];

	if (steerer->jobs && generation == steerer->generation)
		return;

	struct job_set *set = store_current_jobs(steerer->store);

	if (!set)
		return;

	size_t count = MIN_OF(set->count, STEERED_JOBS_MAX);

	for (size_t i = 0; i < count; i++)
		jobs[i] = set->versions[i]->job;
	steering_set_jobs(steerer->steering, jobs, count);
	job_set_free(steerer->jobs);
	steerer->jobs = set;
	steerer->generation = generation;
}

static void *steer(void *context)
{
	struct job_steerer *steerer = context;

	service_background_thread("steer");
	for (; !steerer->stopping; clock_sleep_ns(TICK_NS)) {
		watchdog_beat("steer");
		follow_store(steerer);
		if (!steering_tick(steerer->steering, clock_now_ns()))
			continue;
		pthread_mutex_lock(&steerer->lock);
		steerer->view.n_jobs = steering_list(steerer->steering, steerer->view.jobs);
		pthread_mutex_unlock(&steerer->lock);
	}
	return NULL;
}

static void declare(void *detector, const struct container *containers, uint32_t count)
{
	detector_declare(detector, containers, count);
}

static void free_steerer(struct job_steerer *steerer)
{
	steering_free(steerer->steering);
	job_set_free(steerer->jobs);
	bus_sender_free(steerer->to_probers);
	free(steerer);
}

struct job_steerer *job_steerer_start(const struct config *config, struct store *store,
                                      struct job_witness witness, struct detector *detector,
                                      struct error *error)
{
	struct job_steerer *steerer = calloc(1, sizeof(*steerer));

	error_format(error, "cannot start steering probes toward jobs: out of memory or threads");
	if (!steerer)
		return NULL;
	pthread_mutex_init(&steerer->lock, NULL);
	steerer->store = store;
	for (unsigned i = 0; i < config->n_planes; i++)
		steerer->view.steady_rate += config->planes[i].rate;
	steerer->to_probers = bus_sender_new(config->state_dir, BUS_PROBER, error);
	if (steerer->to_probers)
		steerer->steering = steering_new(
			&(struct steering_settings){.topology = config->topology,
		                                    .planes = config->planes,
		                                    .n_planes = config->n_planes,
		                                    .epoch = bus_new_epoch(),
		                                    .witness = witness,
		                                    .probers = bus_sink(steerer->to_probers),
		                                    .declare = declare,
		                                    .declare_context = detector});
	if (steerer->steering && pthread_create(&steerer->thread, NULL, steer, steerer) == 0)
		return steerer;
	free_steerer(steerer);
	return NULL;
}

void job_steerer_stop(struct job_steerer *steerer)
{
	if (!steerer)
		return;
	steerer->stopping = true;
	pthread_join(steerer->thread, NULL);
	free_steerer(steerer);
}

json_t *job_steerer_report(struct job_steerer *steerer, const struct snapshot *snapshot,
                           uint32_t limit)
{
	pthread_mutex_lock(&steerer->lock);

	json_t *report = report_focus(&steerer->view, snapshot, limit);

	pthread_mutex_unlock(&steerer->lock);
	return report;
}
