#include "localizer/store/job_offers.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void job_offers_init(struct job_offers *offers)
{
	pthread_mutex_init(&offers->lock, NULL);
	offers->first = offers->count = 0;
}

void job_offers_fini(struct job_offers *offers)
{
	for (struct job_offer offer; job_offers_take(offers, &offer);)
		job_free(offer.job);
}

static struct job_offer *place_for(struct job_offers *offers, const char *name)
{
	for (size_t i = 0; i < JOB_OFFERS_MAX; i++) {
		struct job_offer *offer = &offers->queue[(offers->first + i) % JOB_OFFERS_MAX];

		if (i == offers->count) {
			offers->count++;
			offer->job = NULL;
			snprintf(offer->name, sizeof(offer->name), "%s", name);
			return offer;
		}
		if (strcmp(offer->name, name) == 0)
			return offer;
	}
	return NULL;
}

int job_offers_put(struct job_offers *offers, const char *name, struct job *job)
{
	pthread_mutex_lock(&offers->lock);

	struct job_offer *offer = place_for(offers, name);
	struct job *unwanted = offer ? offer->job : job;

	if (offer)
		offer->job = job;
	pthread_mutex_unlock(&offers->lock);
	job_free(unwanted);
	return offer ? 0 : -ENOBUFS;
}

bool job_offers_take(struct job_offers *offers, struct job_offer *offer)
{
	pthread_mutex_lock(&offers->lock);

	bool taken = offers->count > 0;

	if (taken) {
		*offer = offers->queue[offers->first];
		offers->first = (offers->first + 1) % JOB_OFFERS_MAX;
		offers->count--;
	}
	pthread_mutex_unlock(&offers->lock);
	return taken;
}
