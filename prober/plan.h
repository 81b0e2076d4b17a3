/*
 * The flows worth probing again and again, learned from the paths that flows were seen to take.
 *
 * The plan is a stack of layers. Each layer covers every segment once, with few flows to spare, so
 * going through them in turn probes all links evenly and each with many five-tuples. A reply is a
 * bare RST, so every fourth layer counts only the hops that carry the probe's payload.
 */
#pragma once

#include "common/model/plane.h"
#include "common/model/records.h"
#include "common/model/translation.h"
#include "prober/share.h"

/* So many courses beyond a stretch may be prefetched. */
#define PLAN_LOOKAHEAD 64

/* All that it takes to probe a flow, so that going through the plan reads one array in order. */
struct course {
	uint32_t flow;
	struct flow_key key;
	uint32_t destination; /* of the innermost header */
};

/* Flows of one shape take the same branches, so they are kept and sent together. */
enum shape {
	SHAPE_DIRECT,
	SHAPE_EAST_WEST,
	SHAPE_CROSSING,
	SHAPE_BOUNCE,
	SHAPE_DOUBLE_BOUNCE,
	SHAPES,
};

static inline enum shape shape_of(const struct flow_key *key)
{
	if (key->via[0] == NO_SWITCH)
		return SHAPE_DIRECT;
	if (key->via[1] != NO_SWITCH)
		return key->nic == NONE ? SHAPE_DOUBLE_BOUNCE : SHAPE_CROSSING;
	return key->nic == NONE ? SHAPE_BOUNCE : SHAPE_EAST_WEST;
}

struct stretch {
	const struct course *courses;
	uint32_t count;
	bool for_payload; /* the kind of their layer */
};

struct plan;

/* Flows are numbered below n_flows; at most `room` are kept. NULL when out of memory. */
struct plan *plan_new(const struct topology *topology, struct share share, uint32_t n_flows,
                      uint32_t room);
/* Accepts NULL. */
void plan_free(struct plan *plan);

/*
 * Keeps a flow if it covers something new, forgetting any earlier path of it. Returns 0,
 * -EALREADY if it adds nothing, or -ENOSPC.
 */
int plan_offer(struct plan *plan, const struct course *course, const struct path *path);
void plan_remove(struct plan *plan, uint32_t flow);
/* Keeps another plan's flow in the same layer. False if there is no room, or its path is gone. */
bool plan_inherit(struct plan *plan, const struct course *course, const struct plan *elder,
                  uint32_t elder_flow, const struct translation *translation);

uint32_t plan_size(const struct plan *plan);

/* Flows of one shape whose turn is next, valid until the plan changes. There are none only if it is
 * empty.
 */
struct stretch plan_peek(struct plan *plan);
/* Moves past the first count of them. */
void plan_advance(struct plan *plan, uint32_t count);

/* Some kept flow that crosses a segment, picked by `choice`; NONE if there is none. */
uint32_t plan_flow_through(const struct plan *plan, uint32_t segment, bool with_payload,
                           uint32_t choice);

/* Examines the next kept flow. If later ones have made it redundant, removes and returns it. */
uint32_t plan_prune(struct plan *plan);
