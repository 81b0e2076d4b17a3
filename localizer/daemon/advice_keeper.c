#include "localizer/daemon/advice_keeper.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/watchdog.h"
#include "localizer/report/steering_report.h"
#include "localizer/store/journal_file.h"

#define TICK_NS (20 * NS_PER_MS)
/* With no news, reviews take about a twentieth of a core. */
#define REST_FACTOR 20

struct advice_keeper {
	const struct config *config;
	struct advice_sources sources;
	struct journal_file *file;
	struct action_feed *feed; /* NULL without Kafka */
	pthread_t threads[2];
	unsigned n_threads;
	atomic_bool stopping, changed;

	pthread_mutex_t lock; /* for the controller */
	struct controller *controller;
	pthread_mutex_t latch; /* for what other threads show it, and for these two */
	struct steering_counts counts;
	bool stopped;

	/* The advice thread's own. */
	struct snapshot snapshot;
	struct fault open[OPEN_FAULTS_MAX];
	uint64_t faults_digest, rested_ns, due_ns;
};

static void hold_latch(void *context, bool held)
{
	struct advice_keeper *keeper = context;

	if (held)
		pthread_mutex_lock(&keeper->latch);
	else
		pthread_mutex_unlock(&keeper->latch);
}

static struct controller *hold(void *context)
{
	struct advice_keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	return keeper->controller;
}

static void release(void *context, bool changed)
{
	struct advice_keeper *keeper = context;
	struct steering_counts counts = steering_counts(keeper->controller, clock_now_ns());

	hold_latch(keeper, true);
	keeper->counts = counts;
	keeper->stopped = keeper->controller->journal.kill_switch.stopped;
	hold_latch(keeper, false);
	if (changed) {
		action_feed_note(keeper->feed, keeper->controller, clock_now_ns());
		keeper->changed = true;
	}
	pthread_mutex_unlock(&keeper->lock);
}

static int write_action(void *context, const struct action *action, bool with_pins)
{
	struct journal_sink file = journal_file_sink(context);
	int status = file.write(file.context, action, with_pins);

	if (!status)
		log_info("action %u is %s: %s%s%s", action->id, action_state_names[action->state],
		         action->summary, action->message[0] ? ". " : "", action->message);
	return status;
}

static void load_journal(struct advice_keeper *keeper)
{
	struct controller *controller = keeper->controller;
	struct error error;

	controller->journal.sink = journal_file_sink(keeper->file);
	controller->journal.sink.write = write_action;
	if (!journal_file_load(keeper->file, &controller->journal, &error))
		return;
	log_warning("%s; steering only observes. Check the switches for its routes, move the file "
	            "away and restart",
	            error.text);
	journal_fini(&controller->journal);
	controller->journal.failing = true;
	controller->policy.stage = STAGE_OBSERVE;
}

static void check_shadows(const struct config *config)
{
	for (unsigned i = 0; config->steering.by_source_port && i < config->n_planes; i++) {
		if (config->planes[i].shadow_dscp)
			continue;
		log_warning(
			"steering.place_by is \"source-port\", but without shadow probes no port "
			"can be found; set prober.shadow_dscp");
		return;
	}
}

struct advice_keeper *advice_keeper_new(const struct config *config,
                                        const struct reporter *reporter, struct error *error)
{
	struct advice_keeper *keeper = calloc(1, sizeof(*keeper));

	error_format(error, "out of memory");
	if (!keeper)
		return NULL;
	keeper->config = config;
	pthread_mutex_init(&keeper->lock, NULL);
	pthread_mutex_init(&keeper->latch, NULL);
	keeper->file = journal_file_new(reporter, config->state_dir);
	keeper->controller = controller_new(
		&(struct controller_settings){.topology = config->topology,
	                                      .planes = config->planes,
	                                      .n_planes = config->n_planes,
	                                      .policy = config->steering,
	                                      .latch = {hold_latch, keeper},
	                                      .unix_offset_ns = (int64_t)clock_to_unix_ns(0)},
		clock_now_ns());
	keeper->feed = config->kafka_properties ? action_feed_new(reporter) : NULL;
	if (!keeper->file || !keeper->controller || (config->kafka_properties && !keeper->feed) ||
	    snapshot_init(&keeper->snapshot, config->topology)) {
		advice_keeper_free(keeper);
		return NULL;
	}
	load_journal(keeper);
	action_feed_note(keeper->feed, keeper->controller, clock_now_ns());
	check_shadows(config);
	return keeper;
}

static void review(struct advice_keeper *keeper, size_t n_faults)
{
	struct job_set *jobs = store_current_jobs(keeper->sources.store);
	struct beat *beats = jobs ? calloc(jobs->count + 1, sizeof(*beats)) : NULL;
	struct situation situation = {.faults = keeper->open,
	                              .n_faults = n_faults,
	                              .links = keeper->snapshot.links,
	                              .beats = beats};

	for (size_t i = 0; beats && i < jobs->count; i++)
		if (jobs->versions[i]->job)
			beats[situation.n_beats++] =
				step_keeper_beat(keeper->sources.steps, jobs->versions[i]->job);
	detector_snapshot(keeper->sources.detector, &keeper->snapshot);

	struct controller *controller = hold(keeper);

	situation.now_ns = clock_now_ns();
	if (!beats || controller_review(controller, &situation))
		log_warning("steering ran out of memory, and gives no advice for now");
	action_feed_note(keeper->feed, controller, clock_now_ns());
	release(keeper, false);
	free(beats);
	job_set_free(jobs);
}

static void take_turn(struct advice_keeper *keeper)
{
	const struct policy *policy = &keeper->config->steering;
	size_t n_faults = detector_list_open(keeper->sources.detector, keeper->open);
	uint64_t began_ns = clock_now_ns(), digest = 0;

	for (const struct fault *fault = keeper->open; fault < keeper->open + n_faults; fault++)
		digest += random_mix((uint64_t)fault->id << 32 | fault->revision);
	if (began_ns < (keeper->changed || digest != keeper->faults_digest ? keeper->rested_ns
	                                                                   : keeper->due_ns))
		return;
	keeper->changed = false;
	keeper->faults_digest = digest;
	review(keeper, n_faults);

	uint64_t took_ns = clock_now_ns() - began_ns;

	keeper->rested_ns = began_ns + 2 * took_ns;
	keeper->due_ns = began_ns + took_ns +
	                 CLAMP(REST_FACTOR * took_ns, MIN_OF(policy->hold_down_ns / 2, NS_PER_S),
	                       policy->stale_ns / 2);
}

static void *run_reviews(void *context)
{
	struct advice_keeper *keeper = context;

	pthread_setname_np(pthread_self(), "advice");
	for (; !keeper->stopping; clock_sleep_ns(TICK_NS)) {
		watchdog_beat("advice");
		take_turn(keeper);
	}
	return NULL;
}

/* A trace takes most of a second, so it has a thread to itself. */
static void *find_ports(void *context)
{
	struct advice_keeper *keeper = context;
	struct shadow_result result;
	struct shadow_flow flow;

	pthread_setname_np(pthread_self(), "ports");
	for (; !keeper->stopping; clock_sleep_ns(5 * TICK_NS)) {
		struct controller *controller = hold(keeper);
		bool wanted = controller_next_trace(controller, &flow);
		uint64_t since_ns = controller->ports.since_ns;

		release(keeper, false);
		if (!wanted)
			continue;
		tracer_run(keeper->sources.tracer, flow, &result);
		if (hold(keeper)->ports.since_ns == since_ns)
			port_book_note(&controller->ports, keeper->config->topology, &flow,
			               &result);
		release(keeper, true);
	}
	return NULL;
}

bool advice_keeper_start(struct advice_keeper *keeper, struct advice_sources sources,
                         struct error *error)
{
	void *(*const bodies[])(void *) = {run_reviews, find_ports};
	unsigned wanted = keeper->config->steering.by_source_port ? 2 : 1;

	keeper->sources = sources;
	while (keeper->n_threads < wanted &&
	       !pthread_create(&keeper->threads[keeper->n_threads], NULL, bodies[keeper->n_threads],
	                       keeper))
		keeper->n_threads++;
	if (keeper->n_threads < wanted)
		error_format(error, "cannot start steering's thread");
	return keeper->n_threads == wanted;
}

void advice_keeper_halt(struct advice_keeper *keeper)
{
	if (!keeper)
		return;
	keeper->stopping = true;
	while (keeper->n_threads)
		pthread_join(keeper->threads[--keeper->n_threads], NULL);
}

void advice_keeper_free(struct advice_keeper *keeper)
{
	if (!keeper)
		return;
	advice_keeper_halt(keeper);
	controller_free(keeper->controller);
	journal_file_free(keeper->file);
	action_feed_free(keeper->feed);
	snapshot_fini(&keeper->snapshot);
	free(keeper);
}

struct kill_switch advice_keeper_unsaved_stop(const struct advice_keeper *halted)
{
	return halted->controller->journal.stop_unsaved ? halted->controller->journal.kill_switch
	                                                : (struct kill_switch){0};
}

void advice_keeper_inherit_stop(struct advice_keeper *keeper, const struct kill_switch *stop)
{
	if (!stop->stopped)
		return;
	journal_set_switch(&hold(keeper)->journal, stop);
	release(keeper, true);
}

void advice_keeper_see_flow(void *context, const struct flow_record *record)
{
	controller_see_flow(((struct advice_keeper *)context)->controller, record);
}

void advice_keeper_see_reading(void *context, const struct port_reading *reading)
{
	controller_see_reading(((struct advice_keeper *)context)->controller, reading);
}

struct steering_backend advice_keeper_backend(struct advice_keeper *keeper)
{
	return (struct steering_backend){keeper, hold, release, keeper->config->planes,
	                                 keeper->config->n_planes};
}

struct action_feed *advice_keeper_feed(struct advice_keeper *keeper)
{
	return keeper->feed;
}

void advice_keeper_counters(struct advice_keeper *keeper,
                            struct own_counter counters[ADVICE_COUNTERS])
{
	hold_latch(keeper, true);

	const struct steering_counts *counts = &keeper->counts;
	const struct own_counter all[ADVICE_COUNTERS] = {
		{"steering_advised", "Actions that are advised now", counts->advised, true},
		{"steering_active", "Actions in force, or with the hook", counts->active, true},
		{"steering_false_interventions", "Actions in the journal that did not help",
	         counts->false_interventions, true},
		{"steering_holding", "1 while the fabric settles after an action", counts->holding,
	         true},
		{"steering_stuck", "1 while the hook keeps failing", counts->stuck, true},
		{"steering_stopped", "1 while the operator has stopped all action", keeper->stopped,
	         true},
	};

	hold_latch(keeper, false);
	memcpy(counters, all, sizeof(all));
}
