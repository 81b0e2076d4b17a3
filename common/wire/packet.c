#include "common/wire/packet.h"

#include "common/wire/checksum.h"

#define TAGS_MAX 4
#define IPV6_EXTENSIONS_MAX 8

/* Arista's timestamp header holds 64 bits of time in format 1, and 48 in format 2. */
static void skip_arista_timestamp(struct cursor *cursor)
{
	cursor_skip(cursor, 2);
	cursor_skip(cursor, (cursor_be16(cursor) >> 4 & 0xf) == 2 ? 6 : 8);
}

enum drop packet_read_tags(struct cursor *cursor, struct ethernet *ethernet)
{
	for (unsigned tags = 0; tags <= TAGS_MAX; tags++) {
		uint16_t control;

		switch (ethernet->type) {
		case ETHER_VLAN:
		case ETHER_QINQ:
		case ETHER_QINQ_OLD:
			control = cursor_be16(cursor);
			if (ethernet->vlan == NO_VLAN)
				ethernet->vlan = control & 0xfff;
			break;
		case ETHER_VNTAG:
			cursor_skip(cursor, 4);
			break;
		case ETHER_ARISTA:
			skip_arista_timestamp(cursor);
			break;
		default:
			return cursor->overrun ? DROP_ETHERNET_TRUNCATED : DROP_NONE;
		}
		ethernet->type = cursor_be16(cursor);
	}
	return DROP_TOO_MANY_TAGS;
}

static bool is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS;
}

static enum drop read_extension(struct cursor *cursor, struct ip_header *ip)
{
	const uint8_t *header = cursor_take(cursor, 8);

	if (!header)
		return DROP_IP_TRUNCATED;

	uint32_t more_bytes = ip->protocol == IPPROTO_FRAGMENT ? 0 : header[1] * 8U;

	if (ip->protocol == IPPROTO_FRAGMENT) {
		ip->later_fragment = load_be16(header + 2) & 0xfff8;
		ip->more_fragments = header[3] & 1;
	}
	if (!cursor_take(cursor, more_bytes))
		return DROP_IP_TRUNCATED;
	ip->protocol = header[0];
	ip->payload_bytes -= 8 + more_bytes;
	return DROP_NONE;
}

enum drop packet_read_ipv6(struct cursor *cursor, struct ip_header *ip)
{
	const uint8_t *header = cursor_take(cursor, IPV6_BYTES);

	if (!header)
		return DROP_IP_TRUNCATED;
	if (header[0] >> 4 != 6)
		return DROP_IP_INVALID;
	*ip = (struct ip_header){.source = header + 8,
	                         .destination = header + 24,
	                         .payload_bytes = load_be16(header + 4),
	                         .version = 6,
	                         .protocol = header[6],
	                         .ttl = header[7],
	                         .dscp = load_be16(header) >> 6 & 0x3f};
	cursor_limit(cursor, ip->payload_bytes);
	for (unsigned count = 0; is_extension(ip->protocol) && !ip->later_fragment; count++) {
		enum drop drop =
			count < IPV6_EXTENSIONS_MAX ? read_extension(cursor, ip) : DROP_IP_INVALID;

		if (drop)
			return drop;
	}
	return DROP_NONE;
}

uint8_t *packet_write_ethernet(uint8_t *at, const struct mac *to, const struct mac *from,
                               uint16_t type)
{
	memcpy(at, to->bytes, MAC_BYTES);
	memcpy(at + MAC_BYTES, from->bytes, MAC_BYTES);
	store_be16(at + 2 * MAC_BYTES, type);
	return at + ETHERNET_BYTES;
}

uint8_t *packet_write_ipv4(uint8_t *at, const struct packet_fields *fields)
{
	at[0] = 0x45;
	at[1] = fields->dscp << 2 | fields->ecn;
	store_be16(at + 2, IPV4_BYTES + fields->payload_bytes);
	store_be32(at + 4, (uint32_t)fields->id << 16 | 0x4000);
	at[8] = fields->ttl;
	at[9] = fields->protocol;
	store_be16(at + 10, 0);
	store_be32(at + 12, fields->source + fields->source_offset);
	store_be32(at + 16, fields->destination);
	store_be16(at + 10, checksum_finish(checksum_add(0, at, IPV4_BYTES)));
	return at + IPV4_BYTES;
}

uint8_t *packet_write_ipv6(uint8_t *at, const struct packet_fields *fields, const uint8_t *source,
                           const uint8_t *destination)
{
	store_be32(at, 6U << 28 | (uint32_t)(fields->dscp << 2 | fields->ecn) << 20 |
	                       fields->flow_label);
	store_be16(at + 4, fields->payload_bytes);
	at[6] = fields->protocol;
	at[7] = fields->ttl;
	memcpy(at + 8, source, IPV6_ADDRESS_BYTES);
	store_be16(at + 22, load_be16(source + 14) + fields->source_offset);
	memcpy(at + 24, destination, IPV6_ADDRESS_BYTES);
	return at + IPV6_BYTES;
}

uint8_t *packet_write_ip(uint8_t *at, const struct packet_fields *fields)
{
	if (!address_is_ipv6(fields->destination))
		return packet_write_ipv4(at, fields);
	return packet_write_ipv6(at, fields, address_ipv6(fields->source),
	                         address_ipv6(fields->destination));
}

uint64_t packet_sum_addresses(const uint8_t *ip)
{
	uint64_t sum = 0;

	if (ip[0] >> 4 != 6)
		return (uint64_t)load_be32(ip + 12) + load_be32(ip + 16);
	for (unsigned at = 8; at < IPV6_BYTES; at += 4)
		sum += load_be32(ip + at);
	return sum;
}

void packet_finish_udp(const uint8_t *ip, uint8_t *udp)
{
	if (ip[0] >> 4 != 6)
		return;

	uint16_t bytes = load_be16(udp + 4);
	uint16_t checksum = checksum_finish(
		checksum_add(packet_sum_addresses(ip) + IPPROTO_UDP + bytes, udp, bytes));

	store_be16(udp + 6, checksum ? checksum : UINT16_MAX);
}
