#include "localizer/export/exporter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/service/clock.h"
#include "localizer/report/reporter.h"

#define ROUND_FAULTS_MAX 32
#define RETRY_NS NS_PER_S
#define CLOSE_NS NS_PER_S
#define CLOSE_STEP_NS (5 * NS_PER_MS)
/* Brokers refuse messages above a megabyte unless told otherwise. */
#define MESSAGE_BYTES_MAX 900000

struct exporter {
	/* A producer each, so that a flood of paths cannot fill the faults' queue. */
	struct kafka *faults, *paths;
	struct outbox outbox;
	/* The revisions on their way. If any fails, all of them go again. */
	json_t *round;
	struct kafka_counts before_round;
	uint64_t retry_ns;

	pthread_mutex_t counts_lock;
	struct exporter_counts counts;
};

struct exporter *exporter_new(json_t *properties, struct outbox outbox, struct error *error)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter) {
		error_format(error, "out of memory");
		return NULL;
	}
	pthread_mutex_init(&exporter->counts_lock, NULL);
	exporter->outbox = outbox;
	exporter->faults = kafka_new(properties, error);
	exporter->paths = exporter->faults ? kafka_new(properties, error) : NULL;
	if (exporter->paths)
		return exporter;
	kafka_close(exporter->faults, 0);
	free(exporter);
	return NULL;
}

/* "rank_count" still tells how many there are. */
static char *dump_without_ranks(const json_t *fault)
{
	json_t *copy = json_deep_copy(fault), *job;
	size_t i;

	json_array_foreach(json_object_get(copy, "jobs"), i, job)
		json_array_clear(json_object_get(job, "ranks"));

	char *text = json_dumps(copy, REPORT_DUMP_FLAGS);

	json_decref(copy);
	return text;
}

/* Returns false when out of memory. */
static bool send_fault(struct exporter *exporter, const json_t *fault)
{
	char *text = json_dumps(fault, REPORT_DUMP_FLAGS);
	char key[24];

	if (text && strlen(text) > MESSAGE_BYTES_MAX) {
		free(text);
		text = dump_without_ranks(fault);
	}
	if (!text)
		return false;
	snprintf(key, sizeof(key), "%" JSON_INTEGER_FORMAT,
	         json_integer_value(json_object_get(fault, "id")));
	kafka_send(exporter->faults, TOPIC_FAULTS, key, text, strlen(text));
	free(text);
	return true;
}

static void start_round(struct exporter *exporter)
{
	json_t *round = exporter->outbox.oldest(exporter->outbox.context, ROUND_FAULTS_MAX);
	size_t sent = 0;

	exporter->before_round = kafka_counts(exporter->faults);
	while (sent < json_array_size(round) && send_fault(exporter, json_array_get(round, sent)))
		sent++;
	while (json_array_size(round) > sent)
		json_array_remove(round, sent);
	if (sent)
		exporter->round = round;
	else
		json_decref(round);
}

static void finish_round(struct exporter *exporter, uint64_t now_ns)
{
	struct kafka_counts counts = kafka_counts(exporter->faults);
	uint64_t delivered = counts.delivered - exporter->before_round.delivered;
	uint64_t dropped = counts.dropped - exporter->before_round.dropped;

	if (delivered + dropped < json_array_size(exporter->round))
		return;
	if (dropped == 0)
		exporter->outbox.delivered(exporter->outbox.context, exporter->round);
	else
		exporter->retry_ns = now_ns + RETRY_NS;
	json_decref(exporter->round);
	exporter->round = NULL;
}

void exporter_tick(struct exporter *exporter, uint64_t now_ns)
{
	kafka_poll(exporter->faults);
	kafka_poll(exporter->paths);
	if (exporter->round)
		finish_round(exporter, now_ns);
	if (!exporter->round && now_ns >= exporter->retry_ns)
		start_round(exporter);
	pthread_mutex_lock(&exporter->counts_lock);
	exporter->counts = (struct exporter_counts){kafka_counts(exporter->faults),
	                                            kafka_counts(exporter->paths)};
	pthread_mutex_unlock(&exporter->counts_lock);
}

void exporter_close(struct exporter *exporter)
{
	uint64_t deadline_ns = clock_now_ns() + CLOSE_NS;

	if (!exporter)
		return;
	do {
		clock_sleep_ns(CLOSE_STEP_NS);
		exporter_tick(exporter, clock_now_ns());
	} while (exporter->round && clock_now_ns() < deadline_ns);
	kafka_close(exporter->faults, 0);
	kafka_close(exporter->paths, (int)(elapsed_ns(deadline_ns, clock_now_ns()) / NS_PER_MS));
	json_decref(exporter->round);
	free(exporter);
}

void exporter_send_path(struct exporter *exporter, json_t *path)
{
	json_t *via = json_object_get(path, "via"), *target = json_object_get(path, "target");
	const char *key = json_string_value(
		json_is_string(target) ? target : json_array_get(via, json_array_size(via) - 1));
	char *text = json_dumps(path, REPORT_DUMP_FLAGS);

	if (text)
		kafka_send(exporter->paths, TOPIC_PATHS, key, text, strlen(text));
	free(text);
	json_decref(path);
}

struct exporter_counts exporter_counts(struct exporter *exporter)
{
	pthread_mutex_lock(&exporter->counts_lock);

	struct exporter_counts counts = exporter->counts;

	pthread_mutex_unlock(&exporter->counts_lock);
	return counts;
}
