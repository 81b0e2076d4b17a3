/* The outermost IP header and the ports of a packet that a switch tells of. */
#pragma once

#include "common/wire/packet.h"

/* Unused bytes are 0, so that addresses can be compared and hashed whole. */
struct ip_address {
	uint8_t version; /* 4, 6, or 0 for none */
	uint8_t bytes[16];
};

enum first_layer {
	LAYER_ETHERNET,
	LAYER_IP,
	LAYER_MPLS,
	LAYER_OTHER,
};

struct observed {
	enum drop undecoded;      /* why there are no addresses */
	struct ethernet ethernet; /* type 0 if unknown */
	struct ip_address source, destination;
	uint16_t source_port, destination_port;
	uint8_t protocol, ttl, dscp;
	bool has_protocol, has_ports, has_ttl, has_dscp;
	uint32_t claimed_bytes; /* from the first layer to the end that the IP header states */
};

static inline struct ip_address ip_address_of(uint8_t version, const uint8_t *bytes)
{
	struct ip_address address = {.version = version};

	if (version == 6)
		memcpy(address.bytes, bytes, 16);
	else
		memcpy(address.bytes, bytes, 4);
	return address;
}

static inline bool protocol_has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP ||
	       protocol == IPPROTO_DCCP || protocol == IPPROTO_UDPLITE;
}

/* What is known of a packet of which nothing was told. */
static inline struct observed observed_nothing(void)
{
	return (struct observed){.undecoded = DROP_NOT_IP, .ethernet.vlan = NO_VLAN};
}

/* Moves the cursor over Ethernet, tags, MPLS, PPPoE and SNAP, to what ethernet->type names. */
enum drop observed_skip_link(struct cursor *cursor, enum first_layer layer,
                             struct ethernet *ethernet);

void observed_read(struct observed *observed, struct cursor packet, enum first_layer layer);
