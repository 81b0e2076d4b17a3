#include "common/wire/neighbour.h"

#include "common/base/units.h"
#include "common/wire/arp.h"
#include "common/wire/ndp.h"

#define RESOLVE_INTERVAL_NS (200 * NS_PER_MS)
#define REFRESH_INTERVAL_NS (5 * NS_PER_S)
/* Under half of the time for which switches remember a listener, so no query needs an answer. */
#define REPORT_INTERVAL_NS (60 * NS_PER_S)

size_t neighbour_receive(struct neighbour *neighbour, const uint8_t *frame, size_t length,
                         uint8_t answer[NEIGHBOUR_FRAME_MAX])
{
	struct cursor packet = cursor_over(frame, length);
	const uint8_t *ethernet = cursor_take(&packet, ETHERNET_BYTES);
	bool ipv6 = address_is_ipv6(neighbour->address);

	if (!ethernet || load_be16(ethernet + 2 * MAC_BYTES) != (ipv6 ? ETHER_IPV6 : ETHER_ARP))
		return 0;
	return ipv6 ? ndp_receive(neighbour, ethernet + MAC_BYTES, packet, answer)
	            : arp_receive(neighbour, packet, answer);
}

size_t neighbour_poll(struct neighbour *neighbour, uint64_t now_ns,
                      uint8_t frame[NEIGHBOUR_FRAME_MAX])
{
	bool ipv6 = address_is_ipv6(neighbour->address);

	if (now_ns >= neighbour->ask_ns) {
		neighbour->ask_ns =
			now_ns + (neighbour->resolved ? REFRESH_INTERVAL_NS : RESOLVE_INTERVAL_NS);
		return ipv6 ? ndp_ask(neighbour, frame) : arp_ask(neighbour, frame);
	}
	if (!ipv6 || now_ns < neighbour->report_ns)
		return 0;
	neighbour->report_ns = now_ns + REPORT_INTERVAL_NS;
	return ndp_report(neighbour, frame);
}

struct mac neighbour_solicited_mac(uint32_t address)
{
	const uint8_t *bytes = address_ipv6(address);

	return (struct mac){{0x33, 0x33, 0xff, bytes[13], bytes[14], bytes[15]}};
}
