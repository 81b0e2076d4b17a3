/* Changes of inferred jobs on their way to the store, from threads that must not wait for it. */
#pragma once

#include <pthread.h>

#include "localizer/store/job_table.h"

#define JOB_OFFERS_MAX (2 * JOBS_MAX)

struct job_offer {
	char name[NAME_MAX_BYTES + 1];
	struct job *job; /* NULL ends the job */
};

struct job_offers {
	pthread_mutex_t lock;
	size_t first, count;
	struct job_offer queue[JOB_OFFERS_MAX];
};

void job_offers_init(struct job_offers *offers);
void job_offers_fini(struct job_offers *offers);
/* Takes the job, on failure too, and supersedes an offer of its name. Returns 0 or -ENOBUFS. */
int job_offers_put(struct job_offers *offers, const char *name, struct job *job);
/* The caller owns offer->job. */
bool job_offers_take(struct job_offers *offers, struct job_offer *offer);
