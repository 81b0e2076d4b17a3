#include "prober/prober.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/pages.h"
#include "prober/containers.h"
#include "prober/focus.h"
#include "prober/press.h"
#include "prober/schedule.h"
#include "prober/shadow.h"

#define FLUSH_INTERVAL_NS (10 * NS_PER_MS)
#define REPORT_INTERVAL_NS (100 * NS_PER_MS)
/* The plan is examined about once a second, but at no more than this many flows a flush. */
#define PRUNE_FLOWS_MAX 1024
#define RETIRE_RUN_MAX 128

struct prober {
	const struct plane *plane;
	struct plane part; /* what `plane` is if there are several shares */
	struct share share;
	prober_pass_fn *pass;
	void *pass_context;
	struct probe_identity identity;
	struct press press;
	struct flows flows;
	struct targets targets;
	struct schedule schedule;

	/* By their numbers, which id_of() turns into ids: probes from oldest up to next are in
	 * flight, and those before trusted are void. */
	struct outcome *in_flight;
	uint32_t mask, oldest, trusted, next;

	/* The sum of all hold-ups, which wraps. Until a probe is answered, its round_trip_ns holds
	 * the value that this had when it was sent. */
	uint32_t held_up_ns;
	uint32_t receiver_held_up_ns; /* of the share that passes answers on: as far as it is in
	                                 that sum */

	uint64_t looked_ns, ticked_ns, flush_ns, report_ns;
	struct prober_report report;
	struct shadows shadows;
	struct containers containers;
	struct focus focus;
	struct batch_writer to_collector, to_localizer;
};

static const struct plane *divide(struct plane *part, const struct plane *whole, struct share share)
{
	if (share.count == 1)
		return whole;
	*part = *whole;
	part->rate = share_part(share, whole->rate);
	part->max_rate = part->rate + share_part(share, whole->max_rate - whole->rate);
	part->max_per_nic = share_part(share, whole->max_per_nic);
	part->max_per_switch = share_part(share, whole->max_per_switch);
	return part;
}

struct prober *prober_new(const struct topology *topology, const struct plane *plane,
                          struct prober_sinks sinks, uint64_t seed, uint64_t now_ns)
{
	return prober_new_share(topology, plane, (struct share){.count = 1}, sinks, seed, now_ns);
}

struct prober *prober_new_share(const struct topology *topology, const struct plane *plane,
                                struct share share, struct prober_sinks sinks, uint64_t seed,
                                uint64_t now_ns)
{
	struct prober *prober = calloc(1, sizeof(*prober));

	if (!prober)
		return NULL;
	prober->plane = divide(&prober->part, plane, share);
	prober->share = share;
	prober->identity = plane_identity(plane, topology);
	prober->mask = plane_probes_in_flight(plane) / share.count - 1;
	prober->in_flight = pages_new(prober->mask + 1, sizeof(*prober->in_flight));

	prober->oldest = prober->trusted = prober->next = random_mix(seed);
	prober->ticked_ns = now_ns;
	prober->report.port.state = PORT_NO_GATEWAY;
	batch_writer_init(&prober->to_collector, sinks.collector, topology, plane->index, seed);
	batch_writer_init(&prober->to_localizer, sinks.localizer, topology, plane->index, seed);
	if (!prober->in_flight || press_init(&prober->press, topology, plane, share.count) ||
	    flows_init(&prober->flows, topology, plane, prober->plane, share) ||
	    targets_init(&prober->targets, topology, prober->plane) ||
	    schedule_init(&prober->schedule, &prober->flows, &prober->targets, seed, now_ns) ||
	    shadows_init(&prober->shadows, &prober->schedule, &prober->to_collector, seed) ||
	    containers_init(&prober->containers, &prober->schedule, &prober->to_localizer) ||
	    focus_init(&prober->focus, &prober->schedule)) {
		prober_free(prober);
		return NULL;
	}
	return prober;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	focus_fini(&prober->focus);
	containers_fini(&prober->containers);
	shadows_fini(&prober->shadows);
	schedule_fini(&prober->schedule);
	targets_fini(&prober->targets);
	flows_fini(&prober->flows);
	press_fini(&prober->press);
	pages_free(prober->in_flight);
	free(prober);
}

void prober_inherit(struct prober *prober, const struct prober *elder)
{
	struct translation translation;

	prober->report.port = elder->report.port;
	prober->report.port.state = PORT_NO_GATEWAY;
	prober->report.sent = elder->report.sent;
	if (!plane_probes_alike(prober->plane, elder->plane))
		return;
	if (translation_init(&translation, elder->flows.topology, prober->flows.topology) == 0) {
		targets_inherit(&prober->targets, &elder->targets, &translation);
		flows_inherit(&prober->flows, &elder->flows, &translation);
	}
	translation_fini(&translation);
}

void prober_void(struct prober *prober)
{
	prober->trusted = prober->next;
	containers_void(&prober->containers);
	prober->report.port.own_drops++;
}

void prober_look(struct prober *prober, uint64_t now_ns)
{
	uint64_t gap_ns = elapsed_ns(now_ns, prober->looked_ns);

	if (gap_ns > PROBER_GAP_MAX_NS)
		prober->held_up_ns += gap_ns;
	prober->looked_ns = now_ns;
}

void prober_set_port(struct prober *prober, enum port_state state, const struct mac *own,
                     const struct mac *gateway)
{
	if (state != PORT_READY && prober->report.port.state == PORT_READY)
		prober_void(prober);
	prober->report.port.state = state;
	press_set_addresses(&prober->press, own, gateway);
}

static uint32_t id_of(const struct prober *prober, uint32_t number)
{
	return number * prober->share.count + prober->share.index;
}

_Static_assert(offsetof(struct outcome, key) - offsetof(struct outcome, flow) ==
                       offsetof(struct course, key),
               "an outcome takes its flow and key from a course in one copy");

static void record(struct prober *prober, const struct choice *restrict choices,
                   const uint16_t *restrict lengths, unsigned count, uint64_t now_ns)
{
	struct outcome *restrict in_flight = prober->in_flight;
	uint32_t next = prober->next, mask = prober->mask, held_up_ns = prober->held_up_ns;
	uint32_t id = id_of(prober, next), id_step = prober->share.count;
	uint8_t marks = prober->plane->ipv6 * MARK_IPV6;
	uint32_t retiring = prober->oldest + 2 * RETIRE_RUN_MAX;

	for (unsigned i = 0; i < count; i++, id += id_step) {
		struct outcome *outcome = &in_flight[(next + i) & mask];

		/* As many retire as are sent, so this keeps both ends of the ring in the cache. */
		__builtin_prefetch(&in_flight[(next + i + PROBER_BURST_MAX) & mask], 1);
		__builtin_prefetch(&in_flight[(retiring + i) & mask]);
		outcome->sent_ns = now_ns;
		outcome->id = id;
		memcpy((char *)outcome + offsetof(struct outcome, flow), &choices[i].course,
		       offsetof(struct course, destination));
		outcome->variant = choices[i].variant;
		outcome->variant.ip_bytes = lengths[i] - ETHERNET_BYTES;
		outcome->round_trip_ns = held_up_ns;
		outcome->result = RESULT_UNANSWERED;
		outcome->retries = choices[i].retries;
		outcome->marks = marks | choices[i].wants_path * MARK_WANTS_PATH;
		outcome->own_share = 0;
	}
	prober->next += count;
}

/* Marks those of the last probes whose bits are set, the earliest being number `first`. */
static void mark_in_class(struct prober *prober, uint32_t first, uint64_t bits)
{
	for (; bits; bits &= bits - 1)
		prober->in_flight[(first + __builtin_ctzll(bits)) & prober->mask].marks |=
			MARK_IN_CLASS;
}

static unsigned send_probes(struct prober *prober, uint64_t now_ns, uint8_t *const frames[],
                            uint16_t lengths[], unsigned max)
{
	struct choice choices[PROBER_BURST_MAX];
	uint64_t in_class = 0;
	unsigned count = 0;

	max = MIN_OF(max, prober->mask + 1 - (prober->next - prober->oldest));
	/* Half of the burst, so that a prober short of CPU keeps the split as well. */
	if (prober->focus.n_lanes)
		count = focus_take(&prober->focus, now_ns, choices, (max + 1) / 2, &in_class);
	count += schedule_take(&prober->schedule, now_ns, choices + count, max - count);
	press_write(&prober->press, choices, count, id_of(prober, prober->next), frames, lengths);
	record(prober, choices, lengths, count, now_ns);
	mark_in_class(prober, prober->next - count, in_class);
	prober->report.sent += count;
	return count;
}

unsigned prober_send(struct prober *prober, uint64_t now_ns, uint8_t *const frames[],
                     uint16_t lengths[], unsigned max)
{
	unsigned count = 0;

	if (prober->report.port.state != PORT_READY)
		return 0;
	if (prober->shadows.n_traces && max &&
	    (lengths[0] =
	             shadows_send(&prober->shadows, frames[0], prober->press.ethernet, now_ns)))
		return 1;
	if (prober->containers.count)
		count = containers_send(&prober->containers, prober->press.ethernet, frames,
		                        lengths, max / 2, now_ns);
	return count + send_probes(prober, now_ns, frames + count, lengths + count, max - count);
}

/* NULL unless the probe is in flight. */
static struct outcome *find_probe(const struct prober *prober, uint32_t id)
{
	uint32_t offset =
		(id - id_of(prober, prober->oldest)) >> __builtin_ctz(prober->share.count);
	struct outcome *outcome = &prober->in_flight[(prober->oldest + offset) & prober->mask];

	return offset < prober->next - prober->oldest && outcome->id == id ? outcome : NULL;
}

/* The answer may have waited since the last round, and the probe through any hold-up. */
static void time_round_trip(const struct prober *prober, struct outcome *outcome, uint64_t now_ns)
{
	uint32_t held_up_ns = prober->held_up_ns - outcome->round_trip_ns;
	uint64_t own_ns =
		held_up_ns + MIN_OF(elapsed_ns(now_ns, prober->ticked_ns), PROBER_GAP_MAX_NS);
	uint32_t round_trip_ns = MIN_OF(elapsed_ns(now_ns, outcome->sent_ns), UINT32_MAX);

	outcome->round_trip_ns = round_trip_ns;
	if (prober->looked_ns)
		outcome->own_share =
			own_ns >= round_trip_ns ? UINT8_MAX : own_ns * UINT8_MAX / round_trip_ns;
}

static enum drop match(struct prober *prober, const struct probe_view *view, uint64_t now_ns)
{
	struct outcome *outcome = find_probe(prober, view->id);
	const struct topology *topology = prober->flows.topology;

	if (!outcome || outcome->result != RESULT_UNANSWERED)
		return DROP_LATE;

	bool bounce = outcome->key.nic == NONE;
	uint32_t peer =
		bounce ? prober->plane->bounce_source : topology->nics[outcome->key.nic].address;

	if (view->leg != (bounce ? LEG_BARE : LEG_REPLY) || view->peer != peer ||
	    view->flow_port != outcome->key.port)
		return DROP_NOT_PROBE;
	outcome->result = view->damaged ? RESULT_DAMAGED : RESULT_ANSWERED;
	time_round_trip(prober, outcome, now_ns);
	return DROP_NONE;
}

/* A listener acknowledges the SYN alone, without its payload, so its number falls short of the id.
 */
static void match_listener(struct prober *prober, const struct probe_view *syn_ack, uint64_t now_ns)
{
	struct probe_view view = *syn_ack;

	for (uint32_t bytes = 0; bytes <= prober->plane->mtu; bytes++) {
		view.id = syn_ack->id + bytes;
		if (match(prober, &view, now_ns) == DROP_NONE)
			return;
	}
}

static bool is_syn_ack(const struct prober *prober, const struct probe_view *view)
{
	return view->tcp_flags & TCP_FLAG_SYN && view->leg == LEG_REPLY &&
	       intmap_get(&prober->flows.topology->nic_by_address, view->peer) != NONE;
}

static enum drop take_view(struct prober *prober, const struct probe_view *view, uint64_t now_ns)
{
	unsigned owner = view->flow_port & (prober->share.count - 1);

	if (owner != prober->share.index)
		prober->pass(prober->pass_context, owner,
		             &(struct prober_answer){*view, prober->held_up_ns, now_ns});
	else if (is_syn_ack(prober, view))
		match_listener(prober, view, now_ns);
	else
		return match(prober, view, now_ns);
	return DROP_NONE;
}

void prober_pass_answers(struct prober *prober, prober_pass_fn *pass, void *context)
{
	prober->pass = pass;
	prober->pass_context = context;
}

void prober_take_answer(struct prober *prober, const struct prober_answer *answer)
{
	prober->held_up_ns += answer->held_up_ns - prober->receiver_held_up_ns;
	prober->receiver_held_up_ns = answer->held_up_ns;

	enum drop drop = take_view(prober, &answer->view, answer->at_ns);

	if (drop)
		prober->report.port.drops[drop]++;
}

static size_t write_reset(struct prober *prober, const struct probe_identity *identity,
                          struct probe_view *syn_ack, uint8_t *reset)
{
	syn_ack->dscp = prober->plane->dscps[0];
	prober->report.resets++;
	return probe_write_reset(reset, prober->press.ethernet, identity, syn_ack);
}

/* Of a frame that answers no ordinary probe. Returns the length of an RST, or 0. */
static __attribute__((noinline)) size_t receive_other(struct prober *prober, const uint8_t *frame,
                                                      size_t length, enum drop drop, uint8_t *reset)
{
	struct cursor cursor = cursor_over(frame, length);
	struct ethernet ethernet;
	struct probe_view view;

	if (drop != DROP_CONTAINER_PROBE) {
		prober->report.port.drops[drop] += !shadows_receive(&prober->shadows, cursor);
		return 0;
	}
	if (packet_read_ethernet(&cursor, &ethernet) ||
	    !containers_receive(&prober->containers, cursor, &view)) {
		prober->report.port.drops[DROP_LATE]++;
		return 0;
	}
	if (view.tcp_flags & TCP_FLAG_SYN)
		return write_reset(prober, &prober->containers.identity, &view, reset);
	return 0;
}

size_t prober_receive(struct prober *prober, const uint8_t *frame, size_t length, uint64_t now_ns,
                      uint8_t reset[PROBE_RESET_MAX])
{
	struct cursor cursor = cursor_over(frame, length);
	struct ethernet ethernet;
	struct probe_view view;
	enum drop drop = packet_read_ethernet(&cursor, &ethernet);

	prober->report.port.received++;
	if (!drop)
		drop = ethernet.type == packet_ether_type(prober->identity.address)
		               ? probe_read(&cursor, &prober->identity, &view)
		               : DROP_NOT_PROBE;
	if (!drop)
		drop = take_view(prober, &view, now_ns);
	if (!drop && is_syn_ack(prober, &view))
		return write_reset(prober, &prober->identity, &view, reset);
	return drop ? receive_other(prober, frame, length, drop, reset) : 0;
}

/* Of a probe whose flow may never have been answered. */
static void judge_trial(struct prober *prober, struct outcome *outcome)
{
	struct flow *flow = flows_find(&prober->flows, outcome->flow, &outcome->key);

	if (outcome->result == RESULT_ANSWERED) {
		if (flow && !flow->answered) {
			flow->answered = true;
			targets_note_answer(&prober->targets, &outcome->key);
		}
	} else if ((flow && flow->answered) ||
	           targets_expect_answer(&prober->targets, &outcome->key)) {
		outcome->result = RESULT_LOST;
		schedule_retry(&prober->schedule, outcome);
	}
}

/* A flow with a path has been answered, which spares most probes a look at their flow. */
static void judge(struct prober *prober, struct outcome *restrict outcomes, unsigned count)
{
	struct outcome *trials[RETIRE_RUN_MAX];
	unsigned n_trials = 0;

	for (struct outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
		bool silent = outcome->result == RESULT_UNANSWERED;

		if (silent)
			outcome->round_trip_ns = 0;
		if (outcome->marks & MARK_WANTS_PATH && outcome->result != RESULT_DAMAGED) {
			trials[n_trials++] = outcome;
		} else if (outcome->result != RESULT_ANSWERED) {
			schedule_retry(&prober->schedule, outcome);
			outcome->result = silent ? RESULT_LOST : RESULT_DAMAGED;
		}
	}
	for (unsigned i = 0; i < n_trials; i++)
		__builtin_prefetch(flows_at(&prober->flows, trials[i]->flow));
	for (unsigned i = 0; i < n_trials; i++)
		judge_trial(prober, trials[i]);
}

/* How many of the oldest probes are due, in one piece of the ring and all void or none. */
static unsigned count_due(const struct prober *prober, uint64_t now_ns)
{
	uint32_t first = prober->oldest & prober->mask;
	uint32_t end = prober->trusted == prober->oldest ? prober->next : prober->trusted;
	uint32_t most =
		MIN_OF(MIN_OF(end - prober->oldest, prober->mask + 1 - first), RETIRE_RUN_MAX);
	uint32_t due = 0;

	while (due < most) {
		uint32_t middle = (due + most) / 2;

		if (prober->in_flight[first + middle].sent_ns + prober->plane->timeout_ns <= now_ns)
			due = middle + 1;
		else
			most = middle;
	}
	return due;
}

/* Answered probes wait too: the collector needs the time for their copies, and all in order. */
static void retire(struct prober *prober, uint64_t now_ns)
{
	for (unsigned count; (count = count_due(prober, now_ns)); prober->oldest += count) {
		struct outcome *outcomes =
			batch_append_some(&prober->to_collector, RECORD_OUTCOME, &count);

		memcpy(outcomes, &prober->in_flight[prober->oldest & prober->mask],
		       count * sizeof(*outcomes));
		if (prober->oldest == prober->trusted) {
			prober->trusted += count;
			judge(prober, outcomes, count);
			continue;
		}
		for (unsigned i = 0; i < count; i++) {
			outcomes[i].result = RESULT_VOID;
			outcomes[i].round_trip_ns = 0;
		}
	}
}

static void report(struct prober *prober)
{
	prober->report.burst = prober->schedule.burst;
	prober->report.capped = prober->schedule.capped;
	prober->report.job_probes = prober->focus.sent;
	prober->report.job_rate = (uint64_t)prober->focus.pacer.rate;
	prober->report.container_probes = prober->containers.sent;
	prober->report.plan_flows = plan_size(prober->flows.plan);
	prober->report.port.batches_dropped =
		prober->to_collector.dropped + prober->to_localizer.dropped;
	*(struct prober_report *)batch_append(&prober->to_localizer, RECORD_PROBER_REPORT) =
		prober->report;
	batch_flush(&prober->to_localizer);
}

void prober_tick(struct prober *prober, uint64_t now_ns)
{
	if (elapsed_ns(now_ns, prober->ticked_ns) > prober->plane->timeout_ns / 2)
		prober_void(prober);
	prober->ticked_ns = now_ns;
	retire(prober, now_ns);
	if (now_ns >= prober->flush_ns) {
		uint32_t flows = plan_size(prober->flows.plan) / (NS_PER_S / FLUSH_INTERVAL_NS) + 1;

		prober->flush_ns = now_ns + FLUSH_INTERVAL_NS;
		duty_tick(&prober->schedule.duty, now_ns);
		shadows_tick(&prober->shadows, now_ns);
		containers_tick(&prober->containers, now_ns);
		focus_tick(&prober->focus, containers_rate(&prober->containers), now_ns);
		batch_flush(&prober->to_collector);
		for (uint32_t i = 0; i < MIN_OF(flows, PRUNE_FLOWS_MAX); i++)
			flows_prune(&prober->flows);
	}
	if (now_ns >= prober->report_ns) {
		prober->report_ns = now_ns + REPORT_INTERVAL_NS;
		report(prober);
	}
}

static void learn(struct prober *prober, const struct path_record *record)
{
	uint32_t slot = record->probe.flow;

	if (!flows_find(&prober->flows, slot, &record->probe.key))
		return;

	bool was_kept = flows_at(&prober->flows, slot)->in_plan;
	int status = flows_learn(&prober->flows, slot, record->unstable ? NULL : &record->path);

	prober->report.plan_refused += status == -ENOSPC;
	if (!was_kept && !record->unstable)
		schedule_note_trial(&prober->schedule, slot, status == 0, record->partial);
}

static void take_watches(struct prober *prober, const struct batch *batch, uint64_t now_ns)
{
	schedule_watch(&prober->schedule, (const void *)batch->records, batch->header.count,
	               now_ns);
	focus_note_watches(&prober->focus, batch, now_ns);
}

void prober_handle(struct prober *prober, const struct batch *batch, uint64_t now_ns)
{
	const void *records = batch->records;

	if (batch->header.type == RECORD_WATCH)
		take_watches(prober, batch, now_ns);
	else if (batch->header.type == RECORD_SHADOW_FLOW)
		shadows_request(&prober->shadows, batch, prober->report.port.state, now_ns);
	else if (batch->header.type == RECORD_FOCUS_LANE)
		focus_set_lanes(&prober->focus, batch, now_ns);
	else if (batch->header.type == RECORD_FOCUS_PAGE)
		focus_set_pages(&prober->focus, batch, now_ns);
	else if (batch->header.type == RECORD_CONTAINER && prober->share.index == 0)
		containers_set(&prober->containers, batch, now_ns);
	else if (batch->header.type == RECORD_ROLL && batch->header.count)
		duty_set(&prober->schedule.duty, *(const struct roll_call *)records, now_ns);
	else if (batch->header.type == RECORD_PATH)
		for (uint32_t i = 0; i < batch->header.count; i++)
			learn(prober, (const struct path_record *)records + i);
}
