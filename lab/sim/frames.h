/* What simulated switches and hosts do to the bytes of a frame. */
#pragma once

#include "common/wire/mirror.h"
#include "common/wire/probe.h"

#define COPY_HEADERS_MAX (ETHERNET_BYTES + IPV6_BYTES + 32)
#define COPY_FRAME_MAX (COPY_HEADERS_MAX + PROBE_FRAME_MAX)

/* The version is the EtherType's, since no damage reaches that. */
static inline bool frames_is_ipv6(const uint8_t *frame)
{
	return load_be16(frame + 2 * MAC_BYTES) == ETHER_IPV6;
}

static inline unsigned frames_header_bytes(bool ipv6)
{
	return ipv6 ? IPV6_BYTES : IPV4_BYTES;
}

static inline unsigned frames_packet_bytes(const uint8_t *ip, bool ipv6)
{
	return ipv6 ? IPV6_BYTES + load_be16(ip + 4) : load_be16(ip + 2);
}

static inline uint8_t frames_protocol(const uint8_t *ip, bool ipv6)
{
	return ip[ipv6 ? 6 : 9];
}

static inline bool frames_is_tunnel(const uint8_t *ip, bool ipv6)
{
	return frames_protocol(ip, ipv6) == (ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP);
}

static inline uint8_t frames_dscp(const uint8_t *ip, bool ipv6)
{
	return load_be16(ip) >> (ipv6 ? 6 : 2) & 0x3f;
}

struct copy_fields {
	enum mirror_format format;
	uint32_t source, destination;
	uint32_t sequence, index;
	uint64_t clock_ns;
	bool egress, truncated;
};

/* The bytes that a format puts between the outer IP header and the mirrored frame. */
uint32_t frames_copy_overhead(enum mirror_format format);
/* Writes a mirror copy of at most COPY_FRAME_MAX bytes and returns its length. */
size_t frames_write_copy(uint8_t *copy, const struct copy_fields *fields, const uint8_t *frame,
                         size_t length);

/*
 * Turns a frame with a bare TCP SYN into the RST that a kernel answers; returns its length. Its
 * flow label follows from the five-tuple and the salt.
 */
size_t frames_answer(uint8_t *frame, uint64_t salt);

/* Returns false if the TTL has run out. */
bool frames_decrement_ttl(uint8_t *ip, bool ipv6);
/* Whether a switch accepts the header: by its checksum, or in IPv6 by its version and length. */
bool frames_header_intact(const uint8_t *ip, size_t bytes, bool ipv6);
