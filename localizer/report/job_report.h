/* Jobs, and what a fault does to them. JSON is a new reference, or NULL when out of memory. */
#pragma once

#include "localizer/jobs/toll.h"
#include "localizer/report/reporter.h"

#define IMPACT_NICS_SHOWN 64
#define JOB_HOSTS_SHOWN 16384

json_t *report_job(const struct job_version *version);
/* The same with "host_names", which is null beyond JOB_HOSTS_SHOWN. */
json_t *report_job_with_hosts(const struct topology *topology, const struct job_version *version);
/* A member of a fault's "jobs", but for its version and cost. */
json_t *report_impact(const struct topology *topology, const struct job *job,
                      const struct impact *impact);
/* Takes a fault, and sets its "jobs" and "cost". */
json_t *report_toll(json_t *fault, const struct reporter *reporter, const struct toll *toll);
/* Gives a toll's stakes the costs that a fault was published with. */
void report_read_toll(const json_t *fault, struct toll *toll);

/* What faults are ranked by, the weightiest first. */
enum {
	WEIGHT_HOURS,
	WEIGHT_GPUS_OBSERVED,
	WEIGHT_GPUS,
	WEIGHT_ID,
	WEIGHTS
};

/* The weights must be zeroed. */
void report_weigh(const json_t *fault, double weights[WEIGHTS]);
int report_compare_weights(const double first[WEIGHTS], const double second[WEIGHTS]);
/* For qsort() on json_t pointers to faults: the dearest first. */
int report_compare_costs(const void *a, const void *b);

/* RFC 3339; null for 0 and for JOB_NOT_ENDED. */
json_t *report_unix_time(uint64_t unix_ns);
json_t *report_silent_pair(const struct reporter *reporter, uint32_t from, uint32_t to,
                           uint64_t silent_ns);
