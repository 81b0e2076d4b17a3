/*
 * Turns the running totals that devices export, by sFlow or gNMI, into readings of the
 * topology's ports (common/model/readings.h). For one thread.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/counter_report.h"
#include "common/model/counter_settings.h"
#include "common/telemetry/records.h"

/* What belongs together arrives in pieces, so a reading waits this long for the rest. */
#define TRACKER_GATHER_NS (50 * NS_PER_MS)
/* Drop notices, and the gauges of sampled packets, are gathered for this long. */
#define TRACKER_SUM_NS (200 * NS_PER_MS)

struct gnmi_leaf;
struct tracker;

/*
 * Appends RECORD_READING and RECORD_DISCARD to *writer. All three must outlive the tracker, and
 * settings is NULL for the defaults. Returns NULL if there is no memory.
 */
struct tracker *tracker_new(const struct topology *topology,
                            const struct counter_settings *settings, struct batch_writer *writer);
/* Accepts NULL. */
void tracker_free(struct tracker *tracker);

/*
 * Has the tracker say what it passes over: TRACKER_UNKNOWN_DEVICE with no detail,
 * TRACKER_UNKNOWN_PORT with the port, TRACKER_UNMAPPED and TRACKER_BAD_VALUES with the path.
 * The texts are the exporter's, and may hold anything.
 */
struct tracker_listener {
	void (*skipped)(void *context, enum tracker_count why, const char *device,
	                const char *detail);
	void *context;
};

void tracker_listen(struct tracker *tracker, struct tracker_listener listener);

/* For a struct telemetry_sink whose context is the tracker. The time is the record's arrival. */
void tracker_take_counters(void *context, const struct telemetry_counters *counters);
/* Takes drop notices, queue depths and transit delays, and passes over the rest quickly. */
void tracker_take_traffic(void *context, const struct telemetry_traffic *traffic);

/* Takes one whole JSON value that gnmic wrote. Returns 0, or -EINVAL with the cause in *error. */
int tracker_take_gnmi(struct tracker *tracker, const char *text, size_t length, uint64_t now_ns,
                      struct error *error);

/* The same for one value of such a message. */
void tracker_take_leaf(struct tracker *tracker, const struct gnmi_leaf *leaf, uint64_t now_ns);

/* Appends what has waited long enough (everything at UINT64_MAX), and flushes the writer. */
void tracker_tick(struct tracker *tracker, uint64_t now_ns);

/* Indexed by enum tracker_count. */
const uint64_t *tracker_counts(const struct tracker *tracker);
