#include "collector/flows/account.h"

/* An ACK further on than this has had unseen ones before it, and times nothing. */
#define ACK_COVERS_MAX 256

static unsigned psn_bits(const struct flow *flow)
{
	return flow->key.transport == FLOW_ROCE ? ROCE_PSN_BITS : UET_PSN_BITS;
}

static void note_labels(const struct flow_table *table, struct flow *flow,
                        const struct dissection *packet)
{
	flow->has_headers = true;
	if (packet->key.transport != FLOW_PLAIN)
		flow->source_port = packet->source_port;
	if (packet->underlay.kind != TUNNEL_NONE)
		flow_table_labels(table, flow)->underlay = packet->underlay;
	if (!packet->csig.present)
		return;

	struct csig *worst = &flow_table_labels(table, flow)->bottlenecks[packet->csig.type];

	if (csig_is_worse(packet->csig, *worst))
		*worst = packet->csig;
}

static void count_answer(struct flow_answers *answers, const struct rdma_header *rdma)
{
	answers->acks += rdma->role == RDMA_ACK;
	answers->naks += rdma->role == RDMA_NAK;
	answers->cnps += rdma->role == RDMA_CNP;
	answers->ecn_echoes += rdma->echoes_mark;
	answers->trim_naks += rdma->echoes_trim;
}

static inline void count_packet(const struct flow_table *table, struct flow *flow,
                                const struct dissection *packet)
{
	flow->tally.packets++;
	flow->tally.bytes += packet->bytes;
	if (packet->rdma.role >= RDMA_ACK)
		count_answer(flow_table_answers(table, flow), &packet->rdma);
}

static bool carries_data(const struct dissection *packet)
{
	return !packet->trimmed &&
	       (account_is_numbered(&packet->rdma) || packet->rdma.role == RDMA_DATAGRAM);
}

void account_sample(const struct flow_table *table, struct flow *flow,
                    const struct dissection *packet)
{
	note_labels(table, flow, packet);
	if (flow_is_whole(flow))
		return;
	count_packet(table, flow, packet);
	flow->tally.ecn_marks += packet->marked;
	flow->tally.trimmed += packet->trimmed;
	if (carries_data(packet) && !packet->rdma.resent) {
		flow->tally.goodput_bytes += packet->rdma.payload_bytes;
		flow->tally.messages += packet->rdma.ends_message;
	}
}

static uint32_t add_saturating(uint32_t count, uint32_t more)
{
	return MIN_OF((uint64_t)count + more, UINT32_MAX);
}

/* ACKs alone tell how far the opposite flow has come. */
static void follow_ack(struct flow *flow, struct flow_answers *answers,
                       const struct rdma_header *ack)
{
	int32_t packets = psn_ahead(ack->psn, answers->acked_psn, psn_bits(flow));
	int32_t messages = psn_ahead(ack->message, answers->acked_message, ROCE_PSN_BITS);

	if (flow->has_acked && packets <= 0 && packets >= -WINDOW_RESTART)
		return;
	if (flow->has_acked && packets > 0 && packets <= WINDOW_RESTART) {
		answers->acked_packets = add_saturating(answers->acked_packets, packets);
		answers->acked_messages =
			add_saturating(answers->acked_messages, MAX_OF(messages, 0));
	}
	flow->has_acked = true;
	answers->acked_psn = ack->psn;
	answers->acked_message = ack->message;
}

static void add_completion(struct flow_completions *completions, uint64_t took_ns)
{
	completions->count++;
	completions->total_ns += took_ns;
	completions->longest_ns = MAX_OF(completions->longest_ns, took_ns);
}

/* Gives an answer to the flow that it is meant for. */
static void receive_answer(struct flow *sender, struct flow_answers *answers,
                           const struct rdma_header *answer, uint64_t now_ns)
{
	answers->naks_received += answer->role == RDMA_NAK;
	answers->cnps_received += answer->role == RDMA_CNP;
	if (answer->role != RDMA_ACK || !sender->awaits_ack)
		return;

	int32_t beyond = psn_ahead(answer->psn, sender->awaited_psn, psn_bits(sender));

	if (beyond >= 0 && beyond <= ACK_COVERS_MAX)
		add_completion(&answers->acknowledged,
		               elapsed_ns(now_ns, sender->awaited_since_ns));
	sender->awaits_ack = beyond < 0;
}

/* A message that ended before the flows were paired may have had its ACK already, so later ones
 * replace it. */
static void await_ack(struct flow *flow, const struct rdma_header *last, uint64_t start_ns)
{
	if (last->role != RDMA_REQUEST || (flow->awaits_ack && flow->paired))
		return;
	flow->awaits_ack = true;
	flow->awaited_psn = last->psn;
	flow->awaited_since_ns = start_ns;
}

/* The length of the open message if this packet is its last, or 0. */
static uint64_t length_if_closing(const struct flow *flow, const struct rdma_header *last)
{
	const struct open_message *open = &flow->message;
	int32_t steps = psn_ahead(last->psn, open->psn, psn_bits(flow));

	if (open->role != last->role || open->id != last->message || steps <= 0)
		return 0;

	uint64_t bytes = (uint64_t)steps * open->mtu + last->payload_bytes;

	/* Ultra Ethernet interleaves messages, and their ids match them up. */
	if (flow->key.transport == FLOW_UET)
		return open->bytes ? open->bytes : bytes;
	return !open->bytes || open->bytes == bytes ? bytes : 0;
}

bool account_continues_message(const struct flow *flow, const struct rdma_header *rdma)
{
	const struct open_message *open = &flow->message;
	int32_t steps = psn_ahead(rdma->psn, open->psn, psn_bits(flow));

	if (open->role != rdma->role || open->id != rdma->message || steps < 0)
		return false;
	if (rdma->starts_message)
		return steps == 0;
	return !open->bytes || (uint64_t)steps * open->mtu < open->bytes;
}

static void close_message(struct flow *flow, const struct rdma_header *last, uint64_t now_ns)
{
	uint64_t bytes = length_if_closing(flow, last);

	if (!bytes)
		return;
	flow->tally.message_bytes += flow->message.bytes ? 0 : bytes;
	add_completion(&flow->completions, elapsed_ns(now_ns, flow->message.start_ns));
	await_ack(flow, last, flow->message.start_ns);
	flow->message.role = RDMA_OTHER;
}

/* Data that the flow has not carried before. */
static void deliver(struct flow *flow, const struct rdma_header *rdma, uint64_t now_ns)
{
	flow->tally.goodput_bytes += rdma->payload_bytes;
	flow->tally.messages += rdma->ends_message;
	if (rdma->starts_message && rdma->ends_message) {
		flow->tally.message_bytes += rdma->payload_bytes;
		await_ack(flow, rdma, now_ns);
	} else if (rdma->starts_message) {
		flow->tally.message_bytes += rdma->message_bytes;
		flow->message = (struct open_message){.start_ns = now_ns,
		                                      .psn = rdma->psn,
		                                      .id = rdma->message,
		                                      .bytes = rdma->message_bytes,
		                                      .mtu = rdma->payload_bytes,
		                                      .role = rdma->role};
	} else if (rdma->ends_message) {
		close_message(flow, rdma, now_ns);
	}
}

/* Whether a later packet passed this hop first. A copy that was itself delayed says nothing. */
static bool is_overtaken(const struct flow *flow, struct hop *hop, const struct rdma_header *rdma,
                         uint32_t mirror_sequence)
{
	unsigned space = rdma->role == RDMA_RESPONSE;
	int32_t ahead = psn_ahead(rdma->psn, hop->highest[space], psn_bits(flow));

	if (hop->has_highest >> space & 1 && ahead <= 0 && ahead >= -WINDOW_RESTART)
		return ahead < 0 && (int32_t)(mirror_sequence - hop->mirror_sequence) >= 0;
	if (!hop->has_highest || (int32_t)(mirror_sequence - hop->mirror_sequence) > 0)
		hop->mirror_sequence = mirror_sequence;
	hop->has_highest |= 1U << space;
	hop->highest[space] = rdma->psn;
	return false;
}

/*
 * Copies from several switches may bring a retransmission before its first try. Returns false for
 * such a first try if the pair has been counted already.
 */
static bool settle_with_twin(struct flow *flow, const struct recent_match *match, bool overtaken)
{
	struct recent_packet *twin = match->twin;

	if (!twin || flow->n_hops == 1)
		return true;
	if (!overtaken && !twin->resent && twin->facts[FACT_LATE] && flow->tally.reordered)
		flow->tally.reordered--;
	twin->resent |= !overtaken;

	bool counted = twin->presumed;

	twin->presumed = false;
	return !counted;
}

/* Late packets that a repeated one follows directly were the start of a go-back-N run. */
static void recount_late_run(struct flow *flow, struct recent_packet *last_late)
{
	/* Another switch may yet report the first tries, and only one can be marked for that. */
	uint64_t count =
		MIN_OF(flow->n_hops == 1 ? flow->latest.late_run : 1U, flow->tally.reordered);

	if (last_late->resent)
		return;
	last_late->resent = last_late->presumed = true;
	flow->tally.reordered -= count;
	flow->tally.retransmissions += count;
}

/* RoCE has no flag for a retransmission, and the first try of one may have gone unseen. */
static void count_resent_roce(struct flow *flow, const struct flow_copy *copy, bool repeats,
                              bool overtaken)
{
	struct recent_packet *known = copy->match.packet;
	struct latest *latest = &flow->latest;
	uint32_t psn = copy->packet->rdma.psn, hop_id = copy->vantage->hop_id;
	bool in_run = latest->hop == hop_id && psn_ahead(psn, latest->psn, ROCE_PSN_BITS) == 1;
	unsigned late_run = in_run ? latest->late_run : 0;

	if (repeats && late_run)
		recount_late_run(flow, &copy->recent->packets[latest->place]);
	if (repeats && copy->match.is_new && settle_with_twin(flow, &copy->match, overtaken))
		flow->tally.retransmissions++;
	known->resent |= repeats;
	*latest = (struct latest){
		.hop = hop_id,
		.place = known - copy->recent->packets,
		.psn = psn,
		.late_run = overtaken && !known->resent ? MIN_OF(late_run + 1, UINT8_MAX) : 0};
}

static bool is_repeat(struct flow *flow, const struct flow_copy *copy)
{
	const struct rdma_header *rdma = &copy->packet->rdma;
	struct window *window = &flow->windows[rdma->role == RDMA_RESPONSE];

	if (!account_is_numbered(rdma))
		return rdma->resent;
	if (window_repeats(window, rdma->psn, psn_bits(flow)))
		return true;
	/* Beyond the window, the recent packets may still know. */
	return psn_ahead(window->highest, rdma->psn, psn_bits(flow)) >= WINDOW_BITS &&
	       copy->match.is_new && copy->match.twin && copy->match.twin->facts[FACT_WHOLE];
}

static void follow_data(struct flow *flow, const struct flow_copy *copy)
{
	const struct rdma_header *rdma = &copy->packet->rdma;
	const struct recent_match *match = &copy->match;
	bool numbered = account_is_numbered(rdma);
	bool overtaken = numbered && copy->hop &&
	                 is_overtaken(flow, copy->hop, rdma, copy->vantage->mirror_sequence);

	if (carries_data(copy->packet) && recent_learn(match, FACT_WHOLE)) {
		bool repeats = is_repeat(flow, copy);

		if (numbered && flow->key.transport == FLOW_ROCE)
			count_resent_roce(flow, copy, repeats, overtaken);
		if (!repeats)
			deliver(flow, rdma, copy->vantage->now_ns);
	}
	match->packet->resent |= rdma->resent;
	flow->tally.retransmissions += rdma->resent && match->is_new;
	if (overtaken && !match->packet->resent && recent_learn(match, FACT_LATE))
		flow->tally.reordered++;
}

/* Compares this copy with the same packet's at the flow's first hop, if that one came first. */
static void time_hop(const struct flow *flow, struct hop *hop, const struct vantage *vantage,
                     const struct recent_packet *first)
{
	enum hop_clock clock =
		vantage->clock_ns && first->clock_ns ? HOP_SWITCH_CLOCK : HOP_ARRIVAL_CLOCK;

	if (hop == &flow->hop || first->count > 1 || (hop->n_delays && hop->clock != clock) ||
	    !recent_came_first_from(first, account_point(flow->hop.id, flow->hop.port)))
		return;

	int64_t delay_ns = clock == HOP_SWITCH_CLOCK
	                           ? (int32_t)(vantage->clock_ns - first->clock_ns)
	                           : (int64_t)(vantage->now_ns - first->arrival_ns);

	if (delay_ns > (int64_t)NS_PER_S || delay_ns < -(int64_t)NS_PER_S)
		return;
	hop->clock = clock;
	hop->n_delays += hop->n_delays < UINT16_MAX;
	hop->delay_ns += ((float)delay_ns - hop->delay_ns) / (float)hop->n_delays;
}

static void follow_answer(struct flow *flow, const struct flow_copy *copy)
{
	const struct rdma_header *answer = &copy->packet->rdma;
	struct flow *sender = flow_table_peer(copy->table, flow);

	if (answer->role == RDMA_ACK)
		follow_ack(flow, flow_table_answers(copy->table, flow), answer);
	if (sender && copy->match.is_new)
		receive_answer(sender, flow_table_answers(copy->table, sender), answer,
		               copy->vantage->now_ns);
}

void account_copy(struct flow *flow, const struct flow_copy *copy)
{
	const struct dissection *packet = copy->packet;
	const struct vantage *vantage = copy->vantage;
	const struct recent_match *match = &copy->match;
	struct recent_packet *known = match->packet;

	note_labels(copy->table, flow, packet);
	if (match->is_new) {
		count_packet(copy->table, flow, packet);
		known->bytes = packet->bytes;
		known->clock_ns = vantage->clock_ns;
		known->mirrored = vantage->feed == FEED_MIRROR;
	} else if (packet->bytes > known->bytes && known->count == 1) {
		/* The copy that came first was made after a switch had trimmed the packet. */
		flow->tally.bytes += packet->bytes - known->bytes;
		known->bytes = packet->bytes;
	}
	if (packet->marked && recent_learn(match, FACT_MARKED))
		flow->tally.ecn_marks++;
	if (packet->trimmed && recent_learn(match, FACT_TRIMMED))
		flow->tally.trimmed++;
	if (copy->hop && !match->is_new)
		time_hop(flow, copy->hop, vantage, known);
	if (packet->rdma.role >= RDMA_ACK)
		follow_answer(flow, copy);
	else if (packet->rdma.role != RDMA_OTHER)
		follow_data(flow, copy);
}
