/* Ethernet and IP headers. Each reader leaves the cursor at its payload. */
#pragma once

#include <netinet/in.h>

#include "common/base/address.h"
#include "common/wire/cursor.h"
#include "common/wire/drop.h"

#define MAC_BYTES 6
#define ETHERNET_BYTES 14
#define ETHERNET_MIN_BYTES 60
#define IPV4_BYTES 20
#define IPV6_BYTES 40
#define FLOW_LABEL_MAX 0xfffffU
#define TCP_BYTES 20
#define UDP_BYTES 8
#define NO_VLAN UINT16_MAX

enum ether_type {
	ETHER_IPV4 = 0x0800,
	ETHER_ARP = 0x0806,
	ETHER_VLAN = 0x8100,
	ETHER_IPV6 = 0x86dd,
	ETHER_QINQ = 0x88a8,
	ETHER_VNTAG = 0x8926,
	ETHER_QINQ_OLD = 0x9100,
	ETHER_ARISTA = 0xd28b,
};

struct mac {
	uint8_t bytes[MAC_BYTES];
};

struct ethernet {
	uint16_t type; /* after any tags */
	uint16_t vlan; /* of the outermost tag, or NO_VLAN */
};

struct ip_header {
	const uint8_t *source, *destination; /* into the packet: 4 or 16 bytes */
	uint32_t payload_bytes;              /* by the header; a truncated copy holds fewer */
	uint8_t version;
	uint8_t protocol; /* after any IPv6 extension headers */
	uint8_t ttl;
	uint8_t dscp;
	bool later_fragment; /* so the payload starts with no header */
	bool more_fragments;
};

/* These three are of the IP version that an address has. */
static inline uint16_t packet_ether_type(uint32_t address)
{
	return address_is_ipv6(address) ? ETHER_IPV6 : ETHER_IPV4;
}

static inline unsigned packet_ip_bytes(uint32_t address)
{
	return address_is_ipv6(address) ? IPV6_BYTES : IPV4_BYTES;
}

static inline uint8_t packet_tunnel_protocol(uint32_t address)
{
	return address_is_ipv6(address) ? IPPROTO_IPV6 : IPPROTO_IPIP;
}

/* The slow halves of the readers below. */
enum drop packet_read_tags(struct cursor *cursor, struct ethernet *ethernet);
enum drop packet_read_ipv6(struct cursor *cursor, struct ip_header *ip);

static inline enum drop packet_read_ethernet(struct cursor *cursor, struct ethernet *ethernet)
{
	const uint8_t *header = cursor_take(cursor, ETHERNET_BYTES);

	if (!header)
		return DROP_ETHERNET_TRUNCATED;
	ethernet->type = load_be16(header + 2 * MAC_BYTES);
	ethernet->vlan = NO_VLAN;
	return ethernet->type == ETHER_IPV4 ? DROP_NONE : packet_read_tags(cursor, ethernet);
}

static inline enum drop packet_read_ipv4(struct cursor *cursor, struct ip_header *ip)
{
	const uint8_t *header = cursor_take(cursor, IPV4_BYTES);

	if (!header)
		return DROP_IP_TRUNCATED;

	uint32_t header_bytes = (header[0] & 0xfU) * 4;
	uint32_t total_bytes = load_be16(header + 2);
	uint16_t fragment = load_be16(header + 6);

	/* A sender that leaves segmentation to its NIC may write no length. */
	if (total_bytes == 0)
		total_bytes = cursor->left + IPV4_BYTES;
	if (header[0] >> 4 != 4 || header_bytes < IPV4_BYTES || total_bytes < header_bytes)
		return DROP_IP_INVALID;
	if (!cursor_take(cursor, header_bytes - IPV4_BYTES))
		return DROP_IP_TRUNCATED;
	*ip = (struct ip_header){.source = header + 12,
	                         .destination = header + 16,
	                         .payload_bytes = total_bytes - header_bytes,
	                         .version = 4,
	                         .protocol = header[9],
	                         .ttl = header[8],
	                         .dscp = header[1] >> 2,
	                         .later_fragment = fragment & 0x1fff,
	                         .more_fragments = fragment & 0x2000};
	cursor_limit(cursor, ip->payload_bytes);
	return DROP_NONE;
}

static inline enum drop packet_read_ip(struct cursor *cursor, uint16_t ether_type,
                                       struct ip_header *ip)
{
	if (ether_type == ETHER_IPV4)
		return packet_read_ipv4(cursor, ip);
	return ether_type == ETHER_IPV6 ? packet_read_ipv6(cursor, ip) : DROP_NOT_IP;
}

/* Reads the Ethernet and the IP header of a frame. */
static inline enum drop packet_read_frame(struct cursor *cursor, struct ip_header *ip)
{
	struct ethernet ethernet;
	enum drop drop = packet_read_ethernet(cursor, &ethernet);

	return drop ? drop : packet_read_ip(cursor, ethernet.type, ip);
}

/* Writers return the byte after what they wrote. */
uint8_t *packet_write_ethernet(uint8_t *at, const struct mac *to, const struct mac *from,
                               uint16_t type);

struct packet_fields {
	uint32_t source, destination;
	uint32_t flow_label;    /* IPv6 */
	uint16_t source_offset; /* into the prefix that begins at the source */
	uint16_t payload_bytes;
	uint16_t id; /* IPv4 */
	uint8_t protocol, ttl, dscp, ecn;
};

/* With "don't fragment" and a checksum. */
uint8_t *packet_write_ipv4(uint8_t *at, const struct packet_fields *fields);
/* Between these addresses, in place of those of the fields. */
uint8_t *packet_write_ipv6(uint8_t *at, const struct packet_fields *fields, const uint8_t *source,
                           const uint8_t *destination);
/* Of the destination's version. */
uint8_t *packet_write_ip(uint8_t *at, const struct packet_fields *fields);

/* What the addresses of a whole IP header add to the checksum of its payload. */
uint64_t packet_sum_addresses(const uint8_t *ip);
/* Sets the checksum of a finished datagram whose field is zero, if it is in IPv6, which needs one.
 */
void packet_finish_udp(const uint8_t *ip, uint8_t *udp);
