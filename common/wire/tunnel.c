#include "common/wire/tunnel.h"

#include "common/base/units.h"
#include "common/wire/mirror.h"
#include "common/wire/shadow.h"

#define TUNNEL_HEADER_BYTES 8
#define VXLAN_HAS_VNI 0x08
#define VXLAN_HAS_PROTOCOL 0x04

/* Only the generic protocol extension carries anything but Ethernet. */
static uint16_t gpe_payload(const uint8_t *header)
{
	static const uint16_t types[] = {0, ETHER_IPV4, ETHER_IPV6, GRE_BRIDGED};

	if (!(header[0] & VXLAN_HAS_PROTOCOL))
		return GRE_BRIDGED;
	return header[3] < ARRAY_SIZE(types) ? types[header[3]] : 0;
}

static bool read_over_udp(struct cursor *cursor, struct tunnel *tunnel)
{
	const uint8_t *udp = cursor_take(cursor, UDP_BYTES + TUNNEL_HEADER_BYTES);

	if (!udp)
		return false;

	const uint8_t *header = udp + UDP_BYTES;
	uint16_t port = load_be16(udp + 2);
	struct ethernet ethernet = {.type = GRE_BRIDGED};

	if ((port == VXLAN_PORT || port == VXLAN_LINUX_PORT) && header[0] & VXLAN_HAS_VNI) {
		tunnel->kind = TUNNEL_VXLAN;
	} else if (port == VXLAN_GPE_PORT && header[0] & VXLAN_HAS_VNI) {
		tunnel->kind = TUNNEL_VXLAN;
		ethernet.type = gpe_payload(header);
	} else if (port == GENEVE_PORT && header[0] >> 6 == 0) {
		tunnel->kind = TUNNEL_GENEVE;
		ethernet.type = load_be16(header + 2);
		cursor_skip(cursor, (header[0] & 0x3fU) * 4);
	} else {
		return false;
	}
	if (ethernet.type == GRE_BRIDGED && packet_read_ethernet(cursor, &ethernet))
		return false;
	tunnel->vni = load_be32(header + 4) >> 8;
	tunnel->ether_type = ethernet.type;
	return !cursor->overrun;
}

bool tunnel_read(struct cursor *cursor, const struct ip_header *ip, struct tunnel *tunnel)
{
	struct cursor inside = cursor_over(cursor->at, cursor->left);

	if (ip->later_fragment)
		return false;
	if (ip->protocol == IPPROTO_IPIP || ip->protocol == IPPROTO_IPV6) {
		*tunnel = (struct tunnel){.ether_type = ip->protocol == IPPROTO_IPIP ? ETHER_IPV4
		                                                                     : ETHER_IPV6,
		                          .kind = TUNNEL_IPIP};
		return true;
	}
	if (ip->protocol != IPPROTO_UDP || !read_over_udp(&inside, tunnel))
		return false;
	*cursor = inside;
	return true;
}

const char *tunnel_name(enum tunnel_kind kind)
{
	static const char *const names[] = {"none", "vxlan", "geneve", "ipip"};

	return names[kind];
}
