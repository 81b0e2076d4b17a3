#include "common/telemetry/observed.h"

#define ETHER_MPLS 0x8847
#define ETHER_MPLS_MULTICAST 0x8848
#define ETHER_PPPOE 0x8864
#define ETHER_LENGTH_MAX 1500
#define IPV6_HEADER_BYTES 40
#define MPLS_BOTTOM 0x100
#define PPP_IPV4 0x21
#define PPP_IPV6 0x57

static unsigned first_nibble(const struct cursor *cursor)
{
	return cursor->left ? cursor->at[0] >> 4 : 0xf;
}

/* Labels do not name their payload; by convention its first four bits do. */
static enum drop skip_labels(struct cursor *cursor, struct ethernet *ethernet)
{
	while (!(cursor_be32(cursor) & MPLS_BOTTOM))
		if (cursor->overrun)
			return DROP_ETHERNET_TRUNCATED;
	switch (first_nibble(cursor)) {
	case 0: /* a pseudowire's control word */
		cursor_skip(cursor, 4);
		return packet_read_ethernet(cursor, ethernet);
	case 4:
		ethernet->type = ETHER_IPV4;
		return DROP_NONE;
	case 6:
		ethernet->type = ETHER_IPV6;
		return DROP_NONE;
	default:
		return DROP_NOT_IP;
	}
}

static void skip_pppoe(struct cursor *cursor, struct ethernet *ethernet)
{
	cursor_skip(cursor, 6);

	uint16_t protocol = cursor_be16(cursor);

	if (protocol == PPP_IPV4 || protocol == PPP_IPV6)
		ethernet->type = protocol == PPP_IPV4 ? ETHER_IPV4 : ETHER_IPV6;
}

static void skip_snap(struct cursor *cursor, struct ethernet *ethernet)
{
	static const uint8_t snap[] = {0xaa, 0xaa, 0x03, 0, 0, 0};

	if (cursor->left < sizeof(snap) + 2 || memcmp(cursor->at, snap, sizeof(snap)) != 0)
		return;
	cursor_skip(cursor, sizeof(snap));
	ethernet->type = cursor_be16(cursor);
}

enum drop observed_skip_link(struct cursor *cursor, enum first_layer layer,
                             struct ethernet *ethernet)
{
	*ethernet = (struct ethernet){.vlan = NO_VLAN};
	if (layer == LAYER_MPLS)
		return skip_labels(cursor, ethernet);
	if (layer == LAYER_OTHER || (layer == LAYER_IP && cursor->left == 0))
		return DROP_NOT_IP;
	if (layer == LAYER_IP) {
		ethernet->type = first_nibble(cursor) == 6 ? ETHER_IPV6 : ETHER_IPV4;
		return DROP_NONE;
	}

	enum drop drop = packet_read_ethernet(cursor, ethernet);

	if (drop)
		return drop;
	if (ethernet->type == ETHER_MPLS || ethernet->type == ETHER_MPLS_MULTICAST)
		return skip_labels(cursor, ethernet);
	if (ethernet->type == ETHER_PPPOE)
		skip_pppoe(cursor, ethernet);
	else if (ethernet->type <= ETHER_LENGTH_MAX)
		skip_snap(cursor, ethernet);
	return DROP_NONE;
}

void observed_read(struct observed *observed, struct cursor packet, enum first_layer layer)
{
	const uint8_t *start = packet.at;
	struct ip_header ip = {0};

	*observed = observed_nothing();
	observed->undecoded = observed_skip_link(&packet, layer, &observed->ethernet);

	const uint8_t *header = packet.at;

	if (!observed->undecoded)
		observed->undecoded = packet_read_ip(&packet, observed->ethernet.type, &ip);
	/* A sample may end among IPv6's extension headers; the one that it cuts is the protocol. */
	if (!ip.version)
		return;

	bool at_payload = !observed->undecoded && !ip.later_fragment;

	observed->undecoded = DROP_NONE;
	observed->source = ip_address_of(ip.version, ip.source);
	observed->destination = ip_address_of(ip.version, ip.destination);
	observed->protocol = ip.protocol;
	observed->ttl = ip.ttl;
	observed->dscp = ip.dscp;
	observed->has_protocol = observed->has_ttl = observed->has_dscp = true;
	observed->claimed_bytes =
		ip.version == 6 ? header - start + IPV6_HEADER_BYTES + load_be16(header + 4)
				: packet.at - start + ip.payload_bytes;
	if (!at_payload || !protocol_has_ports(ip.protocol) || packet.left < 4)
		return;
	observed->has_ports = true;
	observed->source_port = cursor_be16(&packet);
	observed->destination_port = cursor_be16(&packet);
}
