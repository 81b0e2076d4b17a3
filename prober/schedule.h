/*
 * Decides which probe goes next. The steady rate goes to the plan and to exploring. What
 * max_rate allows beyond it goes to retries of lost probes and to the links under watch.
 */
#pragma once

#include "prober/explorer.h"
#include "prober/targets.h"

#define SCHEDULE_QUEUE_SIZE 256

struct choice {
	uint32_t flow;
	struct probe_variant variant;
	uint8_t retries;
	bool burst;
};

/* Flows to send once more. When it is full, the oldest gives way. */
struct resend_queue {
	struct resend {
		struct choice choice;
		struct flow_key key;
	} entries[SCHEDULE_QUEUE_SIZE];
	uint32_t head, tail;
};

struct schedule {
	const struct topology *topology;
	const struct plane *plane;
	struct flows *flows;
	struct targets *targets;
	struct explorer *explorer;
	struct random random;
	struct pacer steady, retrying, watching;
	struct resend_queue retries, incomplete;
	uint32_t turn;
	double yield; /* the recent share of trials that the plan kept */
	struct watch watches[WATCHES_MAX];
	uint32_t n_watches, watch_phase;
	uint64_t watch_total, watches_end_ns;
	uint64_t capped;
};

/* Returns 0 or -ENOMEM; schedule_fini() is due either way. The schedule must not move. */
int schedule_init(struct schedule *schedule, struct flows *flows, struct targets *targets,
                  uint64_t seed, uint64_t now_ns);
void schedule_fini(struct schedule *schedule);

/* Fills in the probes that are due, at most max, and returns how many. */
unsigned schedule_take(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                       unsigned max);

/* Sends the same packet again, which tells a black hole from random loss. */
void schedule_retry(struct schedule *schedule, const struct outcome *lost);
/* Tells whether the plan kept a trial. One with an incomplete path gets a few more tries. */
void schedule_note_trial(struct schedule *schedule, uint32_t flow, bool kept, bool partial);
/* Replaces the watch list, which lapses unless it is sent again. */
void schedule_watch(struct schedule *schedule, const struct watch *watches, uint32_t count,
                    uint64_t now_ns);
