/* Why a received packet was of no use. Each reason is a counter. */
#pragma once

/* New reasons go at the end: the order is part of the records between services. */
#define DROP_REASONS(X)                                                                           \
	X(ETHERNET_TRUNCATED, "ethernet_truncated", "The frame ends inside its Ethernet header")  \
	X(TOO_MANY_TAGS, "too_many_tags", "More than four tags precede the payload")              \
	X(NOT_IP, "not_ip", "The frame carries neither IPv4 nor IPv6")                            \
	X(IP_TRUNCATED, "ip_truncated", "The frame ends inside its IP header")                    \
	X(IP_INVALID, "ip_invalid", "The IP version or a length is impossible")                   \
	X(IP_FRAGMENT, "ip_fragment", "An IP fragment other than the first")                      \
	X(NOT_GRE, "not_gre", "The packet is not GRE, so it is no mirror copy")                   \
	X(GRE_TRUNCATED, "gre_truncated", "The packet ends inside its GRE header")                \
	X(GRE_UNSUPPORTED, "gre_unsupported", "The GRE version or protocol is no mirror format")  \
	X(MIRROR_TRUNCATED, "mirror_truncated", "The packet ends inside its mirror header")       \
	X(ERSPAN_VERSION, "erspan_version", "The ERSPAN header has an unknown version")           \
	X(UNKNOWN_EXPORTER, "unknown_exporter", "The copy's source is no switch of the topology") \
	X(COPY_UNREADABLE, "copy_unreadable", "The mirrored frame is cut short or malformed")     \
	X(NOT_PROBE, "not_probe", "The packet is neither our probe nor a reply to one")           \
	X(TOO_MANY_COPIES, "too_many_copies", "The probe has more copies than a path has hops")   \
	X(LATE, "late", "The probe had been given up or answered already")                        \
	X(COPY_DAMAGED, "copy_damaged", "The mirrored probe's bytes were altered on the way")     \
	X(CONTAINER_PROBE, "container_probe", "A copy of a probe that tests a container")

enum drop {
	DROP_NONE,
#define X(symbol, name, help) DROP_##symbol,
	DROP_REASONS(X)
#undef X
	DROP_COUNT
};

const char *drop_name(enum drop drop);
const char *drop_help(enum drop drop);
