#include "common/wire/probe.h"

#include "common/base/units.h"

#define TCP_WINDOW 1024
/* A switch may end a truncated copy with a checksum or a timestamp of its own. */
#define TRAILER_MAX_BYTES 16

static inline uint64_t sum_of_fill(uint8_t fill, uint32_t payload_bytes)
{
	return (uint64_t)fill * (payload_bytes / 2 * 0x101 + payload_bytes % 2 * 0x100);
}

static inline uint8_t *write_ipv4(uint8_t *at, uint32_t source, uint32_t destination,
                                  uint8_t protocol, uint8_t dscp, uint32_t total_bytes)
{
	uint32_t first = 0x45000000U | (uint32_t)dscp << 18 | total_bytes;
	uint32_t dont_fragment = 0x4000;
	uint32_t third = (uint32_t)PROBE_TTL << 24 | (uint32_t)protocol << 16;
	uint64_t sum = (uint64_t)first + dont_fragment + third + source + destination;

	store_be32(at, first);
	store_be32(at + 4, dont_fragment);
	store_be32(at + 8, third | checksum_finish(sum));
	store_be32(at + 12, source);
	store_be32(at + 16, destination);
	return at + IPV4_BYTES;
}

/* `ipv6` is a constant wherever it is passed, so that each version gets code of its own. */
#define PER_VERSION static inline __attribute__((always_inline))

/* The innermost header is number n_tunnels. */
PER_VERSION uint8_t *write_ip(uint8_t *at, const struct probe_template *template, unsigned number,
                              uint8_t dscp, uint32_t total_bytes, bool ipv6)
{
	bool tunnel = number < template->n_tunnels;
	uint32_t source = tunnel ? template->tunnel_source : template->source;
	uint32_t destination = tunnel ? template->tunnel_ends[number] : template->destination;
	uint16_t offset = tunnel ? template->source_offset : 0;

	if (!ipv6)
		return write_ipv4(at, source + offset, destination,
		                  tunnel ? IPPROTO_IPIP : IPPROTO_TCP, dscp, total_bytes);

	struct packet_fields fields = {.flow_label = probe_flow_label(template->source_port),
	                               .source_offset = offset,
	                               .payload_bytes = total_bytes - IPV6_BYTES,
	                               .protocol = tunnel ? IPPROTO_IPV6 : IPPROTO_TCP,
	                               .ttl = PROBE_TTL,
	                               .dscp = dscp};

	return packet_write_ipv6(at, &fields, address_ipv6(source), address_ipv6(destination));
}

/* The header alone. The payload is one repeated byte, so its sum needs no pass over it. */
PER_VERSION void write_tcp(uint8_t *at, const struct probe_template *template, uint32_t sequence,
                           uint8_t flags, uint32_t payload_bytes, uint8_t fill, bool ipv6)
{
	uint32_t ports = (uint32_t) template->source_port << 16 | template->destination_port;
	uint32_t control = 0x50000000U | (uint32_t)flags << 16 | TCP_WINDOW;
	uint64_t addresses = ipv6 ? packet_sum_addresses(at - IPV6_BYTES)
	                          : (uint64_t) template->source + template->destination;
	uint64_t sum = addresses + IPPROTO_TCP + TCP_BYTES + payload_bytes + ports + sequence +
	               control + sum_of_fill(fill, payload_bytes);

	store_be32(at, ports);
	store_be32(at + 4, sequence);
	store_be32(at + 8, 0);
	store_be32(at + 12, control);
	store_be32(at + 16, (uint32_t)checksum_finish(sum) << 16);
}

/* Returns the length of the IP packet. */
PER_VERSION size_t write_packet(uint8_t *at, const struct probe_template *template,
                                struct probe_variant variant, uint32_t id, bool ipv6)
{
	uint32_t ip_bytes = ipv6 ? IPV6_BYTES : IPV4_BYTES;
	uint32_t header_bytes = (template->n_tunnels + 1) * ip_bytes + TCP_BYTES;
	uint32_t total_bytes = MAX_OF(variant.ip_bytes, header_bytes + PROBE_PAYLOAD_MIN_BYTES);
	uint32_t payload_bytes = total_bytes - header_bytes;
	uint32_t left = total_bytes;
	uint8_t fill = probe_pattern_byte(variant.pattern);

	for (unsigned i = 0; i < template->n_tunnels; i++, left -= ip_bytes)
		at = write_ip(at, template, i, variant.dscp, left, ipv6);
	at = write_ip(at, template, template->n_tunnels, variant.dscp, left, ipv6);
	write_tcp(at, template, id - payload_bytes - 1, TCP_FLAG_SYN, payload_bytes, fill, ipv6);
	memset(at + TCP_BYTES, fill, payload_bytes);
	return total_bytes;
}

size_t probe_write(uint8_t *frame, const uint8_t ethernet[ETHERNET_BYTES],
                   const struct probe_template *template, struct probe_variant variant, uint32_t id)
{
	uint8_t *at = mempcpy(frame, ethernet, ETHERNET_BYTES);

	if (address_is_ipv6(template->source))
		return ETHERNET_BYTES + write_packet(at, template, variant, id, true);
	return ETHERNET_BYTES + write_packet(at, template, variant, id, false);
}

size_t probe_write_reset(uint8_t frame[PROBE_RESET_MAX], const uint8_t ethernet[ETHERNET_BYTES],
                         const struct probe_identity *identity, const struct probe_view *syn_ack)
{
	struct probe_template template = {.source = identity->address,
	                                  .destination = syn_ack->peer,
	                                  .source_port = syn_ack->flow_port,
	                                  .destination_port = identity->port};
	uint32_t bytes = packet_ip_bytes(identity->address) + TCP_BYTES;
	bool ipv6 = address_is_ipv6(identity->address);

	memset(frame, 0, ETHERNET_MIN_BYTES);
	memcpy(frame, ethernet, ETHERNET_BYTES);

	uint8_t *at = write_ip(frame + ETHERNET_BYTES, &template, 0, syn_ack->dscp, bytes, ipv6);

	/* The listener expects the number that it acknowledged. */
	write_tcp(at, &template, syn_ack->id, TCP_FLAG_RST, 0, 0, ipv6);
	return MAX_OF(ETHERNET_BYTES + bytes, ETHERNET_MIN_BYTES);
}

/* Of an IPv4 or a TCP header without options. */
static inline uint64_t sum_of_header(const uint8_t *header)
{
	uint64_t sum = 0;

	for (unsigned at = 0; at < TCP_BYTES; at += 4)
		sum += load_be32(header + at);
	return sum;
}

/* The payload is one repeated byte, so even a truncated copy has all that the checksum needs. */
static inline bool is_damaged(const uint8_t *tcp, uint64_t address_sum, uint32_t payload_bytes,
                              size_t at_hand)
{
	const uint8_t *payload = tcp + TCP_BYTES;
	uint64_t sum = address_sum + IPPROTO_TCP + TCP_BYTES + payload_bytes;

	if (at_hand < payload_bytes)
		at_hand -= MIN_OF(at_hand, TRAILER_MAX_BYTES);
	if (at_hand == 0)
		return false;
	if (checksum_finish(sum + sum_of_header(tcp) + sum_of_fill(payload[0], payload_bytes)) != 0)
		return true;
	if (at_hand == PROBE_PAYLOAD_MIN_BYTES)
		return memcmp(payload, payload + 1, PROBE_PAYLOAD_MIN_BYTES - 1) != 0;
	return memcmp(payload, payload + 1, at_hand - 1) != 0;
}

static inline uint8_t patterns_of(const struct cursor *payload)
{
	return payload->left ? probe_patterns_of(payload->at[0]) : (1U << PROBE_PATTERNS) - 1;
}

static enum drop why_not_ours(const struct probe_identity *identity, uint16_t far_port)
{
	return far_port == probe_container_identity(*identity).port ? DROP_CONTAINER_PROBE
	                                                            : DROP_NOT_PROBE;
}

PER_VERSION enum drop read_ip(struct cursor *cursor, struct ip_header *ip, bool ipv6)
{
	return ipv6 ? packet_read_ipv6(cursor, ip) : packet_read_ipv4(cursor, ip);
}

/* Reads on to the innermost header, and says where that begins. */
PER_VERSION enum drop read_headers(struct cursor *cursor, struct ip_header *ip,
                                   const uint8_t **innermost, struct probe_view *view, bool ipv6)
{
	*innermost = cursor->at;

	enum drop drop = read_ip(cursor, ip, ipv6);

	if (drop)
		return drop;
	view->ttl = ip->ttl;
	view->dscp = ip->dscp;
	view->leg = LEG_BARE;
	view->damaged = false;
	for (; ip->protocol == (ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP) && view->leg > LEG_TWO_TUNNELS;
	     view->leg--) {
		*innermost = cursor->at;
		drop = ip->later_fragment ? DROP_IP_FRAGMENT : read_ip(cursor, ip, ipv6);
		if (drop)
			return drop;
		/* IPv6 has no checksum, but no switch touches the hop limit inside a tunnel. */
		view->damaged |= ipv6 ? ip->ttl != PROBE_TTL
		                      : checksum_finish(sum_of_header(*innermost)) != 0;
	}
	return DROP_NONE;
}

static bool is_own_ipv6(const struct probe_identity *identity, const uint8_t *address)
{
	return memcmp(address, address_ipv6(identity->address), IPV6_ADDRESS_BYTES) == 0;
}

PER_VERSION enum drop read_packet(struct cursor *cursor, const struct probe_identity *identity,
                                  struct probe_view *view, bool ipv6, bool finds_peer)
{
	const uint8_t *header;
	struct ip_header ip;
	enum drop drop = read_headers(cursor, &ip, &header, view, ipv6);

	if (drop)
		return drop;

	uint32_t source = load_be32(ip.source), destination = load_be32(ip.destination); /* IPv4 */
	bool outbound = ipv6 ? is_own_ipv6(identity, ip.source) : source == identity->address;
	bool inbound =
		ipv6 ? is_own_ipv6(identity, ip.destination) : destination == identity->address;

	if (ip.protocol != IPPROTO_TCP || ip.later_fragment || (!outbound && !inbound))
		return DROP_NOT_PROBE;

	const uint8_t *tcp = cursor_take(cursor, TCP_BYTES);
	uint64_t address_sum = ipv6 ? packet_sum_addresses(header) : (uint64_t)source + destination;

	if (!tcp)
		return DROP_IP_TRUNCATED;
	view->tcp_flags = tcp[13];
	if (ipv6)
		view->peer =
			finds_peer ? address_find(6, outbound ? ip.destination : ip.source) : 0;
	else
		view->peer = outbound ? destination : source;
	if (view->tcp_flags == TCP_FLAG_SYN && load_be16(tcp + 2) == identity->port) {
		view->flow_port = load_be16(tcp);
		view->id = load_be32(tcp + 4) + (ip.payload_bytes - TCP_BYTES) + 1;
		view->patterns = patterns_of(cursor);
		view->damaged |=
			is_damaged(tcp, address_sum, ip.payload_bytes - TCP_BYTES, cursor->left);
		return DROP_NONE;
	}
	if (!(view->tcp_flags & TCP_FLAG_ACK) ||
	    !(view->tcp_flags & (TCP_FLAG_RST | TCP_FLAG_SYN)) ||
	    load_be16(tcp) != identity->port || !inbound || view->leg != LEG_BARE)
		return why_not_ours(identity, load_be16(outbound ? tcp + 2 : tcp));
	view->leg = LEG_REPLY;
	view->patterns = 0;
	view->damaged =
		view->tcp_flags & TCP_FLAG_RST && ip.payload_bytes == TCP_BYTES &&
		checksum_finish(address_sum + IPPROTO_TCP + TCP_BYTES + sum_of_header(tcp)) != 0;
	view->flow_port = load_be16(tcp + 2);
	view->id = load_be32(tcp + 8);
	return DROP_NONE;
}

static __attribute__((noinline)) enum drop read_ipv6(struct cursor *cursor,
                                                     const struct probe_identity *identity,
                                                     struct probe_view *view, bool finds_peer)
{
	return read_packet(cursor, identity, view, true, finds_peer);
}

enum drop probe_read(struct cursor *cursor, const struct probe_identity *identity,
                     struct probe_view *view)
{
	return address_is_ipv6(identity->address)
	               ? read_ipv6(cursor, identity, view, true)
	               : read_packet(cursor, identity, view, false, true);
}

enum drop probe_read_copy(struct cursor *cursor, const struct probe_identity *identity,
                          struct probe_view *view)
{
	return address_is_ipv6(identity->address) ? read_ipv6(cursor, identity, view, false)
	                                          : probe_read(cursor, identity, view);
}
