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
/* For qsort() on json_t pointers to faults: the dearest first. */
int report_compare_costs(const void *a, const void *b);

/* RFC 3339; null for 0 and for JOB_NOT_ENDED. */
json_t *report_unix_time(uint64_t unix_ns);
json_t *report_silent_pair(const struct reporter *reporter, uint32_t from, uint32_t to,
                           uint64_t silent_ns);
