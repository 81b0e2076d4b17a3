#include "localizer/daemon/step_keeper.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/report/step_report.h"

struct followed {
	struct followed *next;
	struct job_version *version;
	struct stepper *stepper;
	uint64_t sent_steps; /* up to this number */
	/* Copies, so that nobody waits while a step is measured. */
	struct series series;
	struct pace pace;
};

struct step_keeper {
	const struct config *config;
	struct store *store;
	struct publisher *publisher; /* or NULL */
	uint64_t generation;         /* of the store's jobs */
	struct stepper *(*by_nic)[STEP_KEEPER_JOBS_PER_NIC];
	pthread_mutex_t lock; /* for the list and the copies, which only the flow thread changes */
	struct followed *jobs;
};

static void free_list(struct followed *list)
{
	for (struct followed *next; list; list = next) {
		next = list->next;
		stepper_free(list->stepper);
		job_version_release(list->version);
		free(list);
	}
}

struct step_keeper *step_keeper_new(const struct config *config, struct store *store,
                                    struct publisher *publisher, struct error *error)
{
	struct step_keeper *keeper = calloc(1, sizeof(*keeper));

	error_format(error, "out of memory");
	if (!keeper)
		return NULL;
	*keeper = (struct step_keeper){
		.config = config,
		.store = store,
		.publisher = publisher,
		.generation = UINT64_MAX,
		.by_nic = calloc(config->topology->n_nics + 1, sizeof(*keeper->by_nic)),
		.lock = PTHREAD_MUTEX_INITIALIZER};
	if (keeper->by_nic)
		return keeper;
	step_keeper_free(keeper);
	return NULL;
}

void step_keeper_free(struct step_keeper *keeper)
{
	if (!keeper)
		return;
	free_list(keeper->jobs);
	free((void *)keeper->by_nic);
	free(keeper);
}

void step_keeper_see(void *context, const struct flow_record *record)
{
	struct step_keeper *keeper = context;
	struct flow_nics nics = flow_find_nics(keeper->config->topology, record);

	if (nics.source == NONE || record->key.transport == FLOW_PLAIN)
		return;
	for (unsigned i = 0; i < STEP_KEEPER_JOBS_PER_NIC && keeper->by_nic[nics.source][i]; i++)
		stepper_see(keeper->by_nic[nics.source][i], record, nics);
}

/* Takes the version's entry out of the list, or makes one. NULL when out of memory. */
static struct followed *take_or_make(struct followed **list, struct job_version *version,
                                     uint64_t interval_ns)
{
	while (*list && (*list)->version != version)
		list = &(*list)->next;

	struct followed *job = *list;

	if (job) {
		*list = job->next;
		return job;
	}
	job = calloc(1, sizeof(*job));
	if (!job)
		return NULL;
	job->version = job_version_hold(version);
	job->stepper = stepper_new(version->job, interval_ns);
	if (job->stepper)
		return job;
	free_list(job);
	return NULL;
}

static void index_nics(struct step_keeper *keeper)
{
	memset((void *)keeper->by_nic, 0,
	       keeper->config->topology->n_nics * sizeof(*keeper->by_nic));
	for (const struct followed *entry = keeper->jobs; entry; entry = entry->next) {
		for (uint32_t i = 0; i < entry->version->job->n_nics; i++) {
			struct stepper **places = keeper->by_nic[entry->version->job->nics[i]];
			unsigned place = 0;

			while (place < STEP_KEEPER_JOBS_PER_NIC && places[place])
				place++;
			if (place < STEP_KEEPER_JOBS_PER_NIC)
				places[place] = entry->stepper;
		}
	}
}

/* What finds no memory is tried again at the next tick. */
static void follow_store(struct step_keeper *keeper)
{
	uint64_t generation = store_jobs_generation(keeper->store);
	struct job_set *set =
		generation == keeper->generation ? NULL : store_current_jobs(keeper->store);
	struct followed *gone = keeper->jobs;

	if (!set)
		return;
	keeper->generation = generation;
	pthread_mutex_lock(&keeper->lock);
	keeper->jobs = NULL;
	for (size_t i = 0; i < set->count; i++) {
		struct followed *job = take_or_make(&gone, set->versions[i],
		                                    keeper->config->telemetry.interval_ns);

		if (!job) {
			keeper->generation = UINT64_MAX;
			continue;
		}
		job->next = keeper->jobs;
		keeper->jobs = job;
	}
	pthread_mutex_unlock(&keeper->lock);
	index_nics(keeper);
	free_list(gone);
	job_set_free(set);
}

static struct reporter reporter_of(const struct step_keeper *keeper)
{
	return (struct reporter){.topology = keeper->config->topology,
	                         .unix_offset_ns = (int64_t)clock_to_unix_ns(0)};
}

static json_t *name_job(const struct job_version *version)
{
	return json_pack("{ss si ss}", "job", version->name, "version", (int)version->number,
	                 "origin", version_origin_names[version->origin]);
}

static void send_message(struct step_keeper *keeper, const struct followed *job,
                         const struct step *step, uint64_t now_ns)
{
	struct reporter reporter = reporter_of(keeper);
	json_t *head = report_set(name_job(job->version), "time", report_time(&reporter, now_ns));

	publisher_send(keeper->publisher, job->version->name,
	               report_iteration(&reporter, head, &job->series, &job->pace, step));
}

/* A step waits for a baseline, without which it has no kind. */
static void export_news(struct step_keeper *keeper, struct followed *job, bool changed,
                        uint64_t now_ns)
{
	const struct series *series = &job->series;

	for (uint32_t i = 0; i < series->n_steps && series->baseline_ns; i++) {
		if (series->steps[i].number <= job->sent_steps)
			continue;
		send_message(keeper, job, &series->steps[i], now_ns);
		job->sent_steps = series->steps[i].number;
		changed = false;
	}
	if (changed)
		send_message(keeper, job, NULL, now_ns);
}

void step_keeper_tick(void *context, uint64_t now_ns)
{
	struct step_keeper *keeper = context;

	follow_store(keeper);
	for (struct followed *job = keeper->jobs; job; job = job->next) {
		if (!stepper_tick(job->stepper, now_ns))
			continue;

		const struct pace *pace = stepper_pace(job->stepper);
		bool changed = pace->state != job->pace.state || pace->step_ns != job->pace.step_ns;

		pthread_mutex_lock(&keeper->lock);
		job->series = *stepper_series(job->stepper);
		job->pace = *pace;
		pthread_mutex_unlock(&keeper->lock);
		if (keeper->publisher)
			export_news(keeper, job, changed, now_ns);
	}
	if (keeper->publisher)
		publisher_poll(keeper->publisher);
}

static const struct followed *find(const struct step_keeper *keeper, const char *text,
                                   bool (*matches)(const struct job_version *, const char *))
{
	const struct followed *job = keeper->jobs;

	while (job && !matches(job->version, text))
		job = job->next;
	return job;
}

bool step_keeper_pace(struct step_keeper *keeper, const char *name, struct pace *pace)
{
	pthread_mutex_lock(&keeper->lock);

	const struct followed *job = find(keeper, name, job_version_has_name);

	if (job)
		*pace = job->pace;
	pthread_mutex_unlock(&keeper->lock);
	return job != NULL;
}

struct beat step_keeper_beat(struct step_keeper *keeper, const struct job *job)
{
	static const struct followed unknown;

	pthread_mutex_lock(&keeper->lock);

	const struct followed *found = find(keeper, job->name, job_version_has_name);
	struct beat beat = found ? beat_of(job, &found->series, &found->pace)
	                         : beat_of(job, &unknown.series, &unknown.pace);

	pthread_mutex_unlock(&keeper->lock);
	return beat;
}

int step_keeper_report(struct step_keeper *keeper, const char *job, size_t limit, json_t **report)
{
	struct reporter reporter = reporter_of(keeper);

	pthread_mutex_lock(&keeper->lock);

	const struct followed *found = find(keeper, job, job_version_has_name);

	if (!found)
		found = find(keeper, job, job_version_has_scheduler_id);
	*report = found ? name_job(found->version) : NULL;
	if (*report && json_object_update_new(*report, report_series(&reporter, &found->series,
	                                                             &found->pace, limit))) {
		json_decref(*report);
		*report = NULL;
	}
	pthread_mutex_unlock(&keeper->lock);
	if (!found)
		return -ENOENT;
	return *report ? 0 : -ENOMEM;
}
