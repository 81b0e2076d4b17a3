/* Writing probes. It is inline, so that a template that is put together on the spot costs nothing.
 */
#pragma once

#include "common/base/units.h"
#include "common/wire/probe.h"

#define PROBE_TCP_WINDOW 1024

static inline uint8_t *probe_write_ipv4(uint8_t *at, uint32_t source, uint32_t destination,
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

/* The header alone. The payload is one repeated byte, so its sum needs no pass over it. */
static inline void probe_write_tcp(uint8_t *at, const struct probe_template *template,
                                   uint32_t sequence, uint8_t flags, uint32_t payload_bytes,
                                   uint8_t fill)
{
	uint32_t ports = (uint32_t) template->source_port << 16 | template->destination_port;
	uint32_t control = 0x50000000U | (uint32_t)flags << 16 | PROBE_TCP_WINDOW;
	uint64_t sum = (uint64_t) template->source + template->destination + IPPROTO_TCP +
	               TCP_BYTES + payload_bytes + ports + sequence + control +
	               probe_sum_of_fill(fill, payload_bytes);

	store_be32(at, ports);
	store_be32(at + 4, sequence);
	store_be32(at + 8, 0);
	store_be32(at + 12, control);
	store_be32(at + 16, (uint32_t)checksum_finish(sum) << 16);
}

/* From the innermost IP header on. */
static inline __attribute__((always_inline)) void
probe_write_bare(uint8_t *at, const struct probe_template *template, struct probe_variant variant,
                 uint32_t id, uint32_t payload_bytes)
{
	uint8_t fill = probe_pattern_byte(variant.pattern);

	at = probe_write_ipv4(at, template->source, template->destination, IPPROTO_TCP,
	                      variant.dscp, IPV4_BYTES + TCP_BYTES + payload_bytes);
	probe_write_tcp(at, template, id - payload_bytes - 1, TCP_FLAG_SYN, payload_bytes, fill);
	memset(at + TCP_BYTES, fill, payload_bytes);
}

/* Writes a frame of at most PROBE_FRAME_MAX bytes and returns its length. */
static inline __attribute__((always_inline)) size_t
probe_write(uint8_t *frame, const uint8_t ethernet[ETHERNET_BYTES],
            const struct probe_template *template, struct probe_variant variant, uint32_t id)
{
	uint32_t header_bytes = (template->n_tunnels + 1) * IPV4_BYTES + TCP_BYTES;
	uint32_t total_bytes = MAX_OF(variant.ip_bytes, header_bytes + PROBE_PAYLOAD_MIN_BYTES);
	uint8_t *at = frame + ETHERNET_BYTES;

	memcpy(frame, ethernet, ETHERNET_BYTES);
	if (template->n_tunnels > 0)
		at = probe_write_ipv4(at, template->tunnel_source, template->tunnel_ends[0],
		                      IPPROTO_IPIP, variant.dscp, total_bytes);
	if (template->n_tunnels > 1)
		at = probe_write_ipv4(at, template->tunnel_source, template->tunnel_ends[1],
		                      IPPROTO_IPIP, variant.dscp, total_bytes - IPV4_BYTES);
	/* Most probes are the smallest, and with a constant size much of their sums is constant. */
	if (total_bytes == header_bytes + PROBE_PAYLOAD_MIN_BYTES)
		probe_write_bare(at, template, variant, id, PROBE_PAYLOAD_MIN_BYTES);
	else
		probe_write_bare(at, template, variant, id, total_bytes - header_bytes);
	return ETHERNET_BYTES + total_bytes;
}
