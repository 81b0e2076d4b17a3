/*
 * A quicker way to the smallest IPv4 probes: copy a frame in which all that differs between flows
 * is zero, fill that in, and bring the checksums up to date (RFC 1624).
 */
#pragma once

#include "common/wire/probe.h"

#define STENCIL_COPY_UNIT 16
/* A frame needs this much room, whatever its length. */
#define STENCIL_BYTES 112

struct stencil {
	_Alignas(STENCIL_COPY_UNIT) uint8_t frame[STENCIL_BYTES];
	uint32_t ip_sums[PROBE_TUNNELS_MAX + 1], tcp_sum; /* over the bytes in the host's order */
};

/* The id that gives the smallest probe a sequence number of zero. */
#define STENCIL_ID (PROBE_PAYLOAD_MIN_BYTES + 1)

static inline uint32_t stencil_take_sum(const uint8_t *field)
{
	uint16_t checksum;

	memcpy(&checksum, field, sizeof(checksum));
	return (uint16_t)~checksum;
}

/* Of the template, only the source, the destination port and the number of tunnels count. */
static inline void stencil_cut(struct stencil *stencil, const uint8_t ethernet[ETHERNET_BYTES],
                               const struct probe_template *template, uint8_t dscp, uint8_t pattern)
{
	struct probe_template blank = {.source = template->source,
	                               .destination_port = template->destination_port,
	                               .n_tunnels = template->n_tunnels};
	const uint8_t *at = stencil->frame + ETHERNET_BYTES;

	probe_write(stencil->frame, ethernet, &blank, (struct probe_variant){0, dscp, pattern},
	            STENCIL_ID);
	for (unsigned i = 0; i <= blank.n_tunnels; i++, at += IPV4_BYTES)
		stencil->ip_sums[i] = stencil_take_sum(at + 10);
	stencil->tcp_sum = stencil_take_sum(at + 16);
}

/* These two return what they stored, since a checksum is the same in either order of bytes. */
static inline uint64_t stencil_put32(uint8_t *at, uint32_t value)
{
	store_be32(at, value);
	return htobe32(value);
}

static inline uint64_t stencil_put16(uint8_t *at, uint16_t value)
{
	store_be16(at, value);
	return htobe16(value);
}

static inline void stencil_put_sum(uint8_t *field, uint64_t sum)
{
	uint16_t checksum = checksum_finish(sum);

	memcpy(field, &checksum, sizeof(checksum));
}

static inline unsigned stencil_frame_bytes(unsigned n_tunnels)
{
	return ETHERNET_BYTES + (n_tunnels + 1) * IPV4_BYTES + TCP_BYTES + PROBE_PAYLOAD_MIN_BYTES;
}

/* Writes what probe_write() would. It is quick where the number of tunnels is a constant. */
static inline __attribute__((always_inline)) size_t
stencil_write(uint8_t *restrict frame, const struct stencil *restrict stencil,
              const struct probe_template *template, uint32_t id)
{
	unsigned n_tunnels = template->n_tunnels, length = stencil_frame_bytes(n_tunnels);
	uint32_t source = template->tunnel_source + template->source_offset;
	uint8_t *at = frame + ETHERNET_BYTES;

	memcpy(frame, stencil->frame, (length + STENCIL_COPY_UNIT - 1) & -STENCIL_COPY_UNIT);
#pragma GCC unroll 2
	for (unsigned i = 0; i < n_tunnels; i++, at += IPV4_BYTES)
		stencil_put_sum(at + 10, stencil->ip_sums[i] + stencil_put32(at + 12, source) +
		                                 stencil_put32(at + 16, template->tunnel_ends[i]));

	uint64_t destination = stencil_put32(at + 16, template->destination);
	uint8_t *tcp = at + IPV4_BYTES;

	stencil_put_sum(at + 10, stencil->ip_sums[n_tunnels] + destination);
	stencil_put_sum(tcp + 16, stencil->tcp_sum + destination +
	                                  stencil_put16(tcp, template->source_port) +
	                                  stencil_put32(tcp + 4, id - STENCIL_ID));
	return length;
}
