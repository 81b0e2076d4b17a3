#include "localizer/export/state_export.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/watchdog.h"
#include "localizer/export/action_rows.h"
#include "localizer/export/link_rows.h"
#include "localizer/export/topology_rows.h"
#include "localizer/report/status_report.h"

#define TICK_NS (20 * NS_PER_MS)
#define LOOK_NS (200 * NS_PER_MS)
/* Detection shares its lock with a snapshot, so a slow one is taken less often. */
#define LOOK_REST_FACTOR 20
#define HEARTBEAT_S 1
/* A heartbeat is worth nothing late, so they do not pile up. */
#define HEARTBEATS_QUEUED_MAX 2
#define HEARTBEAT_NAMES_MAX 16

struct state_export {
	struct state_supply supply;
	struct reporter reporter;
	struct snapshot snapshot;
	struct link_rows link_rows;
	struct topology_rows topology_rows;
	struct job_rows job_rows;
	struct action_rows action_rows;
	struct table_export *links, *topology, *jobs, *actions;
	struct publisher *status;
	uint64_t started_ns, look_ns, heartbeat_ns;
	pthread_t thread;
	atomic_bool stopping;
};

static void look(struct state_export *export, uint64_t now_ns)
{
	export->supply.snapshot(export->supply.jobs.context, &export->snapshot);
	export->reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);
	export->look_ns = now_ns + MAX_OF(LOOK_NS, LOOK_REST_FACTOR * (clock_now_ns() - now_ns));
	table_export_touch(export->links);
}

static json_t *describe_counters(const struct state_export *export)
{
	struct own_counter counters[OWN_COUNTERS_MAX];
	size_t count =
		export->supply.counters(export->supply.jobs.context, &export->snapshot, counters);

	return report_own_counters(counters, count);
}

static void beat(struct state_export *export, const char *state, uint64_t now_ns)
{
	const struct reporter *reporter = &export->reporter;
	const struct topology *topology = reporter->topology;
	json_t *message = report_status(reporter, &export->snapshot, HEARTBEAT_NAMES_MAX);
	json_t *more = json_pack(
		"{ss ss so so si sI s{si si si} so so}", "state", state, "release",
		FAULTLINE_VERSION, "started_at", report_time(reporter, export->started_ns),
		"sent_at", report_time(reporter, now_ns), "interval_s", HEARTBEAT_S,
		"links_refresh_s", (json_int_t)(link_rows_refresh_ns(topology) / NS_PER_S),
		"topology", "switches", topology->n_switches, "hosts",
		topology->n_nodes - topology->n_switches, "cables", export->topology_rows.n_cables,
		"counters", describe_counters(export), "steering",
		action_feed_steering(export->supply.actions));

	if (json_object_update_new(message, more)) {
		json_decref(message);
		message = NULL;
	}
	publisher_send(export->status, "localizer", message);
	export->heartbeat_ns = now_ns + HEARTBEAT_S * NS_PER_S;
}

static void tick_jobs(struct state_export *export, uint64_t now_ns)
{
	if (job_rows_update(&export->job_rows, export->jobs))
		table_export_tick(export->jobs, now_ns);
}

static void *run(void *context)
{
	struct state_export *export = context;

	pthread_setname_np(pthread_self(), "export");
	do {
		uint64_t now_ns = clock_now_ns();

		watchdog_beat("export");
		if (now_ns >= export->look_ns)
			look(export, now_ns);
		publisher_poll(export->status);
		if (now_ns >= export->heartbeat_ns &&
		    publisher_counts(export->status).queued < HEARTBEATS_QUEUED_MAX)
			beat(export, "running", now_ns);
		tick_jobs(export, now_ns);
		action_rows_tick(&export->action_rows, export->actions, now_ns);
		table_export_tick(export->topology, now_ns);
		table_export_tick(export->links, now_ns);
		clock_sleep_ns(TICK_NS);
	} while (!export->stopping);
	tick_jobs(export, clock_now_ns());
	action_rows_tick(&export->action_rows, export->actions, clock_now_ns());
	beat(export, "stopped", clock_now_ns());
	return NULL;
}

static void free_export(struct state_export *export)
{
	table_export_free(export->links);
	table_export_free(export->topology);
	table_export_free(export->jobs);
	table_export_free(export->actions);
	action_rows_fini(&export->action_rows);
	job_rows_fini(&export->job_rows);
	topology_rows_fini(&export->topology_rows);
	snapshot_fini(&export->snapshot);
	free(export);
}

struct state_export *state_export_start(struct publisher *const publishers[TOPICS],
                                        const struct reporter *reporter, const char *state_dir,
                                        struct state_supply supply)
{
	struct state_export *export = calloc(1, sizeof(*export));

	if (!export)
		return NULL;
	export->supply = supply;
	export->reporter = *reporter;
	export->status = publishers[TOPIC_STATUS];
	export->started_ns = clock_now_ns();
	export->link_rows = (struct link_rows){&export->reporter, &export->snapshot};
	export->job_rows = (struct job_rows){.topology = reporter->topology, .supply = supply.jobs};
	export->action_rows.feed = supply.actions;
	if (snapshot_init(&export->snapshot, reporter->topology) == 0 &&
	    topology_rows_init(&export->topology_rows, reporter->topology) == 0) {
		export->links = table_export_new(publishers[TOPIC_LINKS], state_dir,
		                                 link_rows_table(&export->link_rows));
		export->topology = table_export_new(publishers[TOPIC_TOPOLOGY], state_dir,
		                                    topology_rows_table(&export->topology_rows));
		export->jobs = table_export_new(publishers[TOPIC_JOBS], state_dir,
		                                job_rows_table(&export->job_rows));
		export->actions = table_export_new(publishers[TOPIC_ACTIONS], state_dir,
		                                   action_rows_table(&export->action_rows));
	}
	if (export->links && export->topology && export->jobs && export->actions &&
	    pthread_create(&export->thread, NULL, run, export) == 0)
		return export;
	free_export(export);
	return NULL;
}

void state_export_stop(struct state_export *export)
{
	if (!export)
		return;
	export->stopping = true;
	pthread_join(export->thread, NULL);
	free_export(export);
}
