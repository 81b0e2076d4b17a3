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

/* Starts after the IP header. Only if it returns true does it move the cursor, to the payload. */
bool tunnel_read(struct cursor *cursor, const struct ip_header *ip, struct tunnel *tunnel);

const char *tunnel_name(enum tunnel_kind kind);
