/*
 * A prober's share of a plane that has several probe servers. The plan stays that of the whole
 * plane, but flows to the targets of others mostly give up their turn. The few turns that they keep
 * keep their paths current, so taking a share over needs no learning.
 */
#pragma once

#include "common/base/random.h"
#include "common/model/territory.h"
#include "prober/plan.h"

#define DUTY_OTHERS_TURN 8 /* another's flow keeps one turn in this many */
#define DUTY_PICKS_MAX 64

struct duty {
	const struct plane *plane;
	uint8_t *nic_lots, *switch_lots; /* NULL on a plane with one server */
	uint8_t held;                    /* a bit for each lot */
	uint64_t ends_ns;
	struct course picks[DUTY_PICKS_MAX + PLAN_LOOKAHEAD];
};

/* It starts with the whole plane. Returns 0 or -ENOMEM; duty_fini() is due either way. */
int duty_init(struct duty *duty, const struct topology *topology, const struct plane *plane);
void duty_fini(struct duty *duty);

/* A prober that is not on the roll probes the whole plane, and so learns it. */
void duty_set(struct duty *duty, struct roll_call roll, uint64_t now_ns);
/* Returns to the whole plane when the roll has lapsed. */
void duty_tick(struct duty *duty, uint64_t now_ns);

static inline bool duty_is_partial(const struct duty *duty)
{
	return duty->held != ALL_LOTS;
}

/*
 * Narrows a stretch to those of its first flows that keep their turn, at most max, which is at most
 * DUTY_PICKS_MAX. Returns how many flows it went through.
 */
uint32_t duty_pick(struct duty *duty, struct stretch *stretch, uint32_t max, struct random *random);
