/*
 * Training jobs on a fabric, modelled as flows: docs/training-simulator.md. The model tells what
 * truly happened; lab/training/taps.h turns that into what switches would export. A seed fixes
 * everything.
 */
#pragma once

#include "lab/sim/fabric.h"
#include "lab/workload.h"
#include "localizer/jobs/job.h"

#define TRAINING_JOBS_MAX 64
#define TRAINING_PATH_MAX 8
#define TRAINING_PAYLOAD_BYTES 4096
#define TRAINING_DSCP 26
#define TRAINING_NEVER UINT64_MAX

struct training_flow;

/* What a controller has put in the switches. */
struct training_detours {
	/* The link that a flow takes from a switch toward a leaf, or NONE to leave it to ECMP. */
	uint32_t (*next_link)(void *context, const struct training_flow *flow, uint32_t node,
	                      uint32_t leaf, uint32_t hash);
	void *context;
};

struct training_settings {
	/* With these, a message that a fault holds up meets the routes of later moments too. */
	struct training_detours detours;
	bool ideal;             /* flows share only their NICs: no placement can do better */
	double link_bits_per_s; /* 0 for 400 Gb/s */
	/* Transfers a second, of 64 KB to 16 MB, between any two NICs and at random times. */
	double background_per_s;
	uint64_t seed;
};

enum training_purpose {
	PURPOSE_JOB,
	PURPOSE_CHECKPOINT,
	PURPOSE_BACKGROUND,
};

/* One direction of a queue pair. */
struct training_flow {
	enum training_purpose purpose;
	uint32_t job;                  /* as added, or NONE */
	const struct job_flow *origin; /* its ranks and role; NULL unless PURPOSE_JOB */
	uint32_t source, destination;  /* NICs */
	uint32_t qp, psn;              /* the number of its next packet */
	uint16_t source_port;
	uint8_t n_links;                   /* 0 if there is no route */
	uint32_t links[TRAINING_PATH_MAX]; /* from NIC to NIC, as routed now */
	uint32_t routed;                   /* tells when that is out of date */
	uint64_t sent_bytes, free_ns;      /* so far, and when the latest message ends */
};

/* One message. It is told before it starts, and the messages of a flow come in order. */
struct training_message {
	const struct training_flow *flow;
	uint64_t start_ns, end_ns; /* TRAINING_NEVER for a try that gets nowhere */
	uint64_t transfer_ns;      /* of that, without waiting for others to begin */
	uint64_t bytes;
	uint32_t psn;
	uint8_t links_passed;
	bool begun;   /* its first packet has been told already, as a try that gets nowhere */
	float marked; /* the share of its packets with an ECN mark */
};

struct training_step {
	uint32_t job, number; /* from 1 */
	uint64_t start_ns,
		end_ns; /* when all ranks were done with the step before, and with this */
	bool warm_up, checkpoint, pause; /* it began with one */
};

/* Either may be NULL. What they are given is valid during the call. */
struct training_observer {
	void (*message)(void *context, const struct training_message *message);
	void (*step)(void *context, const struct training_step *step);
	void *context;
};

struct training;

/* The topology must outlive it. NULL when out of memory. */
struct training *training_new(const struct topology *topology,
                              const struct training_settings *settings,
                              struct training_observer observer);
/* Accepts NULL. */
void training_free(struct training *training);

/* The job needs a layout, and must outlive the model. Returns its index, -EINVAL, -ENOSPC, -ENOMEM.
 */
int training_add_job(struct training *training, const struct job *job,
                     const struct workload *workload);
/* Returns 0, or -ENOSPC beyond DEFECTS_MAX. */
int training_add_defect(struct training *training, const struct defect *defect);

/* Call it when the detours have changed. */
void training_reroute(struct training *training);
/* Takes a cable out of routing for good. */
void training_withdraw(struct training *training, uint32_t link);
/* From now on each of two NICs of a job does the other's work, over new queue pairs. */
void training_swap_nics(struct training *training, uint32_t job, uint32_t one, uint32_t other);

/* Tells every message that starts before that time, and some that start later. */
void training_run_until(struct training *training, uint64_t until_ns);

/* A job's queue pairs, with those for its checkpoints last. */
const struct training_flow *training_flows(const struct training *training, uint32_t job,
                                           size_t *n_flows);
uint32_t training_steps_done(const struct training *training, uint32_t job);
/* Whether it has done its steps, or has run out of retries. */
bool training_has_ended(const struct training *training, uint32_t job);
const struct fabric *training_fabric(const struct training *training);
