#include "collector/daemon/counter_feed.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/counters/tracker.h"
#include "collector/daemon/follower.h"
#include "common/bus/kafka_reader.h"
#include "common/service/clock.h"
#include "common/service/log.h"

/* Then the sockets have their turn again. */
#define KAFKA_BYTES_PER_TURN 65536
#define KAFKA_MESSAGES_PER_TURN 256
/* Each tick may send a batch, so this bounds how often detection is woken. */
#define TICK_NS (5 * NS_PER_MS)
#define REPORT_INTERVAL_NS NS_PER_S

struct input {
	struct counter_feed *feed;
	const char *name;
	struct framer *framer;
	struct follower *follower; /* or */
	struct kafka_reader *kafka;
	struct log_limit bad, old;
};

struct counter_feed {
	const struct counters_config *config;
	struct batch_writer *writer;
	struct tracker *tracker;
	struct input inputs[CONFIG_GNMI_INPUTS_MAX];
	uint64_t now_ns, tick_ns, report_ns;
	uint64_t unframed, old, evictions;
	struct log_limit strangers, bad_values, full;
};

int counter_feed_check(const struct config *config, struct error *error)
{
	for (unsigned i = 0; i < config->counters.n_inputs; i++) {
		const struct gnmi_input *input = &config->counters.inputs[i];

		if (input->kind == GNMI_KAFKA && kafka_reader_check(input->properties, error)) {
			error_prefix(error, "counters.gnmi[%u].properties", i);
			return -EINVAL;
		}
	}
	return 0;
}

static void take_message(void *context, const char *text, size_t length, uint64_t line)
{
	struct input *input = context;
	struct error error;

	(void)line;
	if (tracker_take_gnmi(input->feed->tracker, text, length, input->feed->now_ns, &error))
		log_limited(&input->bad, "%s: %s", input->name, error.text);
}

static void take_problem(void *context, const char *cause, uint64_t line)
{
	struct input *input = context;

	(void)line;
	input->feed->unframed++;
	log_limited(&input->bad, "%s: %s", input->name, cause);
}

/* Ports without a link and paths without a mapping are normal, so they are only counted. */
static void on_skipped(void *context, enum tracker_count why, const char *device,
                       const char *detail)
{
	struct counter_feed *feed = context;

	if (why == TRACKER_UNKNOWN_DEVICE)
		log_limited(&feed->strangers,
		            "counters come from \"%.128s\", which the topology does not know; list "
		            "it in counters.aliases",
		            device);
	else if (why == TRACKER_BAD_VALUES)
		log_limited(&feed->bad_values,
		            "%.128s: the value of %s is not of the kind that its mapping needs",
		            device, detail);
}

static bool open_input(struct input *input, const struct gnmi_input *config, struct error *error)
{
	input->name = config->name;
	input->framer = framer_new(&(struct framer_sink){take_message, take_problem, input});
	if (!input->framer)
		error_format(error, "out of memory");
	else if (config->kind == GNMI_KAFKA)
		input->kafka = kafka_reader_new(config->properties, config->name, error);
	else
		input->follower = follower_new(config, input->framer, error);
	return input->kafka || input->follower;
}

struct counter_feed *counter_feed_new(const struct config *config, struct batch_writer *writer,
                                      struct error *error)
{
	struct counter_feed *feed = calloc(1, sizeof(*feed));

	error_format(error, "out of memory; lower counters.max_series, or add memory");
	if (!feed)
		return NULL;
	feed->config = &config->counters;
	feed->writer = writer;
	feed->tracker = tracker_new(config->topology, &config->counters.settings, writer);
	if (!feed->tracker)
		goto fail;
	tracker_listen(feed->tracker, (struct tracker_listener){on_skipped, feed});
	for (unsigned i = 0; i < feed->config->n_inputs; i++) {
		feed->inputs[i].feed = feed;
		if (!open_input(&feed->inputs[i], &feed->config->inputs[i], error)) {
			error_prefix(error, "counters.gnmi[%u]", i);
			goto fail;
		}
	}
	return feed;
fail:
	counter_feed_free(feed);
	return NULL;
}

void counter_feed_free(struct counter_feed *feed)
{
	if (!feed)
		return;
	for (unsigned i = 0; i < feed->config->n_inputs; i++) {
		kafka_reader_close(feed->inputs[i].kafka);
		follower_free(feed->inputs[i].follower);
		framer_free(feed->inputs[i].framer);
	}
	tracker_free(feed->tracker);
	free(feed);
}

/* A backlog would be taken for what the ports are doing now. */
static bool is_old(struct input *input, const struct kafka_message *message)
{
	uint64_t age_ns = elapsed_ns(clock_read_ns(CLOCK_REALTIME), message->unix_ns);

	if (!message->unix_ns || age_ns <= input->feed->config->settings.stale_ns)
		return false;
	input->feed->old++;
	log_limited(&input->old,
	            "%s: skipping messages that are %.0f s old; if they are new, check the "
	            "producer's clock",
	            input->name, (double)age_ns / NS_PER_S);
	return true;
}

static bool read_topic(struct input *input)
{
	struct kafka_message message;
	size_t bytes = 0;

	for (unsigned i = 0; i < KAFKA_MESSAGES_PER_TURN && bytes < KAFKA_BYTES_PER_TURN; i++) {
		if (!kafka_reader_next(input->kafka, &message))
			return false;
		if (is_old(input, &message))
			continue;
		framer_feed(input->framer, message.bytes, message.length);
		framer_end(input->framer);
		bytes += message.length;
	}
	return true;
}

static void send_report(struct counter_feed *feed)
{
	static const struct counter_report nothing;
	struct counter_report report;

	memcpy(report.counts, tracker_counts(feed->tracker), sizeof(report.counts));
	report.counts[TRACKER_BAD_MESSAGES] += feed->unframed;
	report.counts[TRACKER_OLD_MESSAGES] = feed->old;
	report.counts[TRACKER_BATCHES_DROPPED] = feed->writer->dropped;
	if (report.counts[TRACKER_EVICTIONS] != feed->evictions)
		log_limited(&feed->full,
		            "there are more port counters than the collector keeps, so some stay "
		            "unknown; subscribe to fewer, or raise counters.max_series");
	feed->evictions = report.counts[TRACKER_EVICTIONS];
	if (memcmp(&report, &nothing, sizeof(report)) != 0)
		*(struct counter_report *)batch_append(feed->writer, RECORD_COUNTER_REPORT) =
			report;
}

static bool work(void *context, uint64_t now_ns)
{
	struct counter_feed *feed = context;
	bool more = false;

	feed->now_ns = now_ns;
	for (struct input *input = feed->inputs; input < feed->inputs + feed->config->n_inputs;
	     input++)
		more |= input->kafka ? read_topic(input) : follower_read(input->follower, now_ns);
	if (now_ns >= feed->report_ns) {
		feed->report_ns = now_ns + REPORT_INTERVAL_NS;
		send_report(feed);
	}
	if (now_ns >= feed->tick_ns) {
		feed->tick_ns = now_ns + TICK_NS;
		tracker_tick(feed->tracker, now_ns);
	}
	return more;
}

static void take_traffic(void *feed, const struct telemetry_traffic *traffic)
{
	tracker_take_traffic(((struct counter_feed *)feed)->tracker, traffic);
}

static void take_counters(void *feed, const struct telemetry_counters *counters)
{
	tracker_take_counters(((struct counter_feed *)feed)->tracker, counters);
}

struct ingester_guest counter_feed_guest(struct counter_feed *feed)
{
	return (struct ingester_guest){
		.sink = {take_traffic, take_counters, feed}, .descriptor = -1, .work = work};
}
