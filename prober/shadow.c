#include "prober/shadow.h"

#include <errno.h>
#include <stdlib.h>

#include "common/model/routes.h"
#include "common/wire/shadow.h"

#define BOUNCES_MAX 3
/* Far from the tunnel's own, so that a leaf which copies that one inward shows. */
#define BOUNCE_TTL (PROBE_TTL / 2)
/* A little slower than the cap, so that jitter on the way does not exceed it. */
#define LEAF_INTERVAL_NS (NS_PER_S / SHADOW_LEAF_RATE + NS_PER_MS)

int shadows_init(struct shadows *shadows, struct schedule *schedule,
                 struct batch_writer *to_collector, uint64_t seed)
{
	const struct topology *topology = schedule->topology;

	*shadows = (struct shadows){.schedule = schedule,
	                            .to_collector = to_collector,
	                            .next_id = random_mix(~seed),
	                            .random = {~seed}};
	if (!schedule->plane->shadow_dscp)
		return 0;

	struct routes *routes = routes_new(topology);
	uint32_t own_leaf = topology_nic_switch(topology, schedule->plane->prober_nic);

	shadows->distances = routes ? malloc(topology->n_switches) : NULL;
	shadows->leaf_free_ns = calloc(topology->n_switches, sizeof(*shadows->leaf_free_ns));
	if (shadows->distances)
		memcpy(shadows->distances, routes_distances(routes, own_leaf),
		       topology->n_switches);
	routes_free(routes);
	return shadows->distances && shadows->leaf_free_ns ? 0 : -ENOMEM;
}

void shadows_fini(struct shadows *shadows)
{
	free(shadows->distances);
	free(shadows->leaf_free_ns);
}

static uint32_t leaf_of(const struct shadows *shadows, uint32_t nic)
{
	return topology_nic_switch(shadows->schedule->topology, nic);
}

/* SHADOW_SENT if nothing speaks against the trace. */
static enum shadow_status screen(const struct shadows *shadows, const struct shadow_flow *flow,
                                 enum port_state port)
{
	uint32_t leaf = leaf_of(shadows, flow->source);

	if (!shadows->schedule->plane->shadow_dscp)
		return SHADOW_OFF;
	if (leaf == leaf_of(shadows, flow->destination))
		return SHADOW_SAME_LEAF;
	if (shadows->distances[leaf] > SHADOW_HOPS_MAX || flow->hops > SHADOW_HOPS_MAX)
		return SHADOW_TOO_FAR;
	if (!shadows->schedule->topology->nodes[leaf].decap)
		return SHADOW_NO_DECAP;
	if (port != PORT_READY)
		return SHADOW_PORT_DOWN;
	return shadows->n_traces == SHADOW_TRACES_MAX ? SHADOW_BUSY : SHADOW_SENT;
}

static void give_notice(struct shadows *shadows, struct shadow_notice notice)
{
	if (notice.status == SHADOW_SENT && !notice.sent)
		notice.status = SHADOW_BUSY;
	*(struct shadow_notice *)batch_append(shadows->to_collector, RECORD_SHADOW_NOTICE) = notice;
}

void shadows_request(struct shadows *shadows, const struct batch *batch, enum port_state port,
                     uint64_t now_ns)
{
	const struct shadow_flow *flows = (const void *)batch->records;

	for (uint32_t i = 0; i < batch->header.count; i++) {
		enum shadow_status refusal = screen(shadows, &flows[i], port);

		if (refusal)
			give_notice(shadows,
			            (struct shadow_notice){.flow = flows[i], .status = refusal});
		else
			shadows->traces[shadows->n_traces++] = (struct shadow_trace){
				.notice = {.flow = flows[i], .status = SHADOW_BUSY},
				.bounce_id = random_next(&shadows->random),
				.ends_ns = now_ns + SHADOW_TRACE_NS};
	}
}

static bool is_verified(const struct shadow_trace *trace)
{
	return trace->notice.status == SHADOW_SENT;
}

static bool has_more(const struct shadow_trace *trace)
{
	if (is_verified(trace))
		return trace->notice.sent < SHADOW_PROBES;
	return trace->notice.status != SHADOW_WRONG_TTL && trace->bounces < BOUNCES_MAX;
}

/* A probe loads the leaf that decapsulates it and the one where it expires; a bounce, the first. */
static bool admit(struct shadows *shadows, const struct shadow_trace *trace, uint64_t now_ns)
{
	struct schedule *schedule = shadows->schedule;
	uint32_t first = leaf_of(shadows, trace->notice.flow.source);
	uint32_t last =
		is_verified(trace) ? leaf_of(shadows, trace->notice.flow.destination) : first;
	struct flow_key key = {.nic = NONE, .via = {first, NO_SWITCH}};

	if (now_ns < shadows->leaf_free_ns[first] || now_ns < shadows->leaf_free_ns[last] ||
	    !pacer_due(&schedule->steady, now_ns) ||
	    !targets_admit(schedule->targets, &key, now_ns))
		return false;
	pacer_spend(&schedule->steady, 1);
	shadows->leaf_free_ns[first] = shadows->leaf_free_ns[last] = now_ns + LEAF_INTERVAL_NS;
	return true;
}

static struct shadow_packet next_packet(const struct shadows *shadows, struct shadow_trace *trace)
{
	const struct topology *topology = shadows->schedule->topology;
	const struct plane *plane = shadows->schedule->plane;
	const struct shadow_flow *flow = &trace->notice.flow;
	struct shadow_packet packet = {
		.tunnel_source = topology->nics[plane->prober_nic].address,
		.tunnel_end = topology->nodes[leaf_of(shadows, flow->source)].address,
		.source_port = flow->source_port,
		.destination_port = flow->destination_port,
		.dscp = plane->shadow_dscp,
		.bounce = !is_verified(trace)};

	if (packet.bounce) {
		packet.source = plane->bounce_source;
		packet.destination = packet.tunnel_source;
		packet.id = trace->bounce_id;
		/* Each try may then go another way, around a fault. */
		packet.source_port += trace->bounces;
		packet.tunnel_source = plane->first_source;
		packet.source_offset = trace->bounces % plane->n_sources;
		packet.ttl = BOUNCE_TTL;
		trace->bounces++;
		trace->notice.status = SHADOW_NO_BOUNCE;
	} else {
		packet.source = topology->nics[flow->source].address;
		packet.destination = topology->nics[flow->destination].address;
		packet.flow_label = flow->flow_label;
		packet.id = trace->notice.first_id + trace->notice.sent++;
		/* Each switch before the last takes one, so the last one finds 1. */
		packet.ttl = flow->hops + 1;
	}
	return packet;
}

uint16_t shadows_send(struct shadows *shadows, uint8_t *frame,
                      const uint8_t ethernet[ETHERNET_BYTES], uint64_t now_ns)
{
	for (unsigned i = 0; i < shadows->n_traces; i++) {
		struct shadow_trace *trace = &shadows->traces[i];

		if (now_ns >= trace->ends_ns || !has_more(trace) || !admit(shadows, trace, now_ns))
			continue;

		struct shadow_packet packet = next_packet(shadows, trace);

		trace->quiet_ns = now_ns + shadows->schedule->plane->timeout_ns;
		return shadow_write(frame, ethernet, &packet);
	}
	return 0;
}

/* The leaf and each switch on the way back must have taken exactly one from the inner TTL. */
static void judge_bounce(struct shadows *shadows, struct shadow_trace *trace, uint8_t ttl)
{
	unsigned switches = shadows->distances[leaf_of(shadows, trace->notice.flow.source)] + 1;

	if (ttl != BOUNCE_TTL - switches) {
		trace->notice.status = SHADOW_WRONG_TTL;
		return;
	}
	trace->notice.status = SHADOW_SENT;
	trace->notice.first_id = shadows->next_id;
	shadows->next_id += SHADOW_PROBES;
}

bool shadows_receive(struct shadows *shadows, struct cursor frame)
{
	struct ethernet ethernet;
	struct shadow_view view;

	if (packet_read_ethernet(&frame, &ethernet) || !shadow_read(&frame, ethernet.type, &view) ||
	    !view.bounce || view.tunnelled)
		return false;
	for (unsigned i = 0; i < shadows->n_traces; i++) {
		struct shadow_trace *trace = &shadows->traces[i];

		if (trace->bounce_id == view.id && trace->notice.status == SHADOW_NO_BOUNCE) {
			judge_bounce(shadows, trace, view.ttl);
			return true;
		}
	}
	return false;
}

void shadows_tick(struct shadows *shadows, uint64_t now_ns)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < shadows->n_traces; i++) {
		const struct shadow_trace *trace = &shadows->traces[i];

		if (now_ns >= trace->ends_ns || (!has_more(trace) && now_ns >= trace->quiet_ns))
			give_notice(shadows, trace->notice);
		else
			shadows->traces[kept++] = *trace;
	}
	shadows->n_traces = kept;
}
