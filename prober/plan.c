#include "prober/plan.h"

#include <errno.h>
#include <stdlib.h>

#define PAYLOAD_LAYER_EVERY 4

/* One segment in one layer. */
struct cover {
	uint32_t count;
	uint32_t example; /* one of those flows, plus one; 0 while none is known */
};

struct member {
	uint32_t position; /* in its layer */
	uint8_t layer;
	uint8_t n_segments; /* that count in its layer; 0 if the flow is not kept */
	uint32_t segments[PATH_HOPS_MAX];
};

struct layer {
	uint32_t *flows;
	uint32_t size;
};

struct turn {
	uint32_t layer, position;
};

struct plan {
	const struct topology *topology;
	uint32_t n_layers, layer_room, size;
	struct layer *layers;
	struct member *members; /* by flow */
	struct cover *covers;   /* by segment, then layer */
	struct turn sending, pruning;
};

struct plan *plan_new(const struct topology *topology, uint32_t n_flows, uint32_t room)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return NULL;
	plan->topology = topology;
	plan->n_layers = plane_layers(topology);
	plan->layer_room = room / plan->n_layers;
	plan->layers = calloc(plan->n_layers, sizeof(*plan->layers));
	plan->members = calloc(n_flows, sizeof(*plan->members));
	plan->covers = calloc((size_t)topology->n_segments * plan->n_layers, sizeof(*plan->covers));
	if (!plan->layers || !plan->members || !plan->covers)
		goto fail;
	for (uint32_t i = 0; i < plan->n_layers; i++) {
		plan->layers[i].flows = calloc(plan->layer_room, sizeof(uint32_t));
		if (!plan->layers[i].flows)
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
	for (uint32_t i = 0; plan->layers && i < plan->n_layers; i++)
		free(plan->layers[i].flows);
	free(plan->layers);
	free(plan->members);
	free(plan->covers);
	free(plan);
}

static bool is_payload_layer(uint32_t layer)
{
	return layer % PAYLOAD_LAYER_EVERY == 1;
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

static unsigned counted_hops(const struct path *path, uint32_t layer)
{
	return is_payload_layer(layer) ? path->leg_starts[LEG_REPLY] : path->n_hops;
}

static unsigned gain(const struct plan *plan, const struct path *path, uint32_t layer)
{
	unsigned uncovered = 0;

	for (unsigned i = 0; i < counted_hops(path, layer); i++) {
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

static void add(struct plan *plan, uint32_t flow, const struct path *path, uint32_t layer)
{
	struct member *member = &plan->members[flow];

	member->layer = layer;
	member->position = plan->layers[layer].size++;
	plan->layers[layer].flows[member->position] = flow;
	plan->size++;
	for (unsigned i = 0; i < counted_hops(path, layer); i++) {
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

	if (!plan_has(plan, flow))
		return;
	for (unsigned i = 0; i < member->n_segments; i++) {
		struct cover *cover = cover_of(plan, member->segments[i], member->layer);

		cover->count--;
		if (cover->example == flow + 1)
			cover->example = 0;
	}

	uint32_t last = layer->flows[--layer->size];

	layer->flows[member->position] = last;
	plan->members[last].position = member->position;
	member->n_segments = 0;
	plan->size--;
}

int plan_offer(struct plan *plan, uint32_t flow, const struct path *path)
{
	uint32_t best = NONE;
	unsigned best_gain = 0;
	bool full = false;

	plan_remove(plan, flow);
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
	add(plan, flow, path, best);
	return 0;
}

bool plan_has(const struct plan *plan, uint32_t flow)
{
	return plan->members[flow].n_segments != 0;
}

uint32_t plan_size(const struct plan *plan)
{
	return plan->size;
}

static uint32_t take_turn(const struct plan *plan, struct turn *turn)
{
	if (plan->size == 0)
		return NONE;
	while (turn->position >= plan->layers[turn->layer].size) {
		turn->layer = (turn->layer + 1) % plan->n_layers;
		turn->position = 0;
	}
	return plan->layers[turn->layer].flows[turn->position++];
}

uint32_t plan_next(struct plan *plan, bool *for_payload)
{
	uint32_t flow = take_turn(plan, &plan->sending);

	*for_payload = is_payload_layer(plan->sending.layer);
	return flow;
}

uint32_t plan_flow_through(const struct plan *plan, uint32_t segment, bool with_payload,
                           uint32_t choice)
{
	for (uint32_t i = 0; i < plan->n_layers; i++) {
		uint32_t layer = (choice + i) % plan->n_layers;
		uint32_t example = cover_of(plan, segment, layer)->example;

		if (example && (!with_payload || is_payload_layer(layer)))
			return example - 1;
	}
	return NONE;
}

uint32_t plan_prune(struct plan *plan)
{
	uint32_t flow = take_turn(plan, &plan->pruning);
	bool needed = false;

	if (flow == NONE)
		return NONE;

	const struct member *member = &plan->members[flow];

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
