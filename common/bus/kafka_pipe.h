/*
 * Carries parcels one way through Kafka, on one topic for each probe server. It favours time over
 * completeness: nothing blocks, nothing is sent twice, and a reader starts at the topics' ends.
 * A pipe belongs to one thread at a time.
 */
#pragma once

#include "common/relay/trunk.h"
#include "common/service/config.h"

/* So much may wait in each pipe. A writer's parcels also expire after two seconds. */
#define KAFKA_PIPE_KIB "65536"

/* The last part of "faultline.bus.SERVER.evidence". */
enum pipe_topic {
	PIPE_EVIDENCE,
	PIPE_FLOWS,
	PIPE_ORDERS,
};

struct kafka_pipe;

/*
 * On a probe server it has that server's topic alone, and in the localizer those of all, numbered
 * in the fleet's order. The process's role gives the direction. No broker need be up. A reader adds
 * to the eventfd `wake` when parcels come. NULL with a message in *error.
 */
struct kafka_pipe *kafka_pipe_open(const struct config *config, enum pipe_topic topic, int wake,
                                   struct error *error);
/* Accepts NULL. */
void kafka_pipe_close(struct kafka_pipe *pipe);

/* A parcel that finds no room is dropped, and its reader notices the gap. */
void kafka_pipe_write(struct kafka_pipe *pipe, unsigned server, const struct parcel *parcel,
                      size_t bytes);
/* Returns false if none waits. A message too long for a parcel comes with *bytes at 0. */
bool kafka_pipe_read(struct kafka_pipe *pipe, unsigned *server, struct parcel *parcel,
                     size_t *bytes);

/* Logs trouble with the brokers. Call it several times a second. */
void kafka_pipe_poll(struct kafka_pipe *pipe);
/* Takes what became of a parcel: skips a backlog, and logs what is for the operator to mend. */
void kafka_pipe_note(struct kafka_pipe *pipe, unsigned server, enum admission admission);
