/* Which phases' flows are on each link, and how much they slow each other. */
#pragma once

#include "localizer/advise/timetable.h"

struct tenant {
	uint32_t phase, count;
	uint32_t next; /* 0 ends the list */
};

struct crowding {
	const struct timetable *timetable;
	const float *capacity; /* by link, as a share of the usual one; 0 if routes avoid it */
	struct way *ways;      /* by flow */
	uint32_t *first;       /* by link: into tenants */
	struct tenant *tenants;
	uint32_t n_tenants, first_free;
	bool surely; /* the caller's: leave out the flows that meet only by chance */
};

/*
 * Starts with each flow where it was seen. The arguments must outlive it. Returns 0 or -ENOMEM;
 * crowding_fini() is due either way.
 */
int crowding_init(struct crowding *crowding, const struct timetable *timetable,
                  const float *capacity, uint32_t n_links);
/* Leaves it zeroed. */
void crowding_fini(struct crowding *crowding);

/* Takes a flow off its way, and puts it on one. */
void crowding_lift(struct crowding *crowding, uint32_t flow);
void crowding_put(struct crowding *crowding, uint32_t flow, const struct way *way);

/* How many times as long as alone a flow of the phase would take, if it joined the link. */
double crowding_joining(const struct crowding *crowding, uint32_t link, uint32_t phase);
/* Likewise for one that is on it. */
double crowding_on(const struct crowding *crowding, uint32_t link, uint32_t phase);
/* Likewise at the busier of a flow's two NICs, which no path can better. */
double crowding_at_nics(const struct crowding *crowding, uint32_t flow);

/* For each flow: that figure at the worst link of its collective. */
void crowding_foresee(const struct crowding *crowding, float *slowdowns);

/* The share of its time that a job's transfers would take with those slowdowns. */
double crowding_job_time(const struct timetable *timetable, const float *slowdowns, uint32_t job);
