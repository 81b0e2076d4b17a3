#include "common/wire/shadow.h"

#include "common/wire/probe.h"

#define TRANSPORT_BYTES 12
#define OPCODE_SEND_ONLY 0x04
#define DEFAULT_PARTITION 0xffff
/* The id is followed by itself under one of these, which tells ours from a damaged or real one. */
#define SEAL_PROBE 0x464c5350U
#define SEAL_BOUNCE 0x464c5342U

/* The invariant CRC stays zero, which makes it wrong. */
static void write_udp(uint8_t *udp, const struct shadow_packet *packet)
{
	uint8_t *transport = udp + UDP_BYTES, *payload = transport + TRANSPORT_BYTES;

	memset(udp, 0, UDP_BYTES + SHADOW_PAYLOAD_BYTES);
	store_be16(udp, packet->source_port);
	store_be16(udp + 2, packet->destination_port);
	store_be16(udp + 4, UDP_BYTES + SHADOW_PAYLOAD_BYTES);
	store_be32(transport, OPCODE_SEND_ONLY << 24 | DEFAULT_PARTITION);
	store_be32(transport + 4, SHADOW_QUEUE_PAIR);
	store_be32(payload, packet->id);
	store_be32(payload + 4, packet->id ^ (packet->bounce ? SEAL_BOUNCE : SEAL_PROBE));
}

size_t shadow_write(uint8_t *frame, const uint8_t ethernet[ETHERNET_BYTES],
                    const struct shadow_packet *packet)
{
	struct packet_fields inner = {.source = packet->source,
	                              .destination = packet->destination,
	                              .flow_label = packet->flow_label,
	                              .payload_bytes = UDP_BYTES + SHADOW_PAYLOAD_BYTES,
	                              .protocol = IPPROTO_UDP,
	                              .ttl = packet->ttl,
	                              .dscp = packet->dscp};
	struct packet_fields outer = {.source = packet->tunnel_source,
	                              .destination = packet->tunnel_end,
	                              .flow_label = probe_flow_label(packet->source_port),
	                              .source_offset = packet->source_offset,
	                              .payload_bytes = packet_ip_bytes(inner.destination) +
	                                               inner.payload_bytes,
	                              .protocol = packet_tunnel_protocol(inner.destination),
	                              .ttl = PROBE_TTL,
	                              .dscp = packet->dscp};
	uint8_t *ip = packet_write_ip(mempcpy(frame, ethernet, ETHERNET_BYTES), &outer);
	uint8_t *udp = packet_write_ip(ip, &inner);

	write_udp(udp, packet);
	packet_finish_udp(ip, udp);
	return udp + inner.payload_bytes - frame;
}

bool shadow_read(struct cursor *cursor, uint16_t ether_type, struct shadow_view *view)
{
	struct ip_header ip;

	if (packet_read_ip(cursor, ether_type, &ip) || ip.later_fragment)
		return false;
	view->tunnelled = ip.protocol == (ip.version == 6 ? IPPROTO_IPV6 : IPPROTO_IPIP);
	if (view->tunnelled && packet_read_ip(cursor, ether_type, &ip))
		return false;
	if (ip.protocol != IPPROTO_UDP || ip.later_fragment)
		return false;
	cursor_skip(cursor, UDP_BYTES + 4);

	uint32_t queue_pair = cursor_be32(cursor) & 0xffffff;

	cursor_skip(cursor, 4);
	view->id = cursor_be32(cursor);
	view->ttl = ip.ttl;

	uint32_t seal = cursor_be32(cursor) ^ view->id;

	view->bounce = seal == SEAL_BOUNCE;
	return !cursor->overrun && queue_pair == SHADOW_QUEUE_PAIR &&
	       (view->bounce || seal == SEAL_PROBE);
}
