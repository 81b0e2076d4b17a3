#include "common/wire/arp.h"

#define ARP_BYTES 28

enum operation {
	REQUEST = 1,
	REPLY = 2,
};

/* Ethernet, IPv4, and the lengths of their addresses. */
static const uint8_t preamble[] = {0, 1, 8, 0, MAC_BYTES, 4};

static size_t write_arp(const struct neighbour *neighbour, enum operation operation,
                        const struct mac *to, uint32_t target, uint8_t *frame)
{
	memset(frame, 0, ETHERNET_MIN_BYTES);

	uint8_t *at = packet_write_ethernet(frame, to, &neighbour->mac, ETHER_ARP);

	memcpy(at, preamble, sizeof(preamble));
	store_be16(at + 6, operation);
	memcpy(at + 8, neighbour->mac.bytes, MAC_BYTES);
	store_be32(at + 14, neighbour->address);
	if (operation == REPLY)
		memcpy(at + 18, to->bytes, MAC_BYTES);
	store_be32(at + 24, target);
	return ETHERNET_MIN_BYTES;
}

size_t arp_receive(struct neighbour *neighbour, struct cursor packet, uint8_t *answer)
{
	const uint8_t *body = cursor_take(&packet, ARP_BYTES);
	struct mac sender_mac;

	if (!body || memcmp(body, preamble, sizeof(preamble)) != 0 || body[8] & 1)
		return 0;
	memcpy(sender_mac.bytes, body + 8, MAC_BYTES);

	uint32_t sender = load_be32(body + 14);

	if (sender == neighbour->gateway) {
		neighbour->gateway_mac = sender_mac;
		neighbour->resolved = true;
	}
	if (load_be16(body + 6) != REQUEST || load_be32(body + 24) != neighbour->address)
		return 0;
	return write_arp(neighbour, REPLY, &sender_mac, sender, answer);
}

size_t arp_ask(const struct neighbour *neighbour, uint8_t *frame)
{
	static const struct mac everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

	return write_arp(neighbour, REQUEST, &everyone, neighbour->gateway, frame);
}
