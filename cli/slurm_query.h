/* Asks the Slurm commands of this machine where a job runs, or ran. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct slurm_job {
	char *hosts;     /* a hostlist; the caller frees it */
	uint64_t end_ns; /* Unix time, or 0 while it runs */
};

/* "4711", or "4711_3" of an array. */
bool slurm_is_job_id(const char *text);
/* False if neither squeue nor sacct is there and knows of hosts. */
bool slurm_query(const char *id, struct slurm_job *job);
