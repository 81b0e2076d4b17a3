/*
 * A short cut for nearly all copies: an intact IPv4 probe of the smallest size, or its reply, with
 * no tags, options or fragments. It accepts nothing that the general readers would read
 * differently.
 */
#pragma once

#include "collector/copies.h"

#define PLAIN_PAYLOAD_BYTES 6
#define PLAIN_OUTER_BYTES (ETHERNET_BYTES + IPV4_BYTES)
/* From the mirrored frame on: the least that it holds. */
#define PLAIN_INNER_BYTES (ETHERNET_BYTES + IPV4_BYTES + TCP_BYTES)
#define PLAIN_ERSPAN2_BYTES 16

/* A checksum holds in either byte order, so these sums are in the machine's own. */
static inline uint64_t plain_sum(const uint8_t *bytes, unsigned n_words)
{
	uint64_t sum = 0;

#pragma GCC unroll 8
	for (unsigned i = 0; i < n_words; i++) {
		uint32_t word;

		memcpy(&word, bytes + 4 * i, sizeof(word));
		sum += word;
	}
	return sum;
}

static inline bool plain_sum_holds(uint64_t sum)
{
	return checksum_finish(sum) == 0;
}

static inline bool plain_is_ipv4(const uint8_t *ip)
{
	return ip[0] == 0x45 && (load_be16(ip + 6) & 0x1fff) == 0;
}

/* Returns the mirrored frame, or NULL. At least PLAIN_INNER_BYTES lie between gre and end. */
static inline const uint8_t *plain_read_mirror(const uint8_t *gre, const uint8_t *end,
                                               struct decoded *copy)
{
	struct mirror mirror;

	if (load_be32(gre) == ((uint32_t)GRE_SEQUENCE << 16 | GRE_ERSPAN) && gre[8] >> 4 == 1) {
		copy->format = MIRROR_ERSPAN2;
		copy->has_index = true;
		copy->index = load_be32(gre + 12) & 0xfffff;
		return gre + PLAIN_ERSPAN2_BYTES;
	}
	if (load_be32(gre) == GRE_ERSPAN) {
		copy->format = MIRROR_ERSPAN1;
		return gre + 4;
	}

	struct cursor cursor = cursor_over(gre, end - gre);

	if (mirror_read(&cursor, &(struct mirror_profile){0}, &mirror) ||
	    mirror.payload != MIRROR_PAYLOAD_ETHERNET)
		return NULL;
	copies_note_mirror(copy, &mirror);
	return cursor.at;
}

/* `ip` is the innermost header, and the packet has `bytes` from there on. */
static inline bool plain_read_tcp(const struct probe_identity *identity, const uint8_t *ip,
                                  uint32_t bytes, struct decoded *copy)
{
	const uint8_t *tcp = ip + IPV4_BYTES, *payload = tcp + TCP_BYTES;
	/* The addresses adjoin the TCP header. */
	uint64_t sum = plain_sum(ip + 12, 7) + htobe16(IPPROTO_TCP + bytes - IPV4_BYTES);
	bool inbound = load_be32(ip + 16) == identity->address;

	if (bytes == IPV4_BYTES + TCP_BYTES) {
		bool bare = copy->leg == LEG_BARE;

		copy->id = load_be32(tcp + 8);
		copy->leg = LEG_REPLY;
		return bare && inbound && tcp[13] == (TCP_FLAG_RST | TCP_FLAG_ACK) &&
		       load_be16(tcp) == identity->port && plain_sum_holds(sum);
	}
	if (bytes != IPV4_BYTES + TCP_BYTES + PLAIN_PAYLOAD_BYTES)
		return false;

	uint32_t fill = payload[0] * 0x01010101U;

	copy->id = load_be32(tcp + 4) + PLAIN_PAYLOAD_BYTES + 1;
	copy->patterns = probe_patterns_of(payload[0]);
	return (inbound | (load_be32(ip + 12) == identity->address)) && tcp[13] == TCP_FLAG_SYN &&
	       load_be16(tcp + 2) == identity->port && load_be32(payload) == fill &&
	       load_be32(payload + 2) == fill && plain_sum_holds(sum + fill + (uint16_t)fill);
}

/* At least the headers of IPv4 and TCP lie between ip and end. */
static inline bool plain_read_probe(const struct probe_identity *identity, const uint8_t *ip,
                                    const uint8_t *end, struct decoded *copy)
{
	uint32_t bytes = load_be16(ip + 2);

	if (!plain_is_ipv4(ip) || bytes > end - ip || bytes < IPV4_BYTES + TCP_BYTES)
		return false;
	copy->ttl = ip[8];
	for (copy->leg = LEG_BARE; ip[9] != IPPROTO_TCP; copy->leg--) {
		if (ip[9] != IPPROTO_IPIP || copy->leg == LEG_TWO_TUNNELS)
			return false;
		ip += IPV4_BYTES;
		bytes -= IPV4_BYTES;
		if (bytes < IPV4_BYTES + TCP_BYTES || !plain_is_ipv4(ip) ||
		    load_be16(ip + 2) != bytes || !plain_sum_holds(plain_sum(ip, 5)))
			return false;
	}
	return plain_read_tcp(identity, ip, bytes, copy);
}

/* For a switch without a profile. False says nothing about the frame. */
static inline bool plain_read(const struct probe_identity *identity, const uint8_t *frame,
                              size_t length, struct decoded *copy)
{
	if (length < PLAIN_OUTER_BYTES + PLAIN_INNER_BYTES)
		return false;

	const uint8_t *outer = frame + ETHERNET_BYTES;
	size_t bytes = ETHERNET_BYTES + load_be16(outer + 2);

	if (load_be16(outer - 2) != ETHER_IPV4 || !plain_is_ipv4(outer) ||
	    outer[9] != IPPROTO_GRE || bytes > length ||
	    bytes < PLAIN_OUTER_BYTES + PLAIN_INNER_BYTES)
		return false;
	*copy = (struct decoded){.exporter = load_be32(outer + 12)};

	const uint8_t *end = frame + bytes;
	const uint8_t *inner = plain_read_mirror(outer + IPV4_BYTES, end, copy);

	return inner && end - inner >= PLAIN_INNER_BYTES &&
	       load_be16(inner + 2 * MAC_BYTES) == ETHER_IPV4 &&
	       plain_read_probe(identity, inner + ETHERNET_BYTES, end, copy);
}
