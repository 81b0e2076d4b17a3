/* The IPFIX and NetFlow information elements that we use, and one data record's values for them. */
#pragma once

#include "common/wire/cursor.h"

/* Symbol, IANA's number, and the least and the most bytes of a usable value. */
#define FIELDS(X)                             \
	X(BYTES, 1, 1, 8)                     \
	X(PACKETS, 2, 1, 8)                   \
	X(PROTOCOL, 4, 1, 8)                  \
	X(TOS, 5, 1, 8)                       \
	X(SOURCE_PORT, 7, 1, 8)               \
	X(SOURCE_IPV4, 8, 4, 4)               \
	X(IN_INDEX, 10, 1, 8)                 \
	X(DESTINATION_PORT, 11, 1, 8)         \
	X(DESTINATION_IPV4, 12, 4, 4)         \
	X(OUT_INDEX, 14, 1, 8)                \
	X(END_UPTIME, 21, 1, 8)               \
	X(START_UPTIME, 22, 1, 8)             \
	X(POST_BYTES, 23, 1, 8)               \
	X(POST_PACKETS, 24, 1, 8)             \
	X(SOURCE_IPV6, 27, 16, 16)            \
	X(DESTINATION_IPV6, 28, 16, 16)       \
	X(SAMPLING_INTERVAL, 34, 1, 8)        \
	X(SAMPLER, 48, 1, 8)                  \
	X(SAMPLER_INTERVAL, 50, 1, 8)         \
	X(MIN_TTL, 52, 1, 8)                  \
	X(VLAN, 58, 1, 8)                     \
	X(IP_VERSION, 60, 1, 8)               \
	X(DIRECTION, 61, 1, 8)                \
	X(TOTAL_BYTES, 85, 1, 8)              \
	X(TOTAL_PACKETS, 86, 1, 8)            \
	X(FORWARDING_STATUS, 89, 1, 8)        \
	X(LAYER2_SECTION, 104, 1, UINT16_MAX) \
	X(START_S, 150, 4, 4)                 \
	X(END_S, 151, 4, 4)                   \
	X(START_MS, 152, 8, 8)                \
	X(END_MS, 153, 8, 8)                  \
	X(START_US, 154, 8, 8)                \
	X(END_US, 155, 8, 8)                  \
	X(START_NS, 156, 8, 8)                \
	X(END_NS, 157, 8, 8)                  \
	X(START_AGO_US, 158, 1, 4)            \
	X(END_AGO_US, 159, 1, 4)              \
	X(BOOT_MS, 160, 8, 8)                 \
	X(UDP_SOURCE_PORT, 180, 1, 8)         \
	X(UDP_DESTINATION_PORT, 181, 1, 8)    \
	X(TCP_SOURCE_PORT, 182, 1, 8)         \
	X(TCP_DESTINATION_PORT, 183, 1, 8)    \
	X(TTL, 192, 1, 8)                     \
	X(DSCP, 195, 1, 8)                    \
	X(DOT1Q_VLAN, 243, 1, 8)              \
	X(ETHER_TYPE, 256, 1, 8)              \
	X(SELECTOR, 302, 1, 8)                \
	X(PACKET_INTERVAL, 305, 1, 4)         \
	X(PACKET_SPACE, 306, 1, 4)            \
	X(SAMPLING_SIZE, 309, 1, 4)           \
	X(SAMPLING_POPULATION, 310, 1, 4)     \
	X(SAMPLING_PROBABILITY, 311, 4, 8)    \
	X(FRAME_BYTES, 312, 1, 8)             \
	X(IP_SECTION, 313, 1, UINT16_MAX)     \
	X(FRAME_SECTION, 315, 1, UINT16_MAX)  \
	X(SEEN_MS, 323, 8, 8)                 \
	X(SEEN_US, 324, 8, 8)                 \
	X(SEEN_NS, 325, 8, 8)                 \
	X(LAYER2_BYTES, 352, 1, 8)            \
	X(SECTION_OFFSET, 409, 1, 8)          \
	X(SECTION_BYTES, 410, 1, 8)

enum field {
#define X(symbol, element, least, most) FIELD_##symbol,
	FIELDS(X)
#undef X
	FIELD_UNUSED
};

struct values {
	uint64_t present; /* a bit for each field; the others' members are not set */
	const uint8_t *at[FIELD_UNUSED];
	uint16_t length[FIELD_UNUSED];
};

_Static_assert(FIELD_UNUSED < 64, "values.present has a bit for each field, and a 0 for none");

static inline bool values_have(const struct values *values, enum field field)
{
	return values->present >> field & 1;
}

/* The first of two fields if it is there, and otherwise the second. */
static inline enum field values_either(const struct values *values, enum field first,
                                       enum field second)
{
	return values_have(values, first) ? first : second;
}

/* Exporters may send a number in fewer bytes than its type has. An absent one is 0. */
static inline uint64_t values_number(const struct values *values, enum field field)
{
	uint64_t number = 0;

	if (values_have(values, field))
		for (unsigned i = 0; i < values->length[field]; i++)
			number = number << 8 | values->at[field][i];
	return number;
}
