/*
 * ARP or IPv6 neighbour discovery for a port that the kernel does not serve: it answers for one
 * address and keeps one gateway resolved. Asking regularly also keeps our entry alive in switches
 * that do not resolve the next hop of a mirror session themselves.
 */
#pragma once

#include "common/wire/packet.h"

/* Of what it writes, and the most that it needs of what it reads. */
#define NEIGHBOUR_FRAME_MAX 126

enum icmpv6_type {
	ICMPV6_SOLICITATION = 135,
	ICMPV6_ADVERTISEMENT = 136,
	ICMPV6_LISTENER_REPORT = 143,
};

struct neighbour {
	struct mac mac, gateway_mac;
	uint32_t address, gateway; /* of one version */
	bool resolved; /* the last known gateway_mac stays in use if the gateway falls silent */
	uint64_t ask_ns, report_ns;
};

/* Of either protocol, whatever the port's own version. */
static inline bool neighbour_is_frame(const uint8_t *frame, size_t length)
{
	uint16_t type = length >= ETHERNET_BYTES ? load_be16(frame + 2 * MAC_BYTES) : 0;
	const uint8_t *ip = frame + ETHERNET_BYTES;

	if (__builtin_expect(type == ETHER_IPV4, 1))
		return false;
	return type == ETHER_ARP ||
	       (type == ETHER_IPV6 && length > ETHERNET_BYTES + IPV6_BYTES &&
	        ip[6] == IPPROTO_ICMPV6 &&
	        (ip[IPV6_BYTES] == ICMPV6_SOLICITATION || ip[IPV6_BYTES] == ICMPV6_ADVERTISEMENT));
}

/* Learns from a frame. Returns the length of the answer that it wrote, or 0. */
size_t neighbour_receive(struct neighbour *neighbour, const uint8_t *frame, size_t length,
                         uint8_t answer[NEIGHBOUR_FRAME_MAX]);

/* Returns the length of a frame that is due now, or 0. */
size_t neighbour_poll(struct neighbour *neighbour, uint64_t now_ns,
                      uint8_t frame[NEIGHBOUR_FRAME_MAX]);

/* The multicast address at which others ask for an IPv6 address. A port must receive it. */
struct mac neighbour_solicited_mac(uint32_t address);
