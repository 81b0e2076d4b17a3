/*
 * The inferred jobs over time: it keeps their names from one discovery to the next, and passes on
 * a change only once it has lasted. A job that falls silent keeps its last skeleton.
 */
#pragma once

#include "localizer/infer/discovery.h"

/* Flows cannot tell a job that hangs from one that has finished. After this it has finished. */
#define ROSTER_SILENCE_NS (1800 * NS_PER_S)
/* How long a new job or a great change must last, and how long a small one. */
#define ROSTER_SETTLE_NS (2 * NS_PER_S)
#define ROSTER_TRICKLE_NS (60 * NS_PER_S)

struct roster_sink {
	/* Takes the job, also when it refuses it. Returns 0 if it was accepted. */
	int (*offer)(void *context, struct job *job);
	void (*end)(void *context, const char *name);
	void *context;
};

struct roster;

/* Holds DISCOVERY_JOBS_MAX jobs. The topology must outlive it. NULL when out of memory. */
struct roster *roster_new(const struct topology *topology, struct roster_sink sink);
/* Accepts NULL, and ends no job. */
void roster_free(struct roster *roster);

/* Copies a job that was inferred before a restart. */
void roster_adopt(struct roster *roster, const struct job *job, uint64_t now_ns);
/* `declared` tells by NIC whether a declared job has it: traffic there is that job's. */
void roster_update(struct roster *roster, const struct discovery *discovery, const bool *declared,
                   uint64_t now_ns);
