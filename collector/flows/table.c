#include "collector/flows/table.h"

#include <errno.h>

#include "common/base/pages.h"

#define SLOTS_AT_FIRST 64
#define VICTIM_CHOICES 8
/* Besides the first hop of each flow. Even a small table has room for some long paths. */
#define POOLED_HOPS_PER_FLOW 2
#define POOLED_HOPS_MIN 4096

_Static_assert(sizeof(struct flow_id) == 2 * FLOW_ADDRESS_BYTES + 8, "a key has no padding");

int flow_table_init(struct flow_table *table, uint32_t capacity, uint64_t seed)
{
	*table = (struct flow_table){
		.seed = seed,
		.capacity = capacity,
		.mask = MIN_OF(round_up_pow2(2 * capacity), SLOTS_AT_FIRST) - 1,
		.hop_capacity = MAX_OF(POOLED_HOPS_PER_FLOW * capacity, POOLED_HOPS_MIN),
		.free_flow = NONE};
	table->flows = pages_new(capacity, sizeof(*table->flows));
	table->answers = pages_new(capacity, sizeof(*table->answers));
	table->labels = pages_new(capacity, sizeof(*table->labels));
	table->slots = pages_new(round_up_pow2(2 * capacity), sizeof(*table->slots));
	table->hops = pages_new(table->hop_capacity + 1, sizeof(*table->hops));
	return table->flows && table->answers && table->labels && table->slots && table->hops
	               ? 0
	               : -ENOMEM;
}

void flow_table_fini(struct flow_table *table)
{
	pages_free(table->flows);
	pages_free(table->answers);
	pages_free(table->labels);
	pages_free(table->slots);
	pages_free(table->hops);
}

static void take_slot(struct flow_table *table, uint32_t hash, uint32_t index)
{
	uint32_t at = hash;

	while (table->slots[at & table->mask].number)
		at++;
	table->slots[at & table->mask] = (struct flow_slot){.hash = hash, .number = index + 1};
}

/* There are more flows than ever before, so none of the used ones is free. */
static void double_slots(struct flow_table *table)
{
	memset(table->slots, 0, (table->mask + 1UL) * sizeof(*table->slots));
	table->mask = 2 * table->mask + 1;
	for (uint32_t index = 0; index < table->n_used; index++)
		take_slot(table, flow_table_hash(table, &table->flows[index].key), index);
}

struct flow *flow_table_add(struct flow_table *table, const struct flow_id *key, uint32_t hash)
{
	uint32_t index = table->free_flow;

	if (table->n_live > table->mask / 2)
		double_slots(table);
	if (index == NONE)
		index = table->n_used++;
	else
		table->free_flow = table->flows[index].samples;
	take_slot(table, hash, index);
	table->flows[index] = (struct flow){.key = *key, .live = true};
	table->n_live++;
	return &table->flows[index];
}

/* Moves later slots back into the gap, so that no search ends early. */
static void free_slot(struct flow_table *table, uint32_t gap)
{
	struct flow_slot *slots = table->slots;
	uint32_t mask = table->mask;

	for (uint32_t at = gap + 1; slots[at & mask].number; at++) {
		if (((at - slots[at & mask].hash) & mask) >= at - gap) {
			slots[gap & mask] = slots[at & mask];
			gap = at;
		}
	}
	slots[gap & mask].number = 0;
}

void flow_table_remove(struct flow_table *table, struct flow *flow)
{
	uint32_t index = flow - table->flows, at = flow_table_hash(table, &flow->key);

	while (table->slots[at & table->mask].number != index + 1)
		at++;
	free_slot(table, at);
	flow_table_part(table, flow);
	for (uint32_t hop = flow->hop.next, next; hop; hop = next) {
		next = table->hops[hop].next;
		table->hops[hop].next = table->free_hop;
		table->free_hop = hop;
	}
	flow->live = false;
	flow->samples = table->free_flow;
	table->free_flow = index;
	table->n_live--;
}

struct flow *flow_table_victim(struct flow_table *table)
{
	struct flow *victim = &table->flows[table->hand];

	for (unsigned i = 0; i < VICTIM_CHOICES; i++) {
		if (table->flows[table->hand].last_ns < victim->last_ns)
			victim = &table->flows[table->hand];
		table->hand = (table->hand + 1) % table->capacity;
	}
	return victim;
}

static uint32_t take_hop(struct flow_table *table)
{
	uint32_t index = table->free_hop;

	if (index)
		table->free_hop = table->hops[index].next;
	else if (table->n_hops_used < table->hop_capacity)
		index = ++table->n_hops_used;
	return index;
}

struct hop *flow_table_hop(struct flow_table *table, struct flow *flow,
                           const struct vantage *vantage, uint32_t rank)
{
	struct hop *hop = &flow->hop;

	if (flow->n_hops) {
		while (hop->id != vantage->hop_id && hop->next)
			hop = &table->hops[hop->next];
		if (hop->id == vantage->hop_id)
			return hop;
		if (flow->n_hops < FLOW_HOPS_MAX)
			hop->next = take_hop(table);
		if (!hop->next)
			return NULL;
		hop = &table->hops[hop->next];
	}
	flow->n_hops++;
	*hop = (struct hop){.id = vantage->hop_id,
	                    .port = NONE,
	                    .rank = rank,
	                    .feed = vantage->feed,
	                    .egress = vantage->egress};
	return hop;
}
