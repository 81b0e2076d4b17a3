#include "localizer/daemon/handoff.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"

struct handoff {
	pthread_mutex_t lock;
	pthread_cond_t fault_ready;
	uint64_t faults_put, faults_taken, paths_put, paths_taken;
	bool overflowed;
	struct handoff_counts counts;
	struct fault faults[HANDOFF_FAULTS_MAX];
	struct path_record paths[HANDOFF_PATHS_MAX];
};

struct handoff *handoff_new(void)
{
	struct handoff *handoff = calloc(1, sizeof(*handoff));

	if (handoff) {
		pthread_mutex_init(&handoff->lock, NULL);
		pthread_cond_init(&handoff->fault_ready, NULL);
	}
	return handoff;
}

void handoff_free(struct handoff *handoff)
{
	free(handoff);
}

void handoff_put_fault(struct handoff *handoff, const struct fault *fault)
{
	pthread_mutex_lock(&handoff->lock);
	handoff->overflowed |= handoff->faults_put - handoff->faults_taken == HANDOFF_FAULTS_MAX;
	if (handoff->overflowed)
		handoff->counts.faults_missed++;
	else
		handoff->faults[handoff->faults_put++ % HANDOFF_FAULTS_MAX] = *fault;
	pthread_mutex_unlock(&handoff->lock);
	pthread_cond_signal(&handoff->fault_ready);
}

void handoff_put_path(struct handoff *handoff, const struct path_record *record)
{
	pthread_mutex_lock(&handoff->lock);
	if (handoff->paths_put - handoff->paths_taken == HANDOFF_PATHS_MAX)
		handoff->counts.paths_missed++;
	else
		handoff->paths[handoff->paths_put++ % HANDOFF_PATHS_MAX] = *record;
	pthread_mutex_unlock(&handoff->lock);
}

void handoff_wait(struct handoff *handoff, uint64_t timeout_ns)
{
	uint64_t until_ns = clock_now_ns() + timeout_ns;
	struct timespec until = {.tv_sec = until_ns / NS_PER_S, .tv_nsec = until_ns % NS_PER_S};

	pthread_mutex_lock(&handoff->lock);
	if (handoff->faults_put == handoff->faults_taken &&
	    handoff->paths_put == handoff->paths_taken)
		pthread_cond_clockwait(&handoff->fault_ready, &handoff->lock, CLOCK_MONOTONIC,
		                       &until);
	pthread_mutex_unlock(&handoff->lock);
}

bool handoff_take_fault(struct handoff *handoff, struct fault *fault)
{
	pthread_mutex_lock(&handoff->lock);

	bool any = handoff->faults_taken < handoff->faults_put;

	if (any)
		*fault = handoff->faults[handoff->faults_taken++ % HANDOFF_FAULTS_MAX];
	pthread_mutex_unlock(&handoff->lock);
	return any;
}

bool handoff_take_path(struct handoff *handoff, struct path_record *record)
{
	pthread_mutex_lock(&handoff->lock);

	bool any = handoff->paths_taken < handoff->paths_put;

	if (any)
		*record = handoff->paths[handoff->paths_taken++ % HANDOFF_PATHS_MAX];
	pthread_mutex_unlock(&handoff->lock);
	return any;
}

bool handoff_has_gap(struct handoff *handoff)
{
	pthread_mutex_lock(&handoff->lock);

	bool gap = handoff->overflowed && handoff->faults_taken == handoff->faults_put;

	pthread_mutex_unlock(&handoff->lock);
	return gap;
}

void handoff_resume(struct handoff *handoff)
{
	pthread_mutex_lock(&handoff->lock);
	handoff->overflowed = false;
	pthread_mutex_unlock(&handoff->lock);
}

struct handoff_counts handoff_counts(struct handoff *handoff)
{
	pthread_mutex_lock(&handoff->lock);

	struct handoff_counts counts = handoff->counts;

	pthread_mutex_unlock(&handoff->lock);
	return counts;
}
