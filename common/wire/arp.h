/*
 * ARP for a port that the kernel does not serve: it answers for one address and keeps one
 * gateway resolved. Asking regularly also keeps our entry alive in switches that do not resolve
 * the next hop of a mirror session themselves.
 */
#pragma once

#include "common/wire/packet.h"

#define ARP_FRAME_BYTES ETHERNET_MIN_BYTES

struct arp {
	struct mac mac, gateway_mac;
	uint32_t address, gateway;
	bool resolved; /* the last known gateway_mac stays in use if the gateway falls silent */
	uint64_t ask_ns;
};

static inline bool arp_is_frame(const uint8_t *frame, size_t length)
{
	return length >= ETHERNET_BYTES && load_be16(frame + 2 * MAC_BYTES) == ETHER_ARP;
}

/* Learns from an ARP frame. Returns true if it wrote an answer to send. */
bool arp_receive(struct arp *arp, const uint8_t *frame, size_t length,
                 uint8_t answer[ARP_FRAME_BYTES]);

/* Returns true if it is time to ask for the gateway and it wrote the request. */
bool arp_poll(struct arp *arp, uint64_t now_ns, uint8_t request[ARP_FRAME_BYTES]);
