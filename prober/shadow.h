/*
 * Sends the shadow probes of a few traces, and keeps their guards. Each trace starts with a bounce
 * that verifies its source leaf's TTL handling. Nothing here ever counts as loss.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/shadow.h"
#include "prober/schedule.h"

struct shadow_trace {
	struct shadow_notice notice; /* its status is the one to give if the trace ended now */
	uint32_t bounce_id;
	uint8_t bounces;
	uint64_t quiet_ns; /* by when all that it has sent has arrived, or never will */
	uint64_t ends_ns;
};

struct shadows {
	unsigned n_traces;
	struct shadow_trace traces[SHADOW_TRACES_MAX]; /* the oldest first */
	struct schedule *schedule;                     /* whose caps shadow probes share */
	struct batch_writer *to_collector;
	uint8_t *distances;     /* by switch, from the prober's */
	uint64_t *leaf_free_ns; /* by switch: when it may be loaded again */
	uint32_t next_id;
	struct random random;
};

/* Returns 0 or -ENOMEM; shadows_fini() is due either way. */
int shadows_init(struct shadows *shadows, struct schedule *schedule,
                 struct batch_writer *to_collector, uint64_t seed);
void shadows_fini(struct shadows *shadows);

/* Starts a trace for each flow of the batch, or gives notice at once of why not. */
void shadows_request(struct shadows *shadows, const struct batch *batch, enum port_state port,
                     uint64_t now_ns);

/* Writes one frame if any is due, and returns its length or 0. */
uint16_t shadows_send(struct shadows *shadows, uint8_t *frame,
                      const uint8_t ethernet[ETHERNET_BYTES], uint64_t now_ns);

/* Returns true if the frame is a bounce that a trace waits for. */
bool shadows_receive(struct shadows *shadows, struct cursor frame);

/* Gives notice of the traces that have ended. */
void shadows_tick(struct shadows *shadows, uint64_t now_ns);
