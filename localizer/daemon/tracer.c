#include "localizer/daemon/tracer.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/service/clock.h"

#define WAIT_NS (SHADOW_TRACE_NS + NS_PER_S)

struct waiter {
	struct shadow_result *result; /* NULL marks a free entry */
	uint32_t request;
	bool answered;
};

struct tracer {
	const struct topology *topology;
	const struct plane *planes;
	unsigned n_planes;
	bool *reaches[FLEET_MAX]; /* by switch */

	pthread_mutex_t send_lock;
	struct batch_writer to_probers[FLEET_MAX];

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct waiter waiters[SHADOW_TRACES_MAX];
	uint32_t next_request;
	bool closed;
};

struct tracer *tracer_new(const struct topology *topology, const struct plane *planes,
                          unsigned n_planes, struct batch_sink probers, uint64_t epoch)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return NULL;
	tracer->topology = topology;
	tracer->planes = planes;
	tracer->n_planes = n_planes;
	tracer->next_request = epoch;
	pthread_mutex_init(&tracer->send_lock, NULL);
	pthread_mutex_init(&tracer->lock, NULL);
	pthread_cond_init(&tracer->changed, NULL);
	for (unsigned i = 0; i < n_planes; i++) {
		batch_writer_init(&tracer->to_probers[i], probers, topology, i, epoch);
		tracer->reaches[i] = plane_switches(&planes[i], topology);
		if (!tracer->reaches[i]) {
			tracer_free(tracer);
			return NULL;
		}
	}
	return tracer;
}

void tracer_free(struct tracer *tracer)
{
	for (unsigned i = 0; tracer && i < tracer->n_planes; i++)
		free(tracer->reaches[i]);
	free(tracer);
}

/* A leaf always gets the same prober, so that one prober's cap is the leaf's. */
static enum shadow_status choose_plane(const struct tracer *tracer, const struct shadow_flow *flow,
                                       unsigned *plane)
{
	uint32_t leaf = topology_nic_switch(tracer->topology, flow->source);
	enum shadow_status refusal = SHADOW_NO_PLANE;

	for (*plane = 0; *plane < tracer->n_planes; ++*plane) {
		if (!tracer->reaches[*plane][leaf])
			continue;
		if (tracer->planes[*plane].shadow_dscp)
			return flow->source_port ? SHADOW_SENT : SHADOW_NO_SPORT;
		refusal = SHADOW_OFF;
	}
	return refusal;
}

/* NULL if too many wait already. */
static struct waiter *enter(struct tracer *tracer, struct shadow_result *result)
{
	struct waiter *waiter = NULL;

	pthread_mutex_lock(&tracer->lock);
	for (unsigned i = 0; i < SHADOW_TRACES_MAX; i++)
		if (!tracer->waiters[i].result)
			waiter = &tracer->waiters[i];
	result->notice.status = waiter ? SHADOW_NO_ANSWER : SHADOW_BUSY;
	if (waiter)
		*waiter = (struct waiter){.result = result, .request = tracer->next_request++};
	pthread_mutex_unlock(&tracer->lock);
	return waiter;
}

/* Returns false if the prober is absent. */
static bool ask(struct tracer *tracer, unsigned plane, const struct shadow_flow *flow)
{
	struct batch_writer *writer = &tracer->to_probers[plane];

	pthread_mutex_lock(&tracer->send_lock);
	writer->dropped = 0;
	*(struct shadow_flow *)batch_append(writer, RECORD_SHADOW_FLOW) = *flow;
	batch_flush(writer);

	bool sent = !writer->dropped;

	pthread_mutex_unlock(&tracer->send_lock);
	return sent;
}

static void leave_when_answered(struct tracer *tracer, struct waiter *waiter, uint64_t timeout_ns)
{
	uint64_t until_ns = clock_now_ns() + timeout_ns;
	struct timespec until = {.tv_sec = until_ns / NS_PER_S, .tv_nsec = until_ns % NS_PER_S};
	int status = 0;

	pthread_mutex_lock(&tracer->lock);
	while (!waiter->answered && !tracer->closed && status == 0)
		status = pthread_cond_clockwait(&tracer->changed, &tracer->lock, CLOCK_MONOTONIC,
		                                &until);
	waiter->result = NULL;
	pthread_mutex_unlock(&tracer->lock);
}

void tracer_run(struct tracer *tracer, struct shadow_flow flow, struct shadow_result *result)
{
	unsigned plane;

	*result = (struct shadow_result){.notice.status = choose_plane(tracer, &flow, &plane)};

	struct waiter *waiter = result->notice.status == SHADOW_SENT ? enter(tracer, result) : NULL;

	if (!waiter)
		return;
	flow.request = waiter->request;
	leave_when_answered(tracer, waiter, ask(tracer, plane, &flow) ? WAIT_NS : 0);
}

void tracer_handle(struct tracer *tracer, const struct batch *batch)
{
	const struct shadow_result *results = (const void *)batch->records;

	pthread_mutex_lock(&tracer->lock);
	for (uint32_t i = 0; i < batch->header.count; i++) {
		for (unsigned j = 0; j < SHADOW_TRACES_MAX; j++) {
			struct waiter *waiter = &tracer->waiters[j];

			if (waiter->result && waiter->request == results[i].notice.flow.request) {
				*waiter->result = results[i];
				waiter->answered = true;
			}
		}
	}
	pthread_mutex_unlock(&tracer->lock);
	pthread_cond_broadcast(&tracer->changed);
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	pthread_mutex_lock(&tracer->lock);
	tracer->closed = true;
	pthread_mutex_unlock(&tracer->lock);
	pthread_cond_broadcast(&tracer->changed);
}
