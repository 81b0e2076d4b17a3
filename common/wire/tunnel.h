/* VXLAN, Geneve and IP-in-IP. */
#pragma once

#include "common/wire/packet.h"

#define VXLAN_PORT 4789
#define VXLAN_GPE_PORT 4790
#define VXLAN_LINUX_PORT 8472
#define GENEVE_PORT 6081

enum tunnel_kind {
	TUNNEL_NONE,
	TUNNEL_VXLAN,
	TUNNEL_GENEVE,
	TUNNEL_IPIP
};

struct tunnel {
	uint32_t vni;
	uint16_t ether_type; /* of the payload, after any tags */
	uint8_t kind;
};

/* A quick look that turns most other packets away from tunnel_read(). */
static inline bool tunnel_may_follow(const struct ip_header *ip, const struct cursor *payload)
{
	if (ip->protocol != IPPROTO_UDP)
		return ip->protocol == IPPROTO_IPIP || ip->protocol == IPPROTO_IPV6;

	uint16_t port = payload->left >= UDP_BYTES ? load_be16(payload->at + 2) : 0;

	return port == VXLAN_PORT || port == VXLAN_GPE_PORT || port == VXLAN_LINUX_PORT ||
	       port == GENEVE_PORT;
}

/* Starts after the IP header. Only if it returns true does it move the cursor, to the payload. */
bool tunnel_read(struct cursor *cursor, const struct ip_header *ip, struct tunnel *tunnel);

const char *tunnel_name(enum tunnel_kind kind);
