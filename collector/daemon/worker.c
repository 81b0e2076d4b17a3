#include "collector/daemon/worker.h"

#include "collector/daemon/patience.h"

#define ERRANDS 1024
#define FINDINGS 4096
#define GATHERINGS 4

/* Otherwise a worker could hold up the caller, and so another worker that the judge waits for. */
_Static_assert(FINDINGS >= BATCH_BYTES_MAX / sizeof(struct outcome), "a batch's findings must fit");

static size_t stream_bytes(const struct worker *worker)
{
	return worker->streams.n_switches * sizeof(struct stream_record);
}

int worker_init(struct worker *worker, const struct topology *topology, const struct plane *plane,
                uint32_t n_slots)
{
	if (streams_init(&worker->streams, topology) ||
	    intake_init(&worker->intake, topology, plane, n_slots, &worker->streams,
	                &worker->counts) ||
	    ring_init(&worker->errands, ERRANDS, sizeof(struct errand)) ||
	    ring_init(&worker->findings, FINDINGS, sizeof(struct finding)))
		return -ENOMEM;
	return ring_init(&worker->arrivals, GATHERINGS,
	                 sizeof(struct arrivals) + stream_bytes(worker));
}

void worker_fini(struct worker *worker)
{
	ring_fini(&worker->arrivals);
	ring_fini(&worker->findings);
	ring_fini(&worker->errands);
	intake_fini(&worker->intake);
	streams_fini(&worker->streams);
}

static void take(struct worker *worker, const struct errand *errand)
{
	for (unsigned i = 0; i < errand->count; i++) {
		struct finding *finding = patience_claim(&worker->findings);
		struct joined *joined = &finding->joined;

		join_take(&worker->intake.join, errand->ids[i], joined);
		if (!joined->stamped)
			continue;
		joined->unsorted =
			memcpy(finding->unsorted, joined->unsorted, sizeof(finding->unsorted));
		joined->clocks = memcpy(finding->clocks, joined->clocks, sizeof(finding->clocks));
	}
	ring_publish(&worker->findings);
}

static void gather(struct worker *worker)
{
	struct arrivals *arrivals = patience_claim(&worker->arrivals);

	arrivals->counts = worker->counts;
	worker->counts = (struct collector_report){0};
	memcpy(arrivals->streams, worker->streams.records, stream_bytes(worker));
	memset(worker->streams.records, 0, stream_bytes(worker));
	ring_publish(&worker->arrivals);
}

void worker_run(struct worker *worker)
{
	for (;; ring_release(&worker->errands)) {
		const struct errand *errand = patience_take(&worker->errands);

		if (errand->kind == ERRAND_ADD)
			intake_add(&worker->intake, errand->copies, errand->count, errand->now_ns);
		else if (errand->kind == ERRAND_TAKE)
			take(worker, errand);
		else if (errand->kind == ERRAND_GATHER)
			gather(worker);
		else
			return;
	}
}
