#include "prober/prober.h"

#include <errno.h>
#include <stdlib.h>

#include "prober/schedule.h"
#include "prober/shadow.h"

#define FLUSH_INTERVAL_NS (10 * NS_PER_MS)
#define REPORT_INTERVAL_NS (100 * NS_PER_MS)
/* The plan is examined about once a second, but at no more than this many flows a flush. */
#define PRUNE_FLOWS_MAX 1024

struct prober {
	const struct plane *plane;
	struct probe_identity identity;
	uint8_t ethernet[ETHERNET_BYTES];
	struct flows flows;
	struct targets targets;
	struct schedule schedule;

	/* Probes from oldest_id up to next_id are in flight; those before trusted_id are void. */
	struct outcome *in_flight;
	uint32_t id_mask, oldest_id, trusted_id, next_id;

	/* The sum of all hold-ups, which wraps, and its value when each probe in flight was sent.
	 */
	uint32_t held_up_ns, *held_up_before_ns;

	uint64_t looked_ns, ticked_ns, flush_ns, report_ns;
	struct prober_report report;
	struct shadows shadows;
	struct batch_writer to_collector, to_localizer;
};

struct prober *prober_new(const struct topology *topology, const struct plane *plane,
                          struct prober_sinks sinks, uint64_t seed, uint64_t now_ns)
{
	struct prober *prober = calloc(1, sizeof(*prober));

	if (!prober)
		return NULL;
	prober->plane = plane;
	prober->identity = plane_identity(plane, topology);
	prober->id_mask = plane_probes_in_flight(plane) - 1;
	prober->in_flight = calloc(prober->id_mask + 1, sizeof(*prober->in_flight));
	prober->held_up_before_ns = calloc(prober->id_mask + 1, sizeof(uint32_t));
	prober->oldest_id = prober->trusted_id = prober->next_id = random_mix(seed);
	prober->ticked_ns = now_ns;
	prober->report.port.state = PORT_NO_GATEWAY;
	batch_writer_init(&prober->to_collector, sinks.collector, topology, plane->index, seed);
	batch_writer_init(&prober->to_localizer, sinks.localizer, topology, plane->index, seed);
	if (!prober->in_flight || !prober->held_up_before_ns ||
	    flows_init(&prober->flows, topology, plane) ||
	    targets_init(&prober->targets, topology, plane) ||
	    schedule_init(&prober->schedule, &prober->flows, &prober->targets, seed, now_ns) ||
	    shadows_init(&prober->shadows, &prober->schedule, &prober->to_collector, seed)) {
		prober_free(prober);
		return NULL;
	}
	return prober;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	shadows_fini(&prober->shadows);
	schedule_fini(&prober->schedule);
	targets_fini(&prober->targets);
	flows_fini(&prober->flows);
	free(prober->held_up_before_ns);
	free(prober->in_flight);
	free(prober);
}

void prober_void(struct prober *prober)
{
	prober->trusted_id = prober->next_id;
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
	packet_write_ethernet(prober->ethernet, gateway, own, ETHER_IPV4);
}

unsigned prober_send(struct prober *prober, uint64_t now_ns, uint8_t *const frames[],
                     uint16_t lengths[], unsigned max)
{
	struct choice choices[PROBER_BURST_MAX];
	uint32_t room = prober->id_mask + 1 - (prober->next_id - prober->oldest_id);

	if (prober->report.port.state != PORT_READY)
		return 0;
	if (prober->shadows.n_traces && max &&
	    (lengths[0] = shadows_send(&prober->shadows, frames[0], prober->ethernet, now_ns)))
		return 1;

	unsigned count = schedule_take(&prober->schedule, now_ns, choices, MIN_OF(max, room));

	for (unsigned i = 0; i < count; i++) {
		const struct choice *choice = &choices[i];
		const struct flow *flow = &prober->flows.slots[choice->flow];
		uint32_t id = prober->next_id++;
		struct outcome *outcome = &prober->in_flight[id & prober->id_mask];

		lengths[i] = probe_write(frames[i], prober->ethernet, &flow->template,
		                         choice->variant, id);
		*outcome = (struct outcome){.sent_ns = now_ns,
		                            .id = id,
		                            .flow = choice->flow,
		                            .key = flow->key,
		                            .variant = choice->variant,
		                            .result = RESULT_UNANSWERED,
		                            .retries = choice->retries,
		                            .wants_path = !flow->has_path};
		outcome->variant.ip_bytes = lengths[i] - ETHERNET_BYTES;
		prober->held_up_before_ns[id & prober->id_mask] = prober->held_up_ns;
		prober->report.burst += choice->burst;
	}
	prober->report.sent += count;
	return count;
}

static bool in_flight(const struct prober *prober, uint32_t id)
{
	return id - prober->oldest_id < prober->next_id - prober->oldest_id;
}

/* The answer may have waited since the last round, and the probe through any hold-up. */
static uint8_t own_share(const struct prober *prober, const struct outcome *outcome,
                         uint64_t now_ns)
{
	uint32_t held_up_ns =
		prober->held_up_ns - prober->held_up_before_ns[outcome->id & prober->id_mask];
	uint64_t own_ns =
		held_up_ns + MIN_OF(elapsed_ns(now_ns, prober->ticked_ns), PROBER_GAP_MAX_NS);

	return own_ns >= outcome->round_trip_ns ? UINT8_MAX
	                                        : own_ns * UINT8_MAX / outcome->round_trip_ns;
}

static enum drop match(struct prober *prober, const struct probe_view *view, uint64_t now_ns)
{
	struct outcome *outcome = &prober->in_flight[view->id & prober->id_mask];
	const struct topology *topology = prober->flows.topology;

	if (!in_flight(prober, view->id) || outcome->result != RESULT_UNANSWERED)
		return DROP_LATE;

	bool bounce = outcome->key.nic == NONE;
	uint32_t peer =
		topology->nics[bounce ? prober->plane->collector_nic : outcome->key.nic].address;

	if (view->leg != (bounce ? LEG_BARE : LEG_REPLY) || view->peer != peer ||
	    view->flow_port != outcome->key.port)
		return DROP_NOT_PROBE;
	outcome->result = view->damaged ? RESULT_DAMAGED : RESULT_ANSWERED;
	outcome->round_trip_ns = MIN_OF(elapsed_ns(now_ns, outcome->sent_ns), UINT32_MAX);
	if (prober->looked_ns)
		outcome->own_share = own_share(prober, outcome, now_ns);
	return DROP_NONE;
}

/* A listener acknowledges the SYN alone, without its payload, so its number falls short of the id.
 */
static void match_listener(struct prober *prober, const struct probe_view *syn_ack, uint64_t now_ns)
{
	struct probe_view view = *syn_ack;

	for (uint32_t bytes = 0; bytes <= prober->plane->mtu; bytes++) {
		view.id = syn_ack->id + bytes;

		const struct outcome *outcome = &prober->in_flight[view.id & prober->id_mask];

		if (outcome->key.port == view.flow_port &&
		    match(prober, &view, now_ns) == DROP_NONE)
			return;
	}
}

bool prober_receive(struct prober *prober, const uint8_t *frame, size_t length, uint64_t now_ns,
                    uint8_t reset[ETHERNET_MIN_BYTES])
{
	const struct topology *topology = prober->flows.topology;
	struct cursor cursor = cursor_over(frame, length);
	struct ethernet ethernet;
	struct probe_view view;
	enum drop drop = packet_read_ethernet(&cursor, &ethernet);

	prober->report.port.received++;
	if (!drop)
		drop = ethernet.type == ETHER_IPV4 ? probe_read(&cursor, &prober->identity, &view)
		                                   : DROP_NOT_PROBE;
	if (!drop && view.tcp_flags & TCP_FLAG_SYN && view.leg == LEG_REPLY &&
	    intmap_get(&topology->nic_by_address, view.peer) != NONE) {
		match_listener(prober, &view, now_ns);
		view.dscp = prober->plane->dscps[0];
		probe_write_reset(reset, prober->ethernet, &prober->identity, &view);
		prober->report.resets++;
		return true;
	}
	if (!drop)
		drop = match(prober, &view, now_ns);
	if (drop && !shadows_receive(&prober->shadows, cursor_over(frame, length)))
		prober->report.port.drops[drop]++;
	return false;
}

static void judge(struct prober *prober, struct outcome *outcome)
{
	struct flow *flow = flows_find(&prober->flows, outcome->flow, &outcome->key);

	if (outcome->result == RESULT_DAMAGED) {
		schedule_retry(&prober->schedule, outcome);
	} else if (outcome->result == RESULT_ANSWERED) {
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

/* Answered probes wait too: the collector needs the time for their copies, and all in order. */
static void retire(struct prober *prober, uint64_t now_ns)
{
	for (; prober->oldest_id != prober->next_id; prober->oldest_id++) {
		struct outcome *outcome = &prober->in_flight[prober->oldest_id & prober->id_mask];

		if (outcome->sent_ns + prober->plane->timeout_ns > now_ns)
			break;
		if (prober->oldest_id == prober->trusted_id) {
			prober->trusted_id++;
			judge(prober, outcome);
		} else {
			outcome->result = RESULT_VOID;
		}
		*(struct outcome *)batch_append(&prober->to_collector, RECORD_OUTCOME) = *outcome;
	}
}

static void report(struct prober *prober)
{
	prober->report.capped = prober->schedule.capped;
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
		shadows_tick(&prober->shadows, now_ns);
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

	bool was_kept = plan_has(prober->flows.plan, slot);
	int status = flows_learn(&prober->flows, slot, record->unstable ? NULL : &record->path);

	prober->report.plan_refused += status == -ENOSPC;
	if (!was_kept && !record->unstable)
		schedule_note_trial(&prober->schedule, slot, status == 0, record->partial);
}

void prober_handle(struct prober *prober, const struct batch *batch, uint64_t now_ns)
{
	const void *records = batch->records;

	if (batch->header.type == RECORD_WATCH)
		schedule_watch(&prober->schedule, records, batch->header.count, now_ns);
	else if (batch->header.type == RECORD_SHADOW_FLOW)
		shadows_request(&prober->shadows, batch, prober->report.port.state, now_ns);
	else if (batch->header.type == RECORD_PATH)
		for (uint32_t i = 0; i < batch->header.count; i++)
			learn(prober, (const struct path_record *)records + i);
}
