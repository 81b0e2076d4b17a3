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

struct plan;

/* Flows are numbered below n_flows; at most `room` are kept. NULL when out of memory. */
struct plan *plan_new(const struct topology *topology, uint32_t n_flows, uint32_t room);
/* Accepts NULL. */
void plan_free(struct plan *plan);

/*
 * Keeps a flow if it covers something new, forgetting any earlier path of it. Returns 0,
 * -EALREADY if it adds nothing, or -ENOSPC.
 */
int plan_offer(struct plan *plan, uint32_t flow, const struct path *path);
void plan_remove(struct plan *plan, uint32_t flow);
bool plan_has(const struct plan *plan, uint32_t flow);
uint32_t plan_size(const struct plan *plan);

/* The next flow in turn, or NONE if there is none. *for_payload tells the kind of its layer. */
uint32_t plan_next(struct plan *plan, bool *for_payload);

/* Some kept flow that crosses a segment, picked by `choice`; NONE if there is none. */
uint32_t plan_flow_through(const struct plan *plan, uint32_t segment, bool with_payload,
                           uint32_t choice);

/* Examines the next kept flow. If later ones have made it redundant, removes and returns it. */
uint32_t plan_prune(struct plan *plan);
