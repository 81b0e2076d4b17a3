/* A tracker that keeps what it sends. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "collector/counters/tracker.h"
#include "common/base/text.h"
#include "tests/unit/counter_fabric.h"
#include "tests/unit/unit.h"

#define SENT_MAX 16
#define SUMMARY_SIZE 1024

static struct {
	struct topology *topology;
	struct counter_settings settings;
	struct tracker *tracker;
	struct batch_writer writer;
	uint64_t now_ns;
	/* Since the last settle() began. */
	unsigned n_readings, n_notices;
	struct port_reading readings[SENT_MAX];
	struct discard_notice notices[SENT_MAX];
	uint64_t sums[READINGS], noticed; /* since the start */
} rig;

static inline int keep_batch(void *context, const struct batch *batch, size_t bytes)
{
	const struct port_reading *readings = (const void *)batch->records;
	const struct discard_notice *notices = (const void *)batch->records;

	(void)context;
	ck_assert_int_eq(batch_check(batch, bytes, rig.topology), 0);
	for (uint32_t i = 0; i < batch->header.count; i++) {
		if (batch->header.type == RECORD_DISCARD) {
			rig.notices[rig.n_notices++ % SENT_MAX] = notices[i];
			rig.noticed += notices[i].count;
			continue;
		}
		rig.readings[rig.n_readings++ % SENT_MAX] = readings[i];
		for (enum reading which = 0; which < READINGS; which++)
			rig.sums[which] += readings[i].values[which];
	}
	return 0;
}

/* Begins anew with rig.settings. */
static inline void restart(void)
{
	tracker_free(rig.tracker);
	batch_writer_init(&rig.writer, (struct batch_sink){keep_batch, NULL}, rig.topology, 0, 1);
	rig.tracker = tracker_new(rig.topology, &rig.settings, &rig.writer);
	ck_assert_ptr_nonnull(rig.tracker);
	memset(rig.sums, 0, sizeof(rig.sums));
}

static inline void rig_start(void)
{
	memset(&rig, 0, sizeof(rig));
	rig.topology = counter_fabric_new();
	ck_assert_ptr_nonnull(rig.topology);
	rig.settings = COUNTER_DEFAULTS;
	rig.now_ns = 1000 * NS_PER_S;
	restart();
}

static inline void rig_stop(void)
{
	tracker_free(rig.tracker);
	topology_free(rig.topology);
}

static inline uint32_t port(const char *name)
{
	return topology_find_port(rig.topology, name);
}

static inline uint64_t count_of(enum tracker_count count)
{
	return tracker_counts(rig.tracker)[count];
}

static inline void summarize(char text[SUMMARY_SIZE], const struct port_reading *reading,
                             uint32_t shown)
{
	text_append(text, SUMMARY_SIZE, "%s[%gs", *text ? " " : "",
	            (double)reading->interval_ns / 1e9);
	if (reading->state)
		text_append(text, SUMMARY_SIZE, " %s", oper_state_name(reading->state));
	text_append(text, SUMMARY_SIZE, "%s%s", reading->flags & READING_RESET ? " reset" : "",
	            reading->flags & READING_FROZEN ? " frozen" : "");
	for (enum reading which = 0; which < READINGS; which++)
		if (reading->known & shown & READING_BIT(which))
			text_append(text, SUMMARY_SIZE, " %s=%lu", reading_name(which),
			            reading->values[which]);
	text_append(text, SUMMARY_SIZE, "]");
}

/* Lets the time pass, and gives the readings that were waiting as "[1s up crc_errors=5] ...". */
static inline const char *settle_showing(double seconds, uint32_t shown)
{
	static char text[SUMMARY_SIZE];

	rig.n_readings = rig.n_notices = 0;
	rig.now_ns += (uint64_t)(seconds * 1e9);
	tracker_tick(rig.tracker, rig.now_ns);
	text[0] = '\0';
	for (unsigned i = 0; i < MIN_OF(rig.n_readings, SENT_MAX); i++)
		summarize(text, &rig.readings[i], shown);
	return text;
}

static inline const char *settle(double seconds)
{
	return settle_showing(seconds, UINT32_MAX);
}

__attribute__((format(printf, 1, 2))) static inline void gnmi(const char *format, ...)
{
	char text[4096];
	struct error error;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	char *json = double_quoted(text);
	int status = tracker_take_gnmi(rig.tracker, json, strlen(json), rig.now_ns, &error);

	free(json);
	ck_assert_msg(status == 0, "%s", error.text);
}
