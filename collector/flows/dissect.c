#include "collector/flows/dissect.h"

#include "common/base/random.h"
#include "common/wire/shadow.h"

#define TUNNELS_MAX 4
#define ECN_CE 3
#define ETHER_MPLS 0x8847
#define OUTSIDE_TUNNEL 256 /* above any TTL: a packet is seen bare before it is wrapped */

struct layer {
	const uint8_t *start;
	struct ip_header ip;
	struct cursor payload;
};

static inline enum drop read_layer(const struct cursor *cursor, uint16_t ether_type,
                                   struct layer *layer)
{
	layer->start = cursor->at;
	cursor_start(&layer->payload, cursor->at, cursor->left);
	return packet_read_ip(&layer->payload, ether_type, &layer->ip);
}

static void note_marks(const struct layer *layer, const struct flow_dialect *dialect,
                       struct dissection *packet)
{
	packet->marked |= (layer->start[1] >> (layer->ip.version == 6 ? 4 : 0) & 3) == ECN_CE;
	packet->trimmed |= dialect->trimmed_dscps >> layer->ip.dscp & 1;
}

static enum drop read_csig(struct cursor *cursor, uint16_t *ether_type,
                           const struct flow_dialect *dialect, struct csig *csig)
{
	bool wide = *ether_type == dialect->csig_wide_type;

	csig->present = false;
	if (*ether_type == 0 || (!wide && *ether_type != dialect->csig_compact_type))
		return DROP_NONE;
	*csig = csig_read(cursor, wide);
	csig->present &= csig->type < CSIG_TYPES;

	struct ethernet ethernet = {.type = cursor_be16(cursor), .vlan = NO_VLAN};
	enum drop drop = packet_read_tags(cursor, &ethernet);

	*ether_type = ethernet.type;
	return drop;
}

static enum drop skip_labels(struct cursor *cursor, uint16_t *ether_type)
{
	struct ethernet ethernet;
	enum drop drop = observed_skip_link(cursor, LAYER_MPLS, &ethernet);

	*ether_type = ethernet.type;
	return drop;
}

static void note_underlay(const struct ip_header *ip, const struct tunnel *tunnel,
                          struct flow_underlay *underlay)
{
	flow_address_copy(underlay->source, ip->source, ip->version);
	flow_address_copy(underlay->destination, ip->destination, ip->version);
	underlay->vni = tunnel->vni;
	underlay->version = ip->version;
	underlay->kind = tunnel->kind;
}

/* Goes on to the innermost IP header. A tunnel with none that is readable is itself the flow. */
static void unwrap(struct layer *layer, const struct flow_dialect *dialect,
                   struct dissection *packet)
{
	uint32_t outer_ttl = OUTSIDE_TUNNEL;

	packet->underlay.kind = TUNNEL_NONE;
	for (unsigned depth = 0;; depth++) {
		struct cursor cursor = cursor_over(layer->payload.at, layer->payload.left);
		struct tunnel tunnel;
		struct layer inner;

		note_marks(layer, dialect, packet);
		if (depth == TUNNELS_MAX || !tunnel_may_follow(&layer->ip, &layer->payload) ||
		    !tunnel_read(&cursor, &layer->ip, &tunnel) ||
		    read_layer(&cursor, tunnel.ether_type, &inner))
			break;
		if (depth == 0) {
			note_underlay(&layer->ip, &tunnel, &packet->underlay);
			outer_ttl = layer->ip.ttl;
		}
		*layer = inner;
	}
	packet->rank = layer->ip.ttl << RANK_TTL_SHIFT | outer_ttl;
}

void dissect_key(struct flow_id *key, const struct ip_header *ip, bool ports_known, uint32_t ports)
{
	flow_address_copy(key->source, ip->source, ip->version);
	flow_address_copy(key->destination, ip->destination, ip->version);
	key->version = ip->version;
	key->protocol = ip->protocol;
	key->transport = FLOW_PLAIN;
	key->has_ports = ports_known && protocol_has_ports(ip->protocol);
	key->selector = key->has_ports ? ports : 0;
}

static enum flow_transport read_rdma(const struct layer *layer, const struct flow_dialect *dialect,
                                     uint16_t port, struct rdma_header *rdma)
{
	struct cursor cursor = cursor_over(layer->payload.at, layer->payload.left);
	bool udp = layer->ip.protocol == IPPROTO_UDP;
	uint32_t header_bytes = udp ? UDP_BYTES : UET_ENTROPY_BYTES;
	uint32_t wire_bytes = layer->ip.payload_bytes - header_bytes;

	if (layer->ip.later_fragment || !cursor_take(&cursor, header_bytes))
		return FLOW_PLAIN;
	if (udp && port == ROCE_PORT)
		return roce_read(&cursor, wire_bytes, rdma) ? FLOW_ROCE : FLOW_PLAIN;
	if (udp ? port && port == dialect->uet_port
	        : dialect->uet_protocol && layer->ip.protocol == dialect->uet_protocol)
		return uet_read(&cursor, wire_bytes, rdma) ? FLOW_UET : FLOW_PLAIN;
	return FLOW_PLAIN;
}

/* Switches cut their copies at different lengths, so this reads only bytes that all will have. */
static uint64_t print_of_plain(const struct layer *layer)
{
	struct cursor cursor = cursor_over(layer->payload.at, layer->payload.left);
	uint64_t print = layer->ip.payload_bytes;

	for (unsigned words = layer->ip.protocol == IPPROTO_TCP ? 5 : 2; words; words--)
		print = (print ^ cursor_be32(&cursor)) * UINT64_C(0x9e3779b97f4a7c15);
	return print;
}

enum drop dissect(const struct cursor *bytes, uint16_t ether_type,
                  const struct flow_dialect *dialect, struct dissection *packet)
{
	struct cursor cursor = cursor_over(bytes->at, bytes->left);
	struct layer layer;
	enum drop drop = read_csig(&cursor, &ether_type, dialect, &packet->csig);

	if (!drop && ether_type == ETHER_MPLS)
		drop = skip_labels(&cursor, &ether_type);
	if (!drop)
		drop = read_layer(&cursor, ether_type, &layer);
	if (drop)
		return drop;
	packet->marked = packet->trimmed = false;
	unwrap(&layer, dialect, packet);

	bool ports_known = !layer.ip.later_fragment && layer.payload.left >= 4;
	uint32_t ports = ports_known ? load_be32(layer.payload.at) : 0;
	enum flow_transport transport = read_rdma(&layer, dialect, ports, &packet->rdma);

	dissect_key(&packet->key, &layer.ip, ports_known && transport == FLOW_PLAIN, ports);
	packet->bytes = layer.payload.at - layer.start + layer.ip.payload_bytes;
	if (transport == FLOW_PLAIN) {
		packet->rdma.role = RDMA_OTHER;
		packet->print = print_of_plain(&layer);
	} else {
		packet->source_port = ports >> 16;
		packet->key.transport = transport;
		packet->key.selector = packet->rdma.context;
		/* No length goes in: trimming changes it. */
		packet->print =
			(uint64_t)packet->rdma.psn << 32 | (ports & 0xffff0000) | packet->rdma.kind;
	}
	if (layer.ip.version == 4)
		packet->print ^= random_mix(load_be32(layer.start + 4));
	return DROP_NONE;
}
