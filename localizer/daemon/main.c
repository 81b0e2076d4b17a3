/* faultline-localizer: connects detection with the store, the API and the export. */
#include <errno.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/reload.h"
#include "common/service/service.h"
#include "common/service/watchdog.h"
#include "localizer/api/server.h"
#include "localizer/daemon/advice_keeper.h"
#include "localizer/daemon/detector.h"
#include "localizer/daemon/explainer.h"
#include "localizer/daemon/fault_source.h"
#include "localizer/daemon/flow_keeper.h"
#include "localizer/daemon/flow_witness.h"
#include "localizer/daemon/inferrer.h"
#include "localizer/daemon/job_steerer.h"
#include "localizer/daemon/step_keeper.h"
#include "localizer/daemon/switchboard.h"
#include "localizer/export/exporter.h"
#include "localizer/export/flow_export.h"
#include "localizer/store/live_pairs.h"
#include "localizer/store/path_log.h"
#include "localizer/store/store.h"

#define TICK_NS (20 * NS_PER_MS)
/* Then faults have their turn again. */
#define PATHS_PER_TURN 128

struct localizer {
	const struct topology *topology; /* of the parts that outlast a reload */
	struct reporter reporter;
	struct bus_listener *listener;
	struct switchboard *switchboard; /* NULL without named probe servers */
	struct store *store;
	struct path_log *paths;
	struct handoff *handoff;
	struct exporter *exporter; /* NULL without Kafka */
	struct bus_sender *trace_sender;
	struct tracer *tracer;
	struct detector *detector;
	struct job_steerer *steerer;
	struct live_flows *flows;
	struct live_pairs *pairs;
	struct inferrer *inferrer;
	struct step_keeper *steps;
	struct flow_witness witness;
	struct flow_export flow_export;
	struct flow_keeper *flow_keeper;
	struct counter_keeper *counter_keeper;
	struct advice_keeper *advice_keeper;
	struct kill_switch unsaved_stop; /* between two keepers */
	struct explainer *explainer;
	struct notifiers *notifiers;
	struct api_server *api;
	int api_listener; /* between two servers; or -1 */
	struct fault open[OPEN_FAULTS_MAX];
};

static struct reporter reporter_now(const struct localizer *localizer)
{
	struct reporter reporter = localizer->reporter;

	reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);
	return reporter;
}

static json_t *list_faults(void *context)
{
	return store_open_faults(((struct localizer *)context)->store);
}

static json_t *list_jobs(void *context)
{
	return store_jobs(((struct localizer *)context)->store);
}

static int put_job(void *context, json_t *document, json_t **description, struct error *error)
{
	return store_put_job(((struct localizer *)context)->store, document, description, error);
}

static int remove_job(void *context, const char *name, struct error *error)
{
	return store_remove_job(((struct localizer *)context)->store, name, error);
}

static int end_job(void *context, const char *job, json_t **description, struct error *error)
{
	return store_end_job(((struct localizer *)context)->store, job, description, error);
}

static int report_traffic(void *context, const char *job, json_t **report)
{
	return inferrer_report(((struct localizer *)context)->inferrer, job, report);
}

static struct job_set *list_versions(void *context, uint64_t from_ns, uint64_t until_ns)
{
	return store_jobs_between(((struct localizer *)context)->store, from_ns, until_ns);
}

static uint64_t count_job_changes(void *context)
{
	return store_jobs_generation(((struct localizer *)context)->store);
}

static int ask_explainer(void *context, const struct question *question, json_t **answer,
                         struct error *error)
{
	return explainer_ask(((struct localizer *)context)->explainer, question, answer, error);
}

static int list_steps(void *context, const char *job, size_t limit, json_t **report)
{
	return step_keeper_report(((struct localizer *)context)->steps, job, limit, report);
}

static json_t *list_paths(void *context, enum path_reason reason, size_t offset, size_t limit,
                          size_t *total)
{
	struct localizer *localizer = context;
	struct reporter reporter = reporter_now(localizer);

	return path_log_list(localizer->paths, &reporter, reason, offset, limit, total);
}

static json_t *list_flows(void *context, const struct flow_query *query, size_t *total)
{
	struct localizer *localizer = context;
	struct reporter reporter = reporter_now(localizer);

	return live_flows_list(localizer->flows, &reporter, query, clock_now_ns(), total);
}

static void view_ingest(void *context, struct ingest_view *view)
{
	live_flows_view(((struct localizer *)context)->flows, clock_now_ns(), view);
}

static json_t *list_ports(void *context, const struct port_query *query, size_t *total)
{
	return counter_keeper_list(((struct localizer *)context)->counter_keeper, query, total);
}

static void count_ports(void *context, struct own_counter figures[COUNTER_FIGURES])
{
	counter_keeper_figures(((struct localizer *)context)->counter_keeper, figures);
}

static json_t *describe_focus(void *context, const struct snapshot *snapshot, uint32_t limit)
{
	return job_steerer_report(((struct localizer *)context)->steerer, snapshot, limit);
}

static size_t view_notifiers(void *context, struct notifier_view views[CONFIG_NOTIFIERS_MAX])
{
	return notifiers_view(((struct localizer *)context)->notifiers, views);
}

static void take_snapshot(void *context, struct snapshot *snapshot)
{
	detector_snapshot(((struct localizer *)context)->detector, snapshot);
}

static void run_shadow(void *context, const struct shadow_flow *flow, struct shadow_result *result)
{
	tracer_run(((struct localizer *)context)->tracer, *flow, result);
}

static size_t list_counters(void *context, const struct snapshot *snapshot,
                            struct own_counter counters[OWN_COUNTERS_MAX])
{
	struct localizer *localizer = context;
	struct handoff_counts handoff = handoff_counts(localizer->handoff);
	struct store_counts store = store_counts(localizer->store);
	struct history_health history;

	store_health(localizer->store, &history);

	const struct own_counter all[] = {
		{"batch_gaps", "Times that a collector's batches went missing", snapshot->gaps,
	         false},
		{"faults_refused", "Faults not opened because too many were open",
	         snapshot->faults_refused, false},
		{"losses_skipped", "Lost probes left out of a sample, with as many of the passes",
	         snapshot->losses_skipped, false},
		{"fault_events_missed", "Changes of faults that found the queue full",
	         handoff.faults_missed, false},
		{"paths_missed", "Paths that found the queue full", handoff.paths_missed, false},
		{"revisions_dropped", "Revisions of faults dropped before their export",
	         store.revisions_dropped, false},
		{"save_failures", "Times that the history could not be written",
	         store.save_failures, false},
		{"history_ok", "1 while the history is being written, and 0 while it is degraded",
	         !history.failing_since_ns, true},
		{"history_bytes", "Bytes that the history takes", history.bytes, true},
		{"history_unsaved", "Revisions of faults that only memory holds", history.unsaved,
	         true},
		{"reload_ok", "0 while the latest reload stands refused, and otherwise 1",
	         !reload_outcome().problem.text[0], true},
		{"kafka_faults_waiting", "Revisions of faults that no broker has yet", store.outbox,
	         true},
		{"kafka_actions_skipped", "States of steering's journal that a later one overtook",
	         action_feed_skipped(advice_keeper_feed(localizer->advice_keeper)), false},
	};

	_Static_assert(ARRAY_SIZE(all) + ADVICE_COUNTERS + EXPORTER_COUNTERS +
	                               SWITCHBOARD_COUNTERS <=
	                       OWN_COUNTERS_MAX,
	               "raise OWN_COUNTERS_MAX");
	memcpy(counters, all, sizeof(all));
	advice_keeper_counters(localizer->advice_keeper, counters + ARRAY_SIZE(all));

	size_t count = ARRAY_SIZE(all) + ADVICE_COUNTERS;

	exporter_counters(localizer->exporter, counters + count);
	count += EXPORTER_COUNTERS;
	return count + switchboard_counters(localizer->switchboard, counters + count);
}

static json_t *oldest_revisions(void *store, size_t limit)
{
	return store_outbox(store, limit);
}

static void revisions_delivered(void *store, const json_t *revisions)
{
	store_exported(store, revisions);
}

static bool start_flows(struct localizer *localizer, const struct config *config,
                        struct error *error)
{
	struct flow_observer observers[FLOW_OBSERVERS_MAX];
	unsigned n_observers = 0;

	localizer->inferrer = inferrer_new(config->topology, localizer->pairs, localizer->store);
	if (!localizer->inferrer) {
		error_format(error, "out of memory");
		return false;
	}
	observers[n_observers++] =
		(struct flow_observer){inferrer_see, inferrer_tick, localizer->inferrer};
	observers[n_observers++] =
		(struct flow_observer){step_keeper_see, step_keeper_tick, localizer->steps};
	observers[n_observers++] =
		(struct flow_observer){advice_keeper_see_flow, NULL, localizer->advice_keeper};
	localizer->flow_export.publisher = exporter_publisher(localizer->exporter, TOPIC_FLOWS);
	localizer->flow_export.reporter = localizer->reporter;
	if (localizer->exporter)
		observers[n_observers++] = (struct flow_observer){
			flow_export_send, flow_export_tick, &localizer->flow_export};
	localizer->flow_keeper =
		flow_keeper_start(config, localizer->flows, observers, n_observers, error);
	return localizer->flow_keeper != NULL;
}

static bool start_explaining(struct localizer *localizer, const struct config *config,
                             struct error *error)
{
	struct job_witness witness = flow_witness(&localizer->witness);
	struct state_supply supply = {{count_job_changes, list_versions, localizer},
	                              take_snapshot,
	                              list_counters,
	                              advice_keeper_feed(localizer->advice_keeper)};

	store_set_witness(localizer->store, witness);
	localizer->explainer =
		explainer_new(&localizer->reporter, localizer->detector, localizer->store, witness);
	if (!localizer->explainer) {
		error_format(error, "out of memory");
		return false;
	}
	return exporter_start_state(localizer->exporter, &localizer->reporter, config->state_dir,
	                            supply, error);
}

static struct history_backend history_of(struct store *store)
{
	return (struct history_backend){.store = store,
	                                .search = store_search,
	                                .matches = store_matches,
	                                .find = store_find_fault,
	                                .last_event = store_last_event,
	                                .events = store_events,
	                                .acknowledge = store_acknowledge,
	                                .silence = store_silence,
	                                .end_silence = store_end_silence,
	                                .silences = store_silences,
	                                .link = store_link_history,
	                                .health = store_health};
}

static struct api_backend backend_of(struct localizer *localizer)
{
	return (struct api_backend){.context = localizer,
	                            .history = history_of(localizer->store),
	                            .steering = advice_keeper_backend(localizer->advice_keeper),
	                            .faults = list_faults,
	                            .jobs = list_jobs,
	                            .put_job = put_job,
	                            .remove_job = remove_job,
	                            .end_job = end_job,
	                            .explain = ask_explainer,
	                            .versions = list_versions,
	                            .iterations = list_steps,
	                            .traffic = report_traffic,
	                            .paths = list_paths,
	                            .snapshot = take_snapshot,
	                            .counters = list_counters,
	                            .shadow = run_shadow,
	                            .flows = list_flows,
	                            .ports = list_ports,
	                            .port_figures = count_ports,
	                            .focus = describe_focus,
	                            .notifiers = view_notifiers,
	                            .ingest = view_ingest};
}

/* The listener comes first: it makes the state folder, and keeps a second instance out of it. */
static bool open_lasting(struct localizer *localizer, const struct config *config,
                         struct error *error)
{
	localizer->topology = config->topology;
	localizer->listener = bus_listen(config->state_dir, BUS_LOCALIZER, config->topology,
	                                 config->n_planes, error);
	if (localizer->listener)
		localizer->trace_sender = bus_sender_new(config->state_dir, BUS_PROBER, error);
	if (!localizer->trace_sender)
		return false;
	localizer->paths = path_log_new();
	localizer->handoff = handoff_new();
	localizer->flows = live_flows_new(config->topology, config->telemetry.max_flows,
	                                  config->telemetry.idle_ns);
	if (reporter_init(&localizer->reporter, config->topology, (int64_t)clock_to_unix_ns(0)) ||
	    !localizer->paths || !localizer->handoff || !localizer->flows) {
		error_format(error, "out of memory; lower telemetry.max_flows, or add memory");
		return false;
	}
	localizer->store = store_open(&localizer->reporter, config->state_dir,
	                              config->kafka_properties != NULL, error);
	if (!localizer->store || !config->kafka_properties)
		return localizer->store;

	struct outbox outbox = {oldest_revisions, revisions_delivered, localizer->store};

	localizer->exporter = exporter_new(config->kafka_properties, outbox, error);
	return localizer->exporter;
}

static bool start_detection(struct localizer *localizer, const struct config *config,
                            struct error *error)
{
	localizer->advice_keeper = advice_keeper_new(config, &localizer->reporter, error);
	if (!localizer->advice_keeper)
		return false;
	advice_keeper_inherit_stop(localizer->advice_keeper, &localizer->unsaved_stop);
	localizer->counter_keeper = counter_keeper_start(
		config, &localizer->reporter,
		exporter_publisher(localizer->exporter, TOPIC_COUNTERS),
		(struct reading_observer){advice_keeper_see_reading, localizer->advice_keeper},
		error);
	if (!localizer->counter_keeper)
		return false;

	struct detector *detector =
		detector_start(config, localizer->listener, localizer->handoff, localizer->tracer,
	                       localizer->counter_keeper, store_next_fault_id(localizer->store),
	                       localizer->detector, error);

	if (!detector)
		return false;
	detector_stop(localizer->detector);
	localizer->detector = detector;
	detector_recall(detector, localizer->open, store_recall(localizer->store, localizer->open));
	return true;
}

/* Starts all that a reload replaces. */
static bool start_watching(struct localizer *localizer, const struct config *config,
                           struct error *error)
{
	store_set_retention(localizer->store, config->history_keep_ns, config->history_max_bytes);
	localizer->switchboard = config->n_fleet ? switchboard_start(config, error) : NULL;
	if (config->n_fleet && !localizer->switchboard)
		return false;
	localizer->tracer = tracer_new(config->topology, config->planes, config->n_planes,
	                               bus_sink(localizer->trace_sender), bus_new_epoch());
	localizer->pairs = live_pairs_new(config->topology, HEARD_PAIRS_DEFAULT);
	if (!localizer->pairs || !localizer->tracer) {
		error_format(error, "out of memory");
		return false;
	}
	localizer->steps =
		step_keeper_new(config, localizer->store,
	                        exporter_publisher(localizer->exporter, TOPIC_ITERATIONS), error);
	localizer->witness.steps = localizer->steps;
	localizer->witness.pairs = localizer->pairs;
	if (!localizer->steps || !start_detection(localizer, config, error))
		return false;
	localizer->steerer =
		job_steerer_start(config, localizer->store, flow_witness(&localizer->witness),
	                          localizer->detector, error);
	if (localizer->steerer && start_flows(localizer, config, error) &&
	    start_explaining(localizer, config, error) &&
	    advice_keeper_start(localizer->advice_keeper,
	                        (struct advice_sources){localizer->detector, localizer->store,
	                                                localizer->steps, localizer->tracer},
	                        error))
		localizer->notifiers =
			notifiers_start(config, fault_source_of(localizer->store), error);
	if (!localizer->notifiers)
		return false;
	localizer->api = api_start(&config->api, &localizer->reporter, backend_of(localizer),
	                           localizer->api_listener, error);
	localizer->api_listener = -1;
	return localizer->api != NULL;
}

static void keep_faults(struct localizer *localizer)
{
	struct fault fault;

	while (handoff_take_fault(localizer->handoff, &fault))
		store_put_fault(localizer->store, &fault);
	if (!localizer->detector || !handoff_has_gap(localizer->handoff))
		return;
	log_warning("faults changed faster than they could be kept, so some changes were missed; "
	            "the open faults are now up to date again");
	store_reconcile(localizer->store, localizer->open,
	                detector_resume(localizer->detector, localizer->open));
}

/* Returns true if more may be waiting. */
static bool keep_paths(struct localizer *localizer)
{
	struct reporter reporter = reporter_now(localizer);
	struct path_record record;

	for (int i = 0; i < PATHS_PER_TURN; i++) {
		if (!handoff_take_path(localizer->handoff, &record))
			return false;
		path_log_add(localizer->paths, &record);
		exporter_send_path(localizer->exporter, &reporter, &record);
	}
	return true;
}

#define END(part, end) (end(part), (part) = NULL)

/* The detector stays, halted, for the next one to inherit from. */
static void stop_watching(struct localizer *localizer)
{
	END(localizer->notifiers, notifiers_stop);
	advice_keeper_halt(localizer->advice_keeper);
	if (localizer->advice_keeper)
		localizer->unsaved_stop = advice_keeper_unsaved_stop(localizer->advice_keeper);
	exporter_stop_state(localizer->exporter);
	END(localizer->explainer, explainer_free);
	END(localizer->steerer, job_steerer_stop);
	detector_halt(localizer->detector);
	if (localizer->store)
		keep_faults(localizer);
	END(localizer->counter_keeper, counter_keeper_stop);
	END(localizer->flow_keeper, flow_keeper_stop);
	END(localizer->advice_keeper, advice_keeper_free);
	END(localizer->inferrer, inferrer_free);
	if (localizer->store)
		store_suspend(localizer->store);
	END(localizer->steps, step_keeper_free);
	END(localizer->pairs, live_pairs_free);
	END(localizer->tracer, tracer_free);
	END(localizer->switchboard, switchboard_stop);
}

static bool translate_lasting(struct localizer *localizer, const struct config *config)
{
	struct translation translation;

	while (keep_paths(localizer))
		continue;
	reporter_fini(&localizer->reporter);
	localizer->reporter.tiers = NULL;

	bool moved = !translation_init(&translation, localizer->topology, config->topology) &&
	             !reporter_init(&localizer->reporter, config->topology,
	                            (int64_t)clock_to_unix_ns(0)) &&
	             !store_resume(localizer->store, &translation);

	if (moved) {
		localizer->topology = config->topology;
		path_log_translate(localizer->paths, &translation);
		live_flows_set_topology(localizer->flows, config->topology);
		bus_listener_renew(localizer->listener, config->topology, config->n_planes);
	}
	translation_fini(&translation);
	return moved;
}

static int renew(void *context, const struct config *config, struct error *error)
{
	struct localizer *localizer = context;

	tracer_close(localizer->tracer);
	if (localizer->api)
		localizer->api_listener = api_hand_over(localizer->api);
	localizer->api = NULL;
	stop_watching(localizer);
	if (!translate_lasting(localizer, config))
		return error_set(error, ENOMEM, "out of memory");
	return start_watching(localizer, config, error) ? 0 : -EIO;
}

static int serve(struct localizer *localizer, struct error *error)
{
	while (!service_stopping()) {
		watchdog_beat("main");
		if (reload_serve(renew, localizer, error))
			return -EIO;
		handoff_wait(localizer->handoff, TICK_NS);
		keep_faults(localizer);
		store_tick(localizer->store);
		exporter_tick(localizer->exporter, clock_now_ns());
		explainer_tick(localizer->explainer);
		keep_paths(localizer);
		api_tick(localizer->api, clock_now_ns());
	}
	return 0;
}

static void stop(struct localizer *localizer)
{
	tracer_close(localizer->tracer);
	api_stop(localizer->api);
	stop_watching(localizer);
	detector_stop(localizer->detector);
	exporter_close(localizer->exporter);
	live_flows_free(localizer->flows);
	store_close(localizer->store);
	bus_sender_free(localizer->trace_sender);
	handoff_free(localizer->handoff);
	path_log_free(localizer->paths);
	reporter_fini(&localizer->reporter);
	bus_listener_free(localizer->listener);
}

static int run(const struct config *config, struct error *error)
{
	struct localizer *localizer = calloc(1, sizeof(*localizer));
	int status = -EIO;

	if (!localizer)
		return error_set(error, ENOMEM, "out of memory");
	localizer->api_listener = -1;
	if (open_lasting(localizer, config, error) && start_watching(localizer, config, error)) {
		log_info("serving %s/ on %s", config->api.url, config->api.endpoint.listen);
		service_ready();
		status = serve(localizer, error);
	}
	stop(localizer);
	free(localizer);
	return status;
}

static int check(const struct config *config, struct error *error)
{
	if (api_check(&config->api, error) || notifiers_check(config, error))
		return -EINVAL;
	return config->kafka_properties ? kafka_check(config->kafka_properties, error) : 0;
}

int main(int argc, char **argv)
{
	static const struct service service = {
		.summary = "Turns the collector's records into faults, and serves them.",
		.check = check,
		.run = run};

	return service_main(&service, argc, argv);
}
