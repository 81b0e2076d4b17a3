#include "lab/netns/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "lab/netns/namespace.h"
#include "lab/netns/transfer_streams.h"

struct transfer {
	struct transfer_plan plan;
	pthread_t thread;
	atomic_bool stopping;

	/* The thread's, until it is joined. */
	struct streams *streams;
	uint64_t began_ns, ended_ns;
	uint64_t reported_bytes[TRANSFER_FLOWS_MAX];
	int status;
	struct error error;

	pthread_mutex_t lock; /* of the rest */
	pthread_cond_t changed;
	struct transfer_report reports[TRANSFER_REPORTS_MAX];
	uint64_t written, taken;
	bool over;
};

static int check_end(const struct fabric *fabric, uint32_t id, struct error *error)
{
	const struct nic *nic = &fabric->topology->nics[id];
	char name[PORT_TEXT_SIZE];

	if (nic->uplink != NONE && !fabric_is_server(fabric, nic->host))
		return 0;
	return error_set(error, EINVAL, "%s %s; choose a cabled NIC of a host",
	                 topology_nic_name(fabric->topology, id, name),
	                 nic->uplink == NONE ? "has no cable" : "is a probe server's");
}

static int check_flow(const struct fabric *fabric, const struct transfer_plan *plan,
                      const struct transfer_flow *flow, struct error *error)
{
	const struct topology *topology = fabric->topology;

	if (flow->from >= topology->n_nics || flow->to >= topology->n_nics)
		return error_set(error, EINVAL, "the lab has no such NIC");
	if (check_end(fabric, flow->from, error) || check_end(fabric, flow->to, error))
		return -EINVAL;
	if (topology->nics[flow->from].host == topology->nics[flow->to].host)
		return error_set(error, EINVAL, "both ends are on one host, so it crosses no link");
	if (!flow->source_port || flow->source_port == plan->port)
		return error_set(error, EINVAL, "its source port may be neither 0 nor --port, %u",
		                 plan->port);
	for (const struct transfer_flow *earlier = plan->flows; earlier < flow; earlier++)
		if (earlier->from == flow->from && earlier->to == flow->to &&
		    earlier->source_port == flow->source_port)
			return error_set(error, EINVAL,
			                 "it repeats an earlier one; give it another source port");
	return 0;
}

int transfer_check(const struct fabric *fabric, const struct transfer_plan *plan,
                   struct error *error)
{
	if (!plan->n_flows || plan->n_flows > TRANSFER_FLOWS_MAX || !plan->port ||
	    plan->duration_ns > TRANSFER_SECONDS_MAX * NS_PER_S)
		return error_set(error, EINVAL,
		                 "a transfer has a port and 1 to %d flows, and lasts at most %d s",
		                 TRANSFER_FLOWS_MAX, TRANSFER_SECONDS_MAX);
	for (uint32_t i = 0; i < plan->n_flows; i++) {
		if (check_flow(fabric, plan, &plan->flows[i], error)) {
			error_prefix(error, "flow %u", i + 1);
			return -EINVAL;
		}
	}
	return 0;
}

/* Reports what has been received since the last report. */
static void publish(struct transfer *transfer, uint64_t began_ns, uint64_t ended_ns)
{
	pthread_mutex_lock(&transfer->lock);

	struct transfer_report *report =
		&transfer->reports[transfer->written++ % TRANSFER_REPORTS_MAX];

	if (transfer->written - transfer->taken > TRANSFER_REPORTS_MAX)
		transfer->taken++;
	report->number = transfer->written;
	report->ended_unix_ns = clock_to_unix_ns(ended_ns);
	report->duration_ns = ended_ns - began_ns;
	for (uint32_t i = 0; i < transfer->plan.n_flows; i++) {
		const struct stream_progress *progress = streams_progress(transfer->streams, i);

		report->bytes[i] = progress->received - transfer->reported_bytes[i];
		report->last_ns[i] = elapsed_ns(progress->heard_ns, began_ns);
		transfer->reported_bytes[i] = progress->received;
	}
	pthread_cond_signal(&transfer->changed);
	pthread_mutex_unlock(&transfer->lock);
}

static bool all_received(const struct transfer *transfer, uint64_t total_bytes)
{
	for (uint32_t i = 0; i < transfer->plan.n_flows; i++)
		if (streams_progress(transfer->streams, i)->received < total_bytes)
			return false;
	return true;
}

/* Serves until that time or that total of each flow. Returns false if the transfer ends sooner. */
static bool serve_until(struct transfer *transfer, uint64_t until_ns, uint64_t total_bytes)
{
	uint64_t end_ns = transfer->began_ns + transfer->plan.duration_ns;

	while (!all_received(transfer, total_bytes)) {
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= until_ns && until_ns <= end_ns)
			break;
		if (now_ns >= end_ns || transfer->status || atomic_load(&transfer->stopping))
			return false;
		transfer->status = streams_serve(transfer->streams, MIN_OF(until_ns, end_ns),
		                                 &transfer->error);
	}
	return true;
}

static void run_steps(struct transfer *transfer)
{
	uint64_t total_bytes = 0, began_ns, ended_ns;

	do {
		began_ns = clock_now_ns();
		total_bytes += transfer->plan.step_bytes;
		streams_allow(transfer->streams, total_bytes, began_ns);
		if (!serve_until(transfer, UINT64_MAX, total_bytes))
			return;
		ended_ns = clock_now_ns();
		publish(transfer, began_ns, ended_ns);
	} while (serve_until(transfer, ended_ns + transfer->plan.compute_ns, UINT64_MAX));
}

static void run_without_pause(struct transfer *transfer)
{
	uint64_t began_ns = transfer->began_ns, due_ns = began_ns + TRANSFER_INTERVAL_NS;

	streams_allow(transfer->streams, UINT64_MAX, began_ns);
	for (; serve_until(transfer, due_ns, UINT64_MAX); due_ns += TRANSFER_INTERVAL_NS) {
		uint64_t ended_ns = clock_now_ns();

		publish(transfer, began_ns, ended_ns);
		began_ns = ended_ns;
	}
}

static void *run(void *context)
{
	struct transfer *transfer = context;

	if (transfer->plan.step_bytes)
		run_steps(transfer);
	else
		run_without_pause(transfer);
	transfer->ended_ns = clock_now_ns();
	pthread_mutex_lock(&transfer->lock);
	transfer->over = true;
	pthread_cond_signal(&transfer->changed);
	pthread_mutex_unlock(&transfer->lock);
	return NULL;
}

static int open_streams(struct transfer *transfer, const struct fabric *fabric, struct error *error)
{
	int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	if (home < 0)
		return error_set(error, EIO, "/proc/thread-self/ns/net: %m");
	transfer->began_ns = clock_now_ns();
	transfer->streams = streams_new(fabric, &transfer->plan, transfer->began_ns, error);

	bool failed = namespace_enter(home, error) || !transfer->streams;

	close(home);
	return failed ? -EIO : 0;
}

static int start_thread(struct transfer *transfer, struct error *error)
{
	int code = pthread_create(&transfer->thread, NULL, run, transfer);

	return code ? error_set(error, EIO, "cannot start a thread: %s", strerror(code)) : 0;
}

static void release(struct transfer *transfer)
{
	streams_free(transfer->streams);
	pthread_cond_destroy(&transfer->changed);
	pthread_mutex_destroy(&transfer->lock);
	free(transfer);
}

struct transfer *transfer_start(const struct fabric *fabric, const struct transfer_plan *plan,
                                struct error *error)
{
	if (transfer_check(fabric, plan, error))
		return NULL;

	struct transfer *transfer = calloc(1, sizeof(*transfer));

	if (!transfer) {
		error_format(error, "out of memory");
		return NULL;
	}
	transfer->plan = *plan;
	pthread_mutex_init(&transfer->lock, NULL);
	pthread_cond_init(&transfer->changed, NULL);
	if (open_streams(transfer, fabric, error) == 0 && start_thread(transfer, error) == 0)
		return transfer;
	release(transfer);
	return NULL;
}

int transfer_poll(struct transfer *transfer, uint64_t timeout_ns, struct transfer_report *report)
{
	uint64_t deadline_ns = clock_now_ns() + MIN_OF(timeout_ns, TRANSFER_SECONDS_MAX * NS_PER_S);
	struct timespec deadline = {deadline_ns / NS_PER_S, deadline_ns % NS_PER_S};
	int status = 0;

	pthread_mutex_lock(&transfer->lock);
	while (transfer->taken == transfer->written && !transfer->over)
		if (pthread_cond_clockwait(&transfer->changed, &transfer->lock, CLOCK_MONOTONIC,
		                           &deadline))
			break;
	if (transfer->taken < transfer->written)
		*report = transfer->reports[transfer->taken++ % TRANSFER_REPORTS_MAX];
	else
		status = transfer->over ? -ENODATA : -EAGAIN;
	pthread_mutex_unlock(&transfer->lock);
	return status;
}

int transfer_stop(struct transfer *transfer, struct transfer_totals *totals, struct error *error)
{
	atomic_store(&transfer->stopping, true);
	pthread_join(transfer->thread, NULL);
	*totals = (struct transfer_totals){.duration_ns = transfer->ended_ns - transfer->began_ns,
	                                   .reports = transfer->written};
	for (uint32_t i = 0; i < transfer->plan.n_flows; i++) {
		const struct stream_progress *progress = streams_progress(transfer->streams, i);

		totals->flows[i] = (struct transfer_flow_totals){
			progress->received, progress->reconnections, progress->stalled};
	}

	int status = transfer->status;

	if (status)
		*error = transfer->error;
	release(transfer);
	return status;
}
