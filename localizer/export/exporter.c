#include "localizer/export/exporter.h"

#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/report/path_report.h"

#define CLOSE_NS NS_PER_S
#define CLOSE_STEP_NS (5 * NS_PER_MS)

struct exporter {
	struct publisher *publishers[TOPICS];
	struct fault_export faults;
	struct state_export *state;
	uint64_t heartbeats;
	atomic_uint_fast64_t heard_ns; /* when a broker last took one */
};

static void free_exporter(struct exporter *exporter, uint64_t deadline_ns)
{
	for (enum topic topic = 0; topic < TOPICS; topic++)
		publisher_close(exporter->publishers[topic],
		                (int)(elapsed_ns(deadline_ns, clock_now_ns()) / NS_PER_MS));
	fault_export_fini(&exporter->faults);
	free(exporter);
}

struct exporter *exporter_new(json_t *properties, struct outbox outbox, struct error *error)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter) {
		error_format(error, "out of memory");
		return NULL;
	}
	for (enum topic topic = 0; topic < TOPICS; topic++) {
		exporter->publishers[topic] = publisher_new(properties, topic, error);
		if (!exporter->publishers[topic]) {
			free_exporter(exporter, 0);
			return NULL;
		}
	}
	exporter->faults = (struct fault_export){.publisher = exporter->publishers[TOPIC_FAULTS],
	                                         .outbox = outbox};
	exporter->heard_ns = clock_now_ns();
	return exporter;
}

void exporter_close(struct exporter *exporter)
{
	uint64_t deadline_ns = clock_now_ns() + CLOSE_NS;

	if (!exporter)
		return;
	while (fault_export_tick(&exporter->faults, clock_now_ns()) && clock_now_ns() < deadline_ns)
		clock_sleep_ns(CLOSE_STEP_NS);
	free_exporter(exporter, deadline_ns);
}

struct publisher *exporter_publisher(struct exporter *exporter, enum topic topic)
{
	return exporter ? exporter->publishers[topic] : NULL;
}

bool exporter_start_state(struct exporter *exporter, const struct reporter *reporter,
                          const char *state_dir, struct state_supply supply, struct error *error)
{
	if (!exporter)
		return true;
	exporter->state = state_export_start(exporter->publishers, reporter, state_dir, supply);
	if (!exporter->state)
		error_format(error, "cannot start the export to Kafka: out of memory or threads");
	return exporter->state != NULL;
}

void exporter_stop_state(struct exporter *exporter)
{
	if (!exporter)
		return;
	state_export_stop(exporter->state);
	exporter->state = NULL;
}

void exporter_tick(struct exporter *exporter, uint64_t now_ns)
{
	if (!exporter)
		return;
	fault_export_tick(&exporter->faults, now_ns);
	publisher_poll(exporter->publishers[TOPIC_PATHS]);

	uint64_t heartbeats = publisher_counts(exporter->publishers[TOPIC_STATUS]).delivered;

	if (heartbeats != exporter->heartbeats)
		exporter->heard_ns = now_ns;
	exporter->heartbeats = heartbeats;
}

void exporter_send_path(struct exporter *exporter, const struct reporter *reporter,
                        const struct path_record *record)
{
	if (!exporter)
		return;

	json_t *path = report_path(reporter, record, NULL);
	json_t *via = json_object_get(path, "via"), *target = json_object_get(path, "target");
	json_t *key =
		json_is_string(target) ? target : json_array_get(via, json_array_size(via) - 1);

	publisher_send(exporter->publishers[TOPIC_PATHS], json_string_value(key),
	               json_incref(path));
	json_decref(path);
}

void exporter_counters(const struct exporter *exporter,
                       struct own_counter counters[EXPORTER_COUNTERS])
{
#define X(symbol, name, failures, what)                                       \
	{{"kafka_" name "_delivered", what " that a broker took", 0, false},  \
	 {"kafka_" name "_" failures, what " that no broker took", 0, false}, \
	 {"kafka_" name "_queued", what " on their way to a broker", 0, true}},
	static const struct own_counter named[TOPICS][3] = {TOPIC_LIST(X)};
#undef X

	for (enum topic topic = 0; topic < TOPICS; topic++, counters += 3) {
		struct kafka_counts counts =
			publisher_counts(exporter ? exporter->publishers[topic] : NULL);

		memcpy(counters, named[topic], sizeof(named[topic]));
		counters[0].value = counts.delivered;
		counters[1].value = counts.dropped;
		counters[2].value = counts.queued;
	}
	*counters = (struct own_counter){
		"kafka_silent_seconds", "Time since a broker last took a heartbeat",
		exporter ? elapsed_ns(clock_now_ns(), exporter->heard_ns) / NS_PER_S : 0, true};
}
