#include "collector/flows/pairing.h"

#include <errno.h>

#include "common/base/pages.h"
#include "common/base/random.h"

#define HINTS_MIN 1024
#define HINTS_MAX (1 << 16)
#define TAG_SHIFT 41
/*
 * Among senders that use the same PSNs, one lost copy makes the wrong one look like the only one.
 * So it takes this many answers to pair a sender with known rivals, and to settle any other pair.
 */
#define VOTES_TO_SETTLE 3

int pairing_init(struct pairing *pairing, struct flow_table *table)
{
	uint32_t n_hints =
		round_up_pow2(CLAMP(256 * (uint64_t)table->capacity, HINTS_MIN, HINTS_MAX));

	*pairing =
		(struct pairing){table, pages_new(n_hints, sizeof(*pairing->hints)), n_hints - 1};
	return pairing->hints ? 0 : -ENOMEM;
}

void pairing_fini(struct pairing *pairing)
{
	pages_free(pairing->hints);
}

/* Many NICs derive the UDP source port from both queue pairs, so it is the same both ways. */
static uint64_t name_with_port(uint64_t name, uint16_t port)
{
	return random_mix(name + port);
}

static struct hint *find_hint(const struct pairing *pairing, uint64_t name)
{
	struct hint *hint = &pairing->hints[name & pairing->mask];

	return hint->tag == (name >> TAG_SHIFT | 1) ? hint : NULL;
}

static void put_hint(struct pairing *pairing, uint64_t name, uint32_t flow, uint16_t port)
{
	pairing->hints[name & pairing->mask] = (struct hint){flow, name >> TAG_SHIFT | 1, port};
}

static bool is_settled(const struct flow *flow)
{
	return flow->paired && flow->votes == VOTES_TO_SETTLE;
}

/* The flow that left the hint, if an answer to this PSN might still be news to it. */
static struct flow *seeker_of(const struct pairing *pairing, const struct hint *hint, uint32_t psn)
{
	struct flow *flow = hint && hint->flow ? flow_table_at(pairing->table, hint->flow) : NULL;

	if (!flow || !flow->live || flow->key.transport != FLOW_ROCE || is_settled(flow))
		return NULL;

	struct flow *peer = flow_table_peer(pairing->table, flow);
	bool answered = peer && peer->has_acked &&
	                psn_ahead(psn, flow_table_answers(pairing->table, peer)->acked_psn,
	                          ROCE_PSN_BITS) <= 0;

	return answered ? NULL : flow;
}

/* Returns false if another flow has left the same hint, which then names neither. */
static bool claim(struct pairing *pairing, uint64_t name, struct flow *flow, uint32_t psn,
                  uint16_t port)
{
	const struct hint *hint = find_hint(pairing, name);
	struct flow *rival = seeker_of(pairing, hint, psn);
	bool alone = !hint || (hint->flow && (!rival || rival == flow));

	put_hint(pairing, name, alone ? flow_table_number(pairing->table, flow) : 0, port);
	return alone;
}

/* Takes back a pairing that was made before the rival showed, and leaves a hint by port instead. */
static void note_rivalry(struct pairing *pairing, struct flow *flow, uint64_t name, uint32_t psn,
                         uint16_t port)
{
	struct flow *peer = flow_table_peer(pairing->table, flow);

	if (peer)
		flow->was_paired = peer->was_paired = false;
	flow_table_part(pairing->table, flow);
	flow->has_rivals = true;
	claim(pairing, name_with_port(name, port), flow, psn, port);
}

/* Whether a PSN is too far from the sender's to be of the same connection. */
static bool is_foreign(const struct flow *sender, uint32_t psn)
{
	int32_t ahead = psn_ahead(psn, sender->windows[0].highest, ROCE_PSN_BITS);

	return sender->windows[0].seen && (ahead > WINDOW_RESTART || ahead < -WINDOW_RESTART);
}

void pairing_note_request(struct pairing *pairing, struct flow *flow,
                          const struct dissection *request, uint64_t name)
{
	uint32_t psn = request->rdma.psn;

	if (flow->paired && is_foreign(flow, psn))
		flow_table_part(pairing->table, flow);
	if (is_settled(flow))
		return;

	const struct hint *hint = find_hint(pairing, name);
	struct flow *rival = seeker_of(pairing, hint, psn);
	uint16_t rival_port = rival ? hint->port : 0;

	if (claim(pairing, name, flow, psn, request->source_port))
		return;
	if (rival)
		note_rivalry(pairing, rival, name, psn, rival_port);
	note_rivalry(pairing, flow, name, psn, request->source_port);
}

/* What either has answered so far in its interval was meant for the other. */
static void join(struct flow_table *table, struct flow *one, struct flow *other)
{
	flow_table_part(table, one);
	flow_table_part(table, other);
	one->peer = flow_table_number(table, other);
	other->peer = flow_table_number(table, one);
	one->paired = other->paired = true;
	one->votes = other->votes = one->has_rivals || other->has_rivals ? VOTES_TO_SETTLE : 1;

	struct flow_answers *ones = flow_table_answers(table, one);
	struct flow_answers *others = flow_table_answers(table, other);

	if (!one->was_paired && !other->was_paired) {
		ones->acknowledged = others->acknowledged = (struct flow_completions){0};
		ones->naks_received = others->naks;
		ones->cnps_received = others->cnps;
		others->naks_received = ones->naks;
		others->cnps_received = ones->cnps;
	}
	one->was_paired = other->was_paired = true;
}

static bool is_opposite(const struct flow_id *one, const struct flow_id *other)
{
	return one->version == other->version &&
	       memcmp(one->source, other->destination, FLOW_ADDRESS_BYTES) == 0 &&
	       memcmp(one->destination, other->source, FLOW_ADDRESS_BYTES) == 0;
}

/* Counts the answers in a row that point to one sender. Returns whether they are enough. */
static bool vote(const struct flow_table *table, struct flow *flow, const struct flow *sender,
                 bool same_port)
{
	uint32_t number = flow_table_number(table, sender);

	flow->votes = flow->peer == number ? MIN_OF(flow->votes + 1, VOTES_TO_SETTLE) : 1;
	flow->peer = number;
	return !sender->has_rivals || same_port || flow->votes == VOTES_TO_SETTLE;
}

static void pair_by_psn(struct pairing *pairing, struct flow *flow, const struct dissection *answer)
{
	uint64_t name =
		pairing_name(pairing, flow->key.destination, flow->key.source, answer->rdma.psn);
	const struct hint *hint = find_hint(pairing, name);

	/* A NAK asks for a packet that may have been lost before any mirror, unlike the one before
	 * it. */
	if (!hint && answer->rdma.role == RDMA_NAK) {
		name = pairing_name(pairing, flow->key.destination, flow->key.source,
		                    (answer->rdma.psn - 1) & ((1U << ROCE_PSN_BITS) - 1));
		hint = find_hint(pairing, name);
	}

	bool by_port = hint && !hint->flow;
	struct flow *sender = seeker_of(
		pairing,
		by_port ? find_hint(pairing, name_with_port(name, answer->source_port)) : hint,
		answer->rdma.psn);

	if (!sender || sender->paired || sender == flow || !is_opposite(&flow->key, &sender->key))
		flow->votes = 0;
	else if (vote(pairing->table, flow, sender, by_port))
		join(pairing->table, flow, sender);
}

static void pair_by_context(struct flow_table *table, struct flow *flow, uint32_t context)
{
	struct flow_id key = flow->key;

	memcpy(key.source, flow->key.destination, FLOW_ADDRESS_BYTES);
	memcpy(key.destination, flow->key.source, FLOW_ADDRESS_BYTES);
	key.selector = context;

	struct flow *sender = flow_table_find(table, &key, flow_table_hash(table, &key));

	if (sender && sender != flow)
		join(table, flow, sender);
	else
		flow_table_part(table, flow);
}

void pairing_note_answer(struct pairing *pairing, struct flow *flow,
                         const struct dissection *answer)
{
	struct flow *peer = flow_table_peer(pairing->table, flow);

	if (flow->key.transport == FLOW_UET) {
		if (!peer || peer->key.selector != answer->rdma.answered_context)
			pair_by_context(pairing->table, flow, answer->rdma.answered_context);
	} else if (!peer || is_foreign(peer, answer->rdma.psn)) {
		flow_table_part(pairing->table, flow);
		pair_by_psn(pairing, flow, answer);
	} else if (!is_settled(flow)) {
		peer->votes = ++flow->votes;
	}
}
