/* Mirror copies in GRE: ERSPAN I, II and III, bridged Ethernet, and NVIDIA's header. */
#pragma once

#include "common/wire/mirror_profile.h"
#include "common/wire/packet.h"

enum gre_protocol {
	GRE_ERSPAN3 = 0x22eb,
	GRE_BRIDGED = 0x6558,
	GRE_ERSPAN = 0x88be,
	GRE_NVIDIA = 0x8949,
};

enum gre_flag {
	GRE_CHECKSUM = 0x8000,
	GRE_ROUTING = 0x4000,
	GRE_KEY = 0x2000,
	GRE_SEQUENCE = 0x1000,
	GRE_VERSION = 0x0007,
};

enum mirror_payload {
	MIRROR_PAYLOAD_ETHERNET,
	MIRROR_PAYLOAD_IP,
	MIRROR_PAYLOAD_OTHER,
};

struct mirror {
	enum mirror_format format;
	enum mirror_payload payload;
	uint16_t gre_protocol;
	uint16_t session, vlan; /* ERSPAN II and III */
	uint32_t key, sequence;
	uint32_t index;          /* of the mirrored port */
	uint32_t timestamp;      /* ERSPAN III, in units of granularity */
	uint32_t timestamp_high; /* from the platform sub-header, or 0 */
	uint8_t granularity;     /* 0: 100 us, 1: 100 ns, 2: IEEE 1588, 3: the vendor's */
	bool has_key, has_sequence, has_index;
	bool egress;
	bool truncated; /* as the header says; type I never does */
};

/* Reads from the GRE header on, and leaves the cursor at the mirrored frame. */
enum drop mirror_read(struct cursor *cursor, const struct mirror_profile *profile,
                      struct mirror *mirror);

/* Reads the mirrored frame up to its IP header, whose EtherType lands in *ethernet. */
static inline enum drop mirror_read_link_layer(struct cursor *cursor, const struct mirror *mirror,
                                               struct ethernet *ethernet)
{
	if (mirror->payload == MIRROR_PAYLOAD_ETHERNET)
		return packet_read_ethernet(cursor, ethernet);
	if (mirror->payload == MIRROR_PAYLOAD_OTHER || cursor->left == 0)
		return DROP_NOT_IP;
	ethernet->type = cursor->at[0] >> 4 == 6 ? ETHER_IPV6 : ETHER_IPV4;
	ethernet->vlan = NO_VLAN;
	return DROP_NONE;
}

/* The switch's clock in nanoseconds, which wrap. Returns false if the copy does not tell it. */
static inline bool mirror_clock_ns(const struct mirror *mirror, uint32_t *clock_ns)
{
	static const uint32_t units_ns[] = {100000, 100, 1, 0};

	if (mirror->format != MIRROR_ERSPAN3)
		return false;
	*clock_ns = mirror->timestamp * units_ns[mirror->granularity];
	if (mirror->granularity == 2)
		*clock_ns += mirror->timestamp_high * 1000000000U;
	return *clock_ns != 0;
}

/* "erspan1", "erspan2", "erspan3" or, for the other two, "gre". */
const char *mirror_format_name(enum mirror_format format);
