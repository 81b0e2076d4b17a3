/*
 * One public topic, with a producer of its own so that no flood fills another topic's queue. It
 * gives each message its schema's version and a record id. It never blocks, and belongs to one
 * thread at a time. docs/kafka.md describes the topics.
 */
#pragma once

#include <stdbool.h>

#include "common/base/line.h"
#include "common/bus/kafka.h"

/* Brokers refuse messages above a megabyte unless told otherwise. */
#define MESSAGE_BYTES_MAX 900000

/* The symbol, the name, the counter of failures, and what the messages are. */
#define TOPIC_LIST(X)                                           \
	X(FAULTS, "faults", "failed", "Revisions of faults")    \
	X(PATHS, "paths", "dropped", "Paths")                   \
	X(LINKS, "links", "dropped", "States of links")         \
	X(FLOWS, "flows", "dropped", "Flow records")            \
	X(COUNTERS, "counters", "dropped", "Ports' readings")   \
	X(ITERATIONS, "iterations", "dropped", "Jobs' steps")   \
	X(TOPOLOGY, "topology", "dropped", "Devices or cables") \
	X(JOBS, "jobs", "dropped", "Versions of jobs")          \
	X(ACTIONS, "actions", "dropped", "Changes of actions")  \
	X(STATUS, "status", "dropped", "Heartbeats")

enum topic {
#define X(symbol, name, failures, what) TOPIC_##symbol,
	TOPIC_LIST(X)
#undef X
	TOPICS
};

struct publisher;

/* No broker need be up. NULL with a message in *error. */
struct publisher *publisher_new(json_t *properties, enum topic topic, struct error *error);
/* Waits up to timeout_ms for what is queued. Accepts NULL. */
void publisher_close(struct publisher *publisher, int timeout_ms);
const char *publisher_topic(const struct publisher *publisher);

/*
 * For a record that is made once. Its id is that of this run and a serial number. If the queue is
 * full it is dropped and counted. Takes the reference, which may be NULL for lack of memory.
 */
void publisher_send(struct publisher *publisher, const char *key, json_t *message);
/* Likewise for an object that has been started and has a member. */
void publisher_send_line(struct publisher *publisher, const char *key, struct line *line);

/*
 * For a record that its owner sends until it arrives. Its id is a hash of its content, and so the
 * same in any run. Takes the reference. Returns 0, -EAGAIN if it should be offered again later, or
 * -EMSGSIZE if it is too large to be tried.
 */
int publisher_offer(struct publisher *publisher, const char *key, json_t *message);
/* Likewise for a tombstone. */
int publisher_offer_tombstone(struct publisher *publisher, const char *key);

/* Collects delivery reports. Call it several times a second. */
void publisher_poll(struct publisher *publisher);
/* The one call that any thread may make. NULL gives zeros. */
struct kafka_counts publisher_counts(const struct publisher *publisher);
