/*
 * Each job's flows by when in its step they send. Flows that send alike form a phase. Two phases of
 * one job compete only in the slices that they share; those of two jobs drift past each other.
 */
#pragma once

#include "localizer/advise/beat.h"
#include "localizer/advise/profile.h"
#include "localizer/advise/sightings.h"

#define SLICES 64
/* A further flow joins the phase that it is most like. */
#define PHASES_PER_JOB 64
/* A phase that is busy for less of the time is not worth a path of its own. */
#define PHASE_MATTERS 0.005

struct phase {
	uint32_t job;          /* among the beats; the one past them holds flows of no known step */
	uint32_t first, count; /* flows */
	uint32_t first_of_job; /* the phases of a job are adjacent */
	uint64_t mask;         /* the slices of its first flow */
	float active[SLICES];  /* the share of each in which one of its flows sends */
	float load;            /* the share of a link that each of its flows does fill */
	float duty;            /* the share of the time that one needs a link to itself */
	float busy;            /* the share that it takes */
	float overlap[PHASES_PER_JOB]; /* with each phase of its job, from 0 to 1 */
};

struct timed_flow {
	struct flow_name name;
	uint16_t source_port, destination_port;
	struct way way;
	uint32_t phase;
	uint32_t collective; /* its lowest flow: those of one phase that share NICs end together */
	uint64_t heard_ns;
	float rate, speed; /* bytes a second: over all the time, and while it sends */
	bool timed;        /* that speed is of whole messages */
	bool fresh;        /* its whole way has been seen lately, and since routes last changed */
};

struct timetable {
	struct timed_flow *flows; /* by phase */
	struct phase *phases;     /* by job */
	struct beat *beats;       /* copies, without their jobs, and then an empty one */
	uint32_t n_flows, n_phases, n_beats;
	uint64_t heard_ns; /* the latest of any flow */
};

struct timetable_sources {
	const struct topology *topology;
	struct sightings *sightings;
	const struct profile *profiles; /* by link, or NULL */
	const struct beat *beats;
	uint32_t n_beats;
	double link_bytes_per_s;
	uint64_t now_ns, stale_ns, changed_ns;
};

/* Returns 0 or -ENOMEM; timetable_fini() is due either way. */
int timetable_init(struct timetable *timetable, const struct timetable_sources *sources);
/* Leaves it zeroed. */
void timetable_fini(struct timetable *timetable);

/* How much a flow of another phase on its link holds up a flow, where a twin counts as 1. */
float timetable_clash(const struct timetable *timetable, uint32_t phase, uint32_t other);

static inline bool timetable_has_step(const struct timetable *timetable, const struct phase *phase)
{
	return phase->job < timetable->n_beats;
}

/* Whether two phases meet in every step, rather than whenever their jobs happen to coincide. */
bool timetable_always_meet(const struct timetable *timetable, uint32_t phase, uint32_t other);

/* A bit for each slice in which a phase sends at least this share of its most. */
uint64_t phase_busy_slices(const struct phase *phase, double share);

/* Of a phase's job, or 0. */
static inline uint64_t timetable_period_ns(const struct timetable *timetable, uint32_t phase)
{
	return timetable->beats[timetable->phases[phase].job].period_ns;
}

/* Whether a phase is known well enough, and weighs enough, to have its flows placed. */
bool timetable_matters(const struct timetable *timetable, const struct phase *phase);

/* "" for the flows of no known step. */
static inline const char *timetable_job_name(const struct timetable *timetable, uint32_t job)
{
	return timetable->beats[job].name;
}
