/*
 * Decides which probe goes next. The steady rate goes to the plan and to exploring. What
 * max_rate allows beyond it goes to retries of lost probes and to the links under watch.
 */
#pragma once

#include "prober/duty.h"
#include "prober/explorer.h"
#include "prober/targets.h"

#define SCHEDULE_QUEUE_SIZE 256
#define SCHEDULE_RETRIES_MAX 2
#define SCHEDULE_DECK_SIZE 256
#define SCHEDULE_DRAW 16

struct choice {
	struct course course;
	struct probe_variant variant;
	uint8_t retries;
	bool wants_path;
};

/* Flows to send once more. When it is full, the oldest gives way. */
struct resend_queue {
	struct resend {
		uint32_t flow;
		struct flow_key key;
		struct probe_variant variant;
		uint8_t retries;
	} entries[SCHEDULE_QUEUE_SIZE];
	uint32_t head, tail; /* the tail catches up only when one is taken */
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
	uint32_t planned_run; /* flows of the plan for which no trial has been sent yet */
	uint32_t trial_turn;
	/* For the plan's two kinds of layer. A stretch takes a run of these, and renews one. */
	struct probe_variant decks[2][SCHEDULE_DECK_SIZE];
	/* Trials are drawn several at a time, so that their misses in the cache overlap. */
	struct flow_key novelties[SCHEDULE_DRAW];
	uint32_t n_novelties;
	uint32_t revisit,
		n_revisits; /* the next position among the trials, and how many follow it */
	double yield;       /* the recent share of trials that the plan kept */
	struct watch watches[WATCHES_MAX];
	uint32_t n_watches, watch_phase;
	uint64_t watch_total, watches_end_ns;
	uint64_t capped, burst; /* as in struct prober_report */
	struct duty duty;
};

/* Returns 0 or -ENOMEM; schedule_fini() is due either way. The schedule must not move. */
int schedule_init(struct schedule *schedule, struct flows *flows, struct targets *targets,
                  uint64_t seed, uint64_t now_ns);
void schedule_fini(struct schedule *schedule);

/* Fills in the probes that are due, at most max, and returns how many. */
unsigned schedule_take(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                       unsigned max);

/* A flow known to cross a link, or else a new one aimed at it. False if there can be none. */
bool schedule_choose_through(struct schedule *schedule, uint32_t link, struct choice *choice);

/* Steps of the golden ratio visit all points below `total` evenly, without clumps. */
static inline uint32_t schedule_next_point(uint32_t *phase, uint32_t total)
{
	*phase += 0x9e3779b9U;
	return (uint64_t)*phase * total >> 32;
}

/* Each entry comes up in proportion to its rate. `total` is the sum of the rates, and not 0. */
const struct watch *schedule_next_watch(const struct watch *watches, uint32_t *phase,
                                        uint32_t total);

static inline struct resend *resend_push(struct resend_queue *queue)
{
	return &queue->entries[queue->head++ % SCHEDULE_QUEUE_SIZE];
}

/* Sends the same packet again, which tells a black hole from random loss. */
static inline void schedule_retry(struct schedule *schedule, const struct outcome *lost)
{
	if (lost->retries < SCHEDULE_RETRIES_MAX)
		*resend_push(&schedule->retries) =
			(struct resend){lost->flow, lost->key, lost->variant, lost->retries + 1};
}

/* Tells whether the plan kept a trial. One with an incomplete path gets a few more tries. */
void schedule_note_trial(struct schedule *schedule, uint32_t flow, bool kept, bool partial);
/* Replaces the watch list, which lapses unless it is sent again. */
void schedule_watch(struct schedule *schedule, const struct watch *watches, uint32_t count,
                    uint64_t now_ns);
