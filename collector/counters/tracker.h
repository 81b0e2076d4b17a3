/*
 * Turns the running totals that devices export, by sFlow or gNMI, into readings of the
 * topology's ports (common/model/readings.h). For one thread.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/counter_settings.h"
#include "common/telemetry/records.h"

/* What belongs together arrives in pieces, so a reading waits this long for the rest. */
#define TRACKER_GATHER_NS (50 * NS_PER_MS)
/* Drop notices, and the gauges of sampled packets, are gathered for this long. */
#define TRACKER_SUM_NS (200 * NS_PER_MS)

#define TRACKER_COUNTS(X)                                                                        \
	X(SAMPLES, "sflow_samples", "sFlow counter samples")                                     \
	X(NOTICES, "drop_notices", "Drop notices")                                               \
	X(VALUES, "gnmi_values", "gNMI values that a mapping knows")                             \
	X(BAD_VALUES, "gnmi_bad_values", "Mapped gNMI values of the wrong kind")                 \
	X(UNMAPPED, "gnmi_unmapped_values", "gNMI values that no mapping knows")                 \
	X(UNKNOWN_DEVICE, "unknown_device", "Updates from a device that is not in the topology") \
	X(UNKNOWN_PORT, "unknown_port", "Updates for a port that has no link in the topology")   \
	X(LATE, "late", "Updates that came twice or out of order")                               \
	X(RESETS, "resets", "Readings in which counters began anew")                             \
	X(GAPS, "gaps", "Silences too long to take a difference across")                         \
	X(EVICTIONS, "evictions", "Entries that a full table gave up")                           \
	X(READINGS, "readings", "Readings sent to the localizer")

enum tracker_count {
#define X(symbol, name, help) TRACKER_##symbol,
	TRACKER_COUNTS(X)
#undef X
	TRACKER_COUNT_KINDS
};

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

/* The same for one value of such a message, as a struct gnmi_sink would give it. */
void tracker_take_leaf(struct tracker *tracker, const struct gnmi_leaf *leaf, uint64_t now_ns);

/* Appends what has waited long enough (everything at UINT64_MAX), and flushes the writer. */
void tracker_tick(struct tracker *tracker, uint64_t now_ns);

/* Indexed by enum tracker_count. */
const uint64_t *tracker_counts(const struct tracker *tracker);
