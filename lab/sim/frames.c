#include "lab/sim/frames.h"

#include "common/base/random.h"

#define GRE_BYTES 4
#define NVIDIA_BYTES 22
#define ERSPAN3_100_NS 1

static const struct {
	uint16_t flags, protocol;
	uint8_t overhead;
} formats[] = {
	[MIRROR_ERSPAN1] = {0, GRE_ERSPAN, GRE_BYTES},
	[MIRROR_ERSPAN2] = {GRE_SEQUENCE, GRE_ERSPAN, GRE_BYTES + 4 + 8},
	[MIRROR_ERSPAN3] = {GRE_SEQUENCE, GRE_ERSPAN3, GRE_BYTES + 4 + 12 + 8},
	[MIRROR_GRE] = {0, GRE_BRIDGED, GRE_BYTES},
	[MIRROR_NVIDIA] = {0, GRE_NVIDIA, GRE_BYTES + NVIDIA_BYTES},
};

uint32_t frames_copy_overhead(enum mirror_format format)
{
	return formats[format].overhead;
}

static void write_erspan(uint8_t *at, const struct copy_fields *fields)
{
	uint32_t version = fields->format == MIRROR_ERSPAN2 ? 1 : 2, session = 1;

	store_be32(at, fields->sequence);
	store_be32(at + 4, version << 28 | (uint32_t)fields->truncated << 10 | session);
	if (fields->format == MIRROR_ERSPAN2) {
		store_be32(at + 8, fields->index);
		return;
	}
	store_be32(at + 8, fields->clock_ns / 100);
	/* The last bit announces the sub-header, in which platform 3 names the port. */
	store_be32(at + 12, (uint32_t)fields->egress << 3 | ERSPAN3_100_NS << 1 | 1);
	store_be32(at + 16, 3U << 26 | (fields->index & 0x3fff));
	store_be32(at + 20, fields->clock_ns / 100 >> 32);
}

size_t frames_write_copy(uint8_t *copy, const struct copy_fields *fields, const uint8_t *frame,
                         size_t length)
{
	static const struct mac anyone = {{2}};
	uint32_t overhead = formats[fields->format].overhead;
	struct packet_fields outer = {.source = fields->source,
	                              .destination = fields->destination,
	                              .payload_bytes = overhead + length,
	                              .protocol = IPPROTO_GRE,
	                              .ttl = PROBE_TTL};
	uint8_t *at = packet_write_ip(
		packet_write_ethernet(copy, &anyone, &anyone, packet_ether_type(outer.destination)),
		&outer);

	store_be16(at, formats[fields->format].flags);
	store_be16(at + 2, formats[fields->format].protocol);
	if (formats[fields->format].flags & GRE_SEQUENCE)
		write_erspan(at + GRE_BYTES, fields);
	else if (fields->format == MIRROR_NVIDIA)
		memset(at + GRE_BYTES, 0, NVIDIA_BYTES);
	memcpy(at + overhead, frame, length);
	return at + overhead + length - copy;
}

size_t frames_answer(uint8_t *frame, uint64_t salt)
{
	bool ipv6 = frames_is_ipv6(frame);
	uint8_t *ip = frame + ETHERNET_BYTES, *tcp = ip + frames_header_bytes(ipv6);
	uint8_t asked[IPV6_BYTES];
	uint64_t address_sum = packet_sum_addresses(ip);
	uint32_t ports = (uint32_t)load_be16(tcp + 2) << 16 | load_be16(tcp);
	uint32_t ack =
		load_be32(tcp + 4) + frames_packet_bytes(ip, ipv6) - (tcp - ip) - TCP_BYTES + 1;
	uint32_t control = 0x50000000U | (TCP_FLAG_RST | TCP_FLAG_ACK) << 16;
	size_t length = ipv6 ? ETHERNET_BYTES + IPV6_BYTES + TCP_BYTES : ETHERNET_MIN_BYTES;
	struct packet_fields reply = {.source = load_be32(ip + 16),
	                              .destination = load_be32(ip + 12),
	                              .flow_label = random_mix(salt + (address_sum << 24 ^ ports)) &
	                                            FLOW_LABEL_MAX,
	                              .payload_bytes = TCP_BYTES,
	                              .protocol = IPPROTO_TCP,
	                              .ttl = PROBE_TTL,
	                              .dscp = frames_dscp(ip, ipv6)};

	memcpy(asked, ip, sizeof(asked));
	if (ipv6)
		packet_write_ipv6(ip, &reply, asked + 24, asked + 8);
	else
		packet_write_ipv4(ip, &reply);
	memset(tcp, 0, frame + length - tcp);
	store_be32(tcp, ports);
	store_be32(tcp + 8, ack);
	store_be32(tcp + 12, control);
	store_be16(tcp + 16,
	           checksum_finish(address_sum + IPPROTO_TCP + TCP_BYTES + ports + ack + control));
	return length;
}

static uint16_t header_checksum(const uint8_t *ip)
{
	uint64_t sum = 0;

	for (unsigned at = 0; at < IPV4_BYTES; at += 4)
		sum += load_be32(ip + at);
	return checksum_finish(sum);
}

bool frames_decrement_ttl(uint8_t *ip, bool ipv6)
{
	uint8_t *ttl = ip + (ipv6 ? 7 : 8);

	if (*ttl <= 1)
		return false;
	--*ttl;
	if (ipv6)
		return true;
	store_be16(ip + 10, 0);
	store_be16(ip + 10, header_checksum(ip));
	return true;
}

bool frames_header_intact(const uint8_t *ip, size_t bytes, bool ipv6)
{
	if (ipv6)
		return ip[0] >> 4 == 6 && frames_packet_bytes(ip, true) == bytes;
	return header_checksum(ip) == 0;
}
