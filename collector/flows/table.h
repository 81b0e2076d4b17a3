/* The live flows and their hops, in memory that is set aside at the start. */
#pragma once

#include "collector/flows/flow.h"

struct flow_slot {
	uint32_t hash;
	uint32_t number; /* the flow's index plus 1, or 0 if free */
};

struct flow_table {
	struct flow *flows;
	struct flow_answers *answers; /* these two in step with the flows */
	struct flow_labels *labels;
	struct flow_slot *slots;
	struct hop *hops; /* 0 is unused */
	uint64_t seed;
	uint32_t capacity, hop_capacity;
	uint32_t mask; /* of the slots in use, which grow with the flows to spare the cache */
	uint32_t n_live, n_used, n_hops_used; /* nothing beyond the used ones was ever touched */
	uint32_t free_flow, free_hop;
	uint32_t hand;
};

/* Returns 0 or -ENOMEM. */
int flow_table_init(struct flow_table *table, uint32_t capacity, uint64_t seed);
void flow_table_fini(struct flow_table *table);

static inline uint64_t flow_table_stir(uint64_t hash, const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static inline uint64_t flow_table_hash(const struct flow_table *table, const struct flow_id *key)
{
	const uint8_t *bytes = (const uint8_t *)key;
	uint64_t hash =
		flow_table_stir(flow_table_stir(table->seed, key->source), key->destination);

	if (key->version == 6)
		hash = flow_table_stir(flow_table_stir(hash, key->source + 8),
		                       key->destination + 8);
	return flow_table_stir(hash, bytes + offsetof(struct flow_id, selector));
}

/* The next flow with this hash, from slot *at on, or NULL. It does not touch the flow. */
static inline struct flow *flow_table_candidate(const struct flow_table *table, uint32_t hash,
                                                uint32_t *at)
{
	for (;;) {
		struct flow_slot slot = table->slots[(*at)++ & table->mask];

		if (!slot.number)
			return NULL;
		if (slot.hash == hash)
			return &table->flows[slot.number - 1];
	}
}

static inline struct flow *flow_table_find(const struct flow_table *table,
                                           const struct flow_id *key, uint32_t hash)
{
	uint32_t at = hash;
	struct flow *flow;

	do
		flow = flow_table_candidate(table, hash, &at);
	while (flow && memcmp(&flow->key, key, sizeof(*key)) != 0);
	return flow;
}

/* The table must have room. */
struct flow *flow_table_add(struct flow_table *table, const struct flow_id *key, uint32_t hash);
void flow_table_remove(struct flow_table *table, struct flow *flow);
/* Of a full table: the longest idle among the next few flows, which take turns. */
struct flow *flow_table_victim(struct flow_table *table);

/* Numbers count from 1. */
static inline uint32_t flow_table_number(const struct flow_table *table, const struct flow *flow)
{
	return flow - table->flows + 1;
}

static inline struct flow *flow_table_at(const struct flow_table *table, uint32_t number)
{
	return &table->flows[number - 1];
}

/* The opposite flow, or NULL. */
static inline struct flow *flow_table_peer(const struct flow_table *table, const struct flow *flow)
{
	return flow->paired ? flow_table_at(table, flow->peer) : NULL;
}

/* Ends the flow's pairing, if it has one. */
static inline void flow_table_part(struct flow_table *table, struct flow *flow)
{
	struct flow *peer = flow_table_peer(table, flow);

	if (!peer)
		return;
	flow->paired = flow->awaits_ack = peer->paired = peer->awaits_ack = false;
	flow->peer = peer->peer = 0;
}

/* These two are cleared when a flow first asks for them. */
static inline struct flow_answers *flow_table_answers(const struct flow_table *table,
                                                      struct flow *flow)
{
	struct flow_answers *answers = &table->answers[flow - table->flows];

	if (!flow->has_answers)
		*answers = (struct flow_answers){0};
	flow->has_answers = true;
	return answers;
}

static inline struct flow_labels *flow_table_labels(const struct flow_table *table,
                                                    struct flow *flow)
{
	struct flow_labels *labels = &table->labels[flow - table->flows];

	if (!flow->has_labels)
		*labels = (struct flow_labels){0};
	flow->has_labels = true;
	return labels;
}

/* Finds or adds the flow's hop for this vantage. Returns NULL if there is no room. */
struct hop *flow_table_hop(struct flow_table *table, struct flow *flow,
                           const struct vantage *vantage, uint32_t rank);

static inline struct hop *flow_table_next_hop(const struct flow_table *table, const struct hop *hop)
{
	return hop->next ? &table->hops[hop->next] : NULL;
}
