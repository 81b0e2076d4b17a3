/*
 * Plays a job's steps between the lab's hosts, as RoCEv2 RDMA WRITEs that the receivers
 * acknowledge. A step waits for all its ACKs, so a broken link stalls the job as it would a real
 * one.
 */
#pragma once

#include "lab/netns/fabric.h"

#define TRAINER_PAIRS_MAX 4096
#define TRAINER_SECONDS_MAX 3600

enum trainer_role {
	TRAINER_FORWARD,  /* once for each micro-batch, early in the step */
	TRAINER_BACKWARD, /* likewise, late */
	TRAINER_EXCHANGE, /* in both passes of each */
	TRAINER_GRADIENT, /* at the end */
};

struct trainer_pair {
	uint32_t from, to; /* NICs */
	enum trainer_role role;
};

struct trainer_plan {
	const struct trainer_pair *pairs;
	uint32_t n_pairs;
	uint64_t step_ns, duration_ns;
};

struct trainer_result {
	uint64_t steps, packets, retries;
	uint32_t stuck; /* a pair that was awaiting its ACK in vain at the end, or NONE */
};

struct trainer;

/* Opens the sockets, and leaves this process in a host's namespace. NULL with a message. */
struct trainer *trainer_new(const struct fabric *fabric, const struct trainer_plan *plan,
                            struct error *error);
/* Accepts NULL. */
void trainer_free(struct trainer *trainer);
/* Returns when the plan's duration is over. The fabric is no longer needed. */
struct trainer_result trainer_run(struct trainer *trainer);
