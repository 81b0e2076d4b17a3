/* What became of the port counters that reached the collector. */
#pragma once

#include <stdint.h>

#define TRACKER_COUNTS(X)                                                                        \
	X(SAMPLES, "sflow_samples", "sFlow counter samples")                                     \
	X(NOTICES, "drop_notices", "Drop notices")                                               \
	X(MESSAGES, "gnmi_messages", "gNMI messages that were read")                             \
	X(BAD_MESSAGES, "gnmi_bad_messages", "gNMI messages that could not be read")             \
	X(OLD_MESSAGES, "gnmi_old_messages", "gNMI messages that had waited too long in Kafka")  \
	X(VALUES, "gnmi_values", "gNMI values that a mapping knows")                             \
	X(BAD_VALUES, "gnmi_bad_values", "Mapped gNMI values of the wrong kind")                 \
	X(UNMAPPED, "gnmi_unmapped_values", "gNMI values that no mapping knows")                 \
	X(UNKNOWN_DEVICE, "unknown_device", "Updates from a device that is not in the topology") \
	X(UNKNOWN_PORT, "unknown_port", "Updates for a port that has no link in the topology")   \
	X(LATE, "late", "Updates that came twice or out of order")                               \
	X(RESETS, "resets", "Readings in which counters began anew")                             \
	X(GAPS, "gaps", "Silences too long to take a difference across")                         \
	X(EVICTIONS, "evictions", "Counters and learnt names that a full table gave up")         \
	X(READINGS, "readings", "Readings made for the localizer")                               \
	X(BATCHES_DROPPED, "batches_dropped", "Batches of readings for an absent or slow localizer")

enum tracker_count {
#define X(symbol, name, help) TRACKER_##symbol,
	TRACKER_COUNTS(X)
#undef X
	TRACKER_COUNT_KINDS
};

/* Since the collector started. It comes every second once there is anything to tell. */
struct counter_report {
	uint64_t counts[TRACKER_COUNT_KINDS];
};

const char *tracker_count_name(enum tracker_count count);
const char *tracker_count_help(enum tracker_count count);
