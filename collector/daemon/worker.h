/* One of a crew's threads that join copies. */
#pragma once

#include "collector/intake.h"
#include "common/base/ring.h"

#define ERRAND_IDS_MAX 384

struct errand {
	enum {
		ERRAND_ADD,    /* these copies */
		ERRAND_TAKE,   /* these probes, and write a finding for each */
		ERRAND_GATHER, /* write the arrivals */
		ERRAND_STOP,
	} kind;
	unsigned count;
	uint64_t now_ns;
	union {
		struct decoded copies[COLLECTOR_BURST_MAX];
		uint32_t ids[ERRAND_IDS_MAX];
	};
};

/* A struct joined with room for what it points to. */
struct finding {
	struct joined joined;
	uint32_t unsorted[PATH_HOPS_MAX], clocks[PATH_HOPS_MAX];
};

/* What a worker has counted since the last ones. */
struct arrivals {
	struct collector_report counts;
	struct stream_record streams[]; /* by switch */
};

struct worker {
	struct ring errands;            /* from the caller */
	struct ring findings, arrivals; /* to the judge */
	struct intake intake;
	struct streams streams;
	struct collector_report counts;
};

/* For a zeroed worker. Returns 0 or -ENOMEM; worker_fini() is due either way. */
int worker_init(struct worker *worker, const struct topology *topology, const struct plane *plane,
                uint32_t n_slots);
void worker_fini(struct worker *worker);

/* Runs errands up to ERRAND_STOP. */
void worker_run(struct worker *worker);
