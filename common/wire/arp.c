#include "common/wire/arp.h"

#include "common/base/units.h"

#define ARP_BYTES 28
#define RESOLVE_INTERVAL_NS (200 * NS_PER_MS)
#define REFRESH_INTERVAL_NS (5 * NS_PER_S)

enum operation {
	REQUEST = 1,
	REPLY = 2,
};

/* Ethernet, IPv4, and the lengths of their addresses. */
static const uint8_t preamble[] = {0, 1, 8, 0, MAC_BYTES, 4};

static void write_arp(const struct arp *arp, enum operation operation, const struct mac *to,
                      uint32_t target, uint8_t frame[ARP_FRAME_BYTES])
{
	memset(frame, 0, ARP_FRAME_BYTES);

	uint8_t *at = packet_write_ethernet(frame, to, &arp->mac, ETHER_ARP);

	memcpy(at, preamble, sizeof(preamble));
	store_be16(at + 6, operation);
	memcpy(at + 8, arp->mac.bytes, MAC_BYTES);
	store_be32(at + 14, arp->address);
	if (operation == REPLY)
		memcpy(at + 18, to->bytes, MAC_BYTES);
	store_be32(at + 24, target);
}

bool arp_receive(struct arp *arp, const uint8_t *frame, size_t length,
                 uint8_t answer[ARP_FRAME_BYTES])
{
	struct cursor cursor = cursor_over(frame, length);
	struct mac sender_mac;

	cursor_skip(&cursor, ETHERNET_BYTES);

	const uint8_t *body = cursor_take(&cursor, ARP_BYTES);

	if (!body || memcmp(body, preamble, sizeof(preamble)) != 0 || body[8] & 1)
		return false;
	memcpy(sender_mac.bytes, body + 8, MAC_BYTES);

	uint32_t sender = load_be32(body + 14);

	if (sender == arp->gateway) {
		arp->gateway_mac = sender_mac;
		arp->resolved = true;
	}
	if (load_be16(body + 6) != REQUEST || load_be32(body + 24) != arp->address)
		return false;
	write_arp(arp, REPLY, &sender_mac, sender, answer);
	return true;
}

bool arp_poll(struct arp *arp, uint64_t now_ns, uint8_t request[ARP_FRAME_BYTES])
{
	static const struct mac everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

	if (now_ns < arp->ask_ns)
		return false;
	arp->ask_ns = now_ns + (arp->resolved ? REFRESH_INTERVAL_NS : RESOLVE_INTERVAL_NS);
	write_arp(arp, REQUEST, &everyone, arp->gateway, request);
	return true;
}
