/* What the parts of one review share, and the advice that it gives. */
#pragma once

#include "common/model/plane.h"
#include "localizer/advise/drain.h"
#include "localizer/advise/outlook.h"

/* Further advice waits until some of this has been dealt with. */
#define ADVICE_MAX 64

struct advice {
	struct action list[ADVICE_MAX]; /* the most urgent first */
	uint32_t count;
};

struct review {
	const struct situation *situation;
	const struct outlook *outlook;
	const struct policy *policy;
	const struct plane *planes;
	unsigned n_planes;
	const struct pinning *pinning;
	struct journal *journal;
	struct advice *advice;
	uint64_t today_ns; /* the moment as a Unix time */
};

/* Which of the links that are neither down nor drained count as able to take traffic. */
enum spare {
	SPARE_ANY,
	SPARE_PASSING, /* not suspected of dropping everything, be they the target's own */
	SPARE_UNACCUSED,
	SPARE_HEALTHY,
	SPARE_HEALTHY_OR_LOSSY,
};

/* What would be left without the target. Returns 0 or -ENOMEM. */
int review_assess_drain(const struct review *review, struct component target, enum spare spare,
                        struct drain *drain);

/*
 * Whether two leaves have no other path, or no other that passes anything. It both withholds a
 * drain and undoes one, so that the two cannot take turns. Returns 0 or -ENOMEM.
 */
int review_is_last_path(const struct review *review, struct component target, bool *last);

/* Whether probes or copies have stopped in the target's plane, or for a host in any plane. */
bool review_is_blind_at(const struct review *review, struct component target);

/* An empty entry at the end of the advice, or NULL if that is full. */
static inline struct action *advice_add(struct advice *advice, enum action_kind kind)
{
	if (advice->count == ADVICE_MAX)
		return NULL;
	advice->list[advice->count] = (struct action){.kind = kind, .target.id = NONE};
	return &advice->list[advice->count++];
}

static inline void advice_drop_last(struct advice *advice)
{
	action_fini(&advice->list[--advice->count]);
}

static inline void advice_clear(struct advice *advice)
{
	while (advice->count)
		advice_drop_last(advice);
}

/* The first guard that objects is the one that is shown. */
static inline void advice_guard(struct action *advice, enum guard guard, bool objects)
{
	if (objects && advice->guard == GUARD_NONE)
		advice->guard = guard;
}
