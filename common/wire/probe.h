/*
 * The probe on the wire: a TCP SYN to a closed port, inside up to two IP-in-IP headers, all of
 * one IP version.
 *
 * Its sequence number is chosen so that a host's RST acknowledges exactly the probe's id. Every
 * copy of the probe and of its reply therefore tells the id, even when cut after the TCP header.
 */
#pragma once

#include "common/wire/checksum.h"
#include "common/wire/packet.h"

#define PROBE_TTL 64
#define PROBE_TUNNELS_MAX 2
#define PROBE_MTU_MAX 9216
/* Six bytes fill the smallest Ethernet frame, so even that one carries a pattern. */
#define PROBE_PAYLOAD_MIN_BYTES 6
#define PROBE_RESET_MAX (ETHERNET_BYTES + IPV6_BYTES + TCP_BYTES)
#define PROBE_FRAME_MAX (ETHERNET_BYTES + PROBE_MTU_MAX)

enum tcp_flag {
	TCP_FLAG_SYN = 0x02,
	TCP_FLAG_RST = 0x04,
	TCP_FLAG_ACK = 0x10,
};

/* The stages of a probe's journey, in order. Within one, the TTL orders the copies. */
enum leg {
	LEG_TWO_TUNNELS,
	LEG_ONE_TUNNEL,
	LEG_BARE,
	LEG_REPLY,
};

/* The byte that fills a payload, by pattern number: some faults select on it. */
#define PROBE_PATTERNS 4

static inline uint8_t probe_pattern_byte(unsigned pattern)
{
	return 0xaa55ff00U >> 8 * pattern;
}

/* The pattern's bit. The two lowest bits tell the four bytes apart. */
static inline uint8_t probe_patterns_of(uint8_t fill)
{
	static const uint8_t by_low_bits[] = {1 << 0, 1 << 2, 1 << 3, 1 << 1};

	return by_low_bits[fill & 3];
}

/* What tells one prober's packets from all others. */
struct probe_identity {
	uint32_t address;
	uint16_t port;
};

/* Probes that test a container go to the neighbouring port, and have ids of their own. */
static inline struct probe_identity probe_container_identity(struct probe_identity identity)
{
	identity.port += identity.port < UINT16_MAX ? 1 : -1;
	return identity;
}

/* What stays the same in all probes of one flow. */
struct probe_template {
	uint32_t source, destination;
	uint32_t tunnel_source;
	uint32_t tunnel_ends[PROBE_TUNNELS_MAX]; /* outermost first */
	uint16_t source_port, destination_port;
	uint8_t n_tunnels;
	uint16_t source_offset; /* into the prefix that begins at tunnel_source */
};

/*
 * In every IPv6 header of a probe. It follows from the port, so a flow keeps its path, and tunnels,
 * which have no ports, spread wherever switches hash the label. It is never 0, which means none.
 */
static inline uint32_t probe_flow_label(uint16_t source_port)
{
	return 0x80000 | (source_port * 0x9e377U & 0x7ffff);
}

/* What varies from probe to probe without changing its path. */
struct probe_variant {
	uint16_t ip_bytes; /* of the whole packet as sent; raised to the smallest possible */
	uint8_t dscp;
	uint8_t pattern;
};

/* Writes a frame of at most PROBE_FRAME_MAX bytes and returns its length. */
size_t probe_write(uint8_t *frame, const uint8_t ethernet[ETHERNET_BYTES],
                   const struct probe_template *template, struct probe_variant variant,
                   uint32_t id);

/* A probe or a reply, as found in a received frame or a mirror copy. */
struct probe_view {
	uint32_t id;
	uint32_t peer;      /* the far end: a NIC, or for a bounce its inner source; 0 if unknown */
	uint16_t flow_port; /* the probe's source port */
	uint8_t leg, ttl;   /* ttl: of the outermost header */
	uint8_t dscp;
	uint8_t tcp_flags;
	uint8_t patterns; /* a bit for each that it may be filled with; none for a reply */
	bool damaged;     /* as far as the bytes at hand show */
};

/* Reads from the outermost header on, which is of the identity's IP version, and leaves the cursor
 * at the payload. */
enum drop probe_read(struct cursor *cursor, const struct probe_identity *identity,
                     struct probe_view *view);

/* The same, but it saves the look-up of an IPv6 peer, which is then 0. */
enum drop probe_read_copy(struct cursor *cursor, const struct probe_identity *identity,
                          struct probe_view *view);

/* Writes the RST that ends the half-open connection of a SYN-ACK, and returns its length. */
size_t probe_write_reset(uint8_t frame[PROBE_RESET_MAX], const uint8_t ethernet[ETHERNET_BYTES],
                         const struct probe_identity *identity, const struct probe_view *syn_ack);
