#include "prober/plan.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/pages.h"

#define PAYLOAD_LAYER_EVERY 4
#define PRUNE_AHEAD 8

/* One segment in one layer. */
struct cover {
	uint32_t count;
	uint32_t example; /* one of those flows, plus one; 0 while none is known */
};

struct member {
	uint32_t position; /* among its layer's flows of its shape */
	uint8_t layer, shape;
	uint8_t n_segments; /* that count in its layer; 0 if the flow is not kept */
	uint32_t segments[PATH_HOPS_MAX];
};

struct layer {
	struct course *courses[SHAPES];
	uint32_t sizes[SHAPES], size;
};

struct turn {
	uint32_t layer, shape, positions[SHAPES];
};

struct plan {
	const struct topology *topology;
	uint32_t n_layers, layer_room, size;
	uint32_t first_layer; /* among those of all shares */
	struct layer *layers;
	struct member *members; /* by flow */
	struct cover *covers;   /* by segment, then layer */
	struct turn sending, pruning;
};

struct plan *plan_new(const struct topology *topology, struct share share, uint32_t n_flows,
                      uint32_t room)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return NULL;
	plan->topology = topology;
	plan->n_layers = plane_layers(topology) / share.count;
	plan->first_layer = plan->n_layers * share.index;
	plan->layer_room = room / plan->n_layers;
	plan->layers = calloc(plan->n_layers, sizeof(*plan->layers));
	plan->members = pages_new(n_flows, sizeof(*plan->members));
	plan->covers =
		pages_new((size_t)topology->n_segments * plan->n_layers, sizeof(*plan->covers));
	if (!plan->layers || !plan->members || !plan->covers)
		goto fail;
	for (uint32_t i = 0; i < plan->n_layers * SHAPES; i++) {
		struct course **courses = &plan->layers[i / SHAPES].courses[i % SHAPES];

		*courses = pages_new(plan->layer_room + PLAN_LOOKAHEAD, sizeof(**courses));
		if (!*courses)
			goto fail;
	}
	return plan;
fail:
	plan_free(plan);
	return NULL;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	for (uint32_t i = 0; plan->layers && i < plan->n_layers * SHAPES; i++)
		pages_free(plan->layers[i / SHAPES].courses[i % SHAPES]);
	free(plan->layers);
	pages_free(plan->members);
	pages_free(plan->covers);
	free(plan);
}

static bool is_payload_layer(const struct plan *plan, uint32_t layer)
{
	return (plan->first_layer + layer) % PAYLOAD_LAYER_EVERY == 1;
}

static struct cover *cover_of(const struct plan *plan, uint32_t segment, uint32_t layer)
{
	return &plan->covers[(size_t)segment * plan->n_layers + layer];
}

/* A bundle hides which link a flow takes, so it needs a flow for each. */
static uint32_t need(const struct plan *plan, uint32_t segment)
{
	return topology_segment_links(plan->topology, segment).count;
}

static unsigned counted_hops(const struct plan *plan, const struct path *path, uint32_t layer)
{
	return is_payload_layer(plan, layer) ? path->leg_starts[LEG_REPLY] : path->n_hops;
}

static unsigned gain(const struct plan *plan, const struct path *path, uint32_t layer)
{
	unsigned uncovered = 0;

	for (unsigned i = 0; i < counted_hops(plan, path, layer); i++) {
		uint32_t segment = path->hops[i].segment;

		uncovered += segment != NONE &&
		             cover_of(plan, segment, layer)->count < need(plan, segment);
	}
	return uncovered;
}

static bool lists(const struct member *member, uint32_t segment)
{
	for (unsigned i = 0; i < member->n_segments; i++)
		if (member->segments[i] == segment)
			return true;
	return false;
}

static void add(struct plan *plan, const struct course *course, const struct path *path,
                uint32_t layer)
{
	uint32_t flow = course->flow;
	struct member *member = &plan->members[flow];

	member->layer = layer;
	member->shape = shape_of(&course->key);
	member->position = plan->layers[layer].sizes[member->shape]++;
	plan->layers[layer].courses[member->shape][member->position] = *course;
	plan->layers[layer].size++;
	plan->size++;
	for (unsigned i = 0; i < counted_hops(plan, path, layer); i++) {
		uint32_t segment = path->hops[i].segment;

		if (segment == NONE || lists(member, segment))
			continue;
		member->segments[member->n_segments++] = segment;
		cover_of(plan, segment, layer)->count++;
		cover_of(plan, segment, layer)->example = flow + 1;
	}
}

void plan_remove(struct plan *plan, uint32_t flow)
{
	struct member *member = &plan->members[flow];
	struct layer *layer = &plan->layers[member->layer];

	if (member->n_segments == 0)
		return;
	for (unsigned i = 0; i < member->n_segments; i++) {
		struct cover *cover = cover_of(plan, member->segments[i], member->layer);

		cover->count--;
		if (cover->example == flow + 1)
			cover->example = 0;
	}

	struct course *courses = layer->courses[member->shape];
	struct course last = courses[--layer->sizes[member->shape]];

	courses[member->position] = last;
	layer->size--;
	plan->members[last.flow].position = member->position;
	member->n_segments = 0;
	plan->size--;
}

int plan_offer(struct plan *plan, const struct course *course, const struct path *path)
{
	uint32_t best = NONE;
	unsigned best_gain = 0;
	bool full = false;

	plan_remove(plan, course->flow);
	for (uint32_t layer = 0; layer < plan->n_layers; layer++) {
		unsigned layer_gain = gain(plan, path, layer);

		if (layer_gain <= best_gain)
			continue;
		if (plan->layers[layer].size == plan->layer_room) {
			full = true;
			continue;
		}
		best = layer;
		best_gain = layer_gain;
	}
	if (best == NONE)
		return full ? -ENOSPC : -EALREADY;
	add(plan, course, path, best);
	return 0;
}

bool plan_inherit(struct plan *plan, const struct course *course, const struct plan *elder,
                  uint32_t elder_flow, const struct translation *translation)
{
	const struct member *member = &elder->members[elder_flow];
	struct path path = {.n_hops = member->n_segments,
	                    .leg_starts[LEG_REPLY] = member->n_segments};

	if (member->layer >= plan->n_layers ||
	    plan->layers[member->layer].size == plan->layer_room ||
	    is_payload_layer(plan, member->layer) != is_payload_layer(elder, member->layer))
		return false;
	for (unsigned i = 0; i < path.n_hops; i++) {
		path.hops[i].segment = translation->segments[member->segments[i]];
		if (path.hops[i].segment == NONE)
			return false;
	}
	add(plan, course, &path, member->layer);
	return true;
}

uint32_t plan_size(const struct plan *plan)
{
	return plan->size;
}

/* Takes the shape that lags most, so that each is spread over the layer's whole turn. */
static bool pick_shape(const struct layer *layer, struct turn *turn)
{
	uint64_t done = 1, of = 1;

	for (unsigned shape = 0; shape < SHAPES; shape++) {
		if (turn->positions[shape] * of < done * layer->sizes[shape]) {
			done = turn->positions[shape];
			of = layer->sizes[shape];
			turn->shape = shape;
		}
	}
	return done < of;
}

static struct stretch next_stretch(const struct plan *plan, struct turn *turn)
{
	if (plan->size == 0)
		return (struct stretch){0};
	while (!pick_shape(&plan->layers[turn->layer], turn))
		*turn = (struct turn){.layer = (turn->layer + 1) % plan->n_layers};

	const struct layer *layer = &plan->layers[turn->layer];
	uint32_t position = turn->positions[turn->shape];

	return (struct stretch){.courses = layer->courses[turn->shape] + position,
	                        .count = layer->sizes[turn->shape] - position,
	                        .for_payload = is_payload_layer(plan, turn->layer)};
}

struct stretch plan_peek(struct plan *plan)
{
	return next_stretch(plan, &plan->sending);
}

void plan_advance(struct plan *plan, uint32_t count)
{
	plan->sending.positions[plan->sending.shape] += count;
}

uint32_t plan_flow_through(const struct plan *plan, uint32_t segment, bool with_payload,
                           uint32_t choice)
{
	for (uint32_t i = 0; i < plan->n_layers; i++) {
		uint32_t layer = (choice + i) % plan->n_layers;
		uint32_t example = cover_of(plan, segment, layer)->example;

		if (example && (!with_payload || is_payload_layer(plan, layer)))
			return example - 1;
	}
	return NONE;
}

/* In two stages, since a member tells which covers it needs. */
static void prefetch_for_pruning(const struct plan *plan, const struct course *next, uint32_t layer)
{
	const struct member *far = &plan->members[next[PRUNE_AHEAD].flow];
	const struct member *near = &plan->members[next[PRUNE_AHEAD / 2].flow];

	__builtin_prefetch(far);
	__builtin_prefetch(&far->segments[PATH_HOPS_MAX / 2]);
	for (unsigned i = 0; i < near->n_segments; i++)
		__builtin_prefetch(cover_of(plan, near->segments[i], layer));
}

uint32_t plan_prune(struct plan *plan)
{
	struct stretch rest = next_stretch(plan, &plan->pruning);
	bool needed = false;

	if (rest.count == 0)
		return NONE;

	uint32_t flow = rest.courses->flow;
	const struct member *member = &plan->members[flow];

	plan->pruning.positions[plan->pruning.shape]++;
	if (rest.count > PRUNE_AHEAD)
		prefetch_for_pruning(plan, rest.courses, plan->pruning.layer);

	for (unsigned i = 0; i < member->n_segments; i++) {
		struct cover *cover = cover_of(plan, member->segments[i], member->layer);

		needed |= cover->count <= need(plan, member->segments[i]);
		if (!cover->example)
			cover->example = flow + 1;
	}
	if (needed)
		return NONE;
	plan_remove(plan, flow);
	return flow;
}
