/* Joins the fragments of IPv4 and IPv6 packets, in any order. For one thread. */
#pragma once

#include "common/base/units.h"
#include "common/telemetry/losses.h"
#include "common/wire/packet.h"

#define REASSEMBLY_PACKETS 1024 /* a fair bound; each reserves 65 KiB and touches what it fills */
#define REASSEMBLY_WAIT_NS (5 * NS_PER_S)

struct reassembly;

/* Beyond max_packets unfinished ones the oldest goes. *losses must outlive it. NULL: no memory. */
struct reassembly *reassembly_new(uint32_t max_packets, struct telemetry_losses *losses);
/* Accepts NULL. */
void reassembly_free(struct reassembly *reassembly);

/* Gives up the packets that have waited too long; all of them at UINT64_MAX. */
void reassembly_expire(struct reassembly *reassembly, uint64_t now_ns);

/* The slow half of the reader below. header is the start of the fragment that was read. */
enum drop reassembly_add(struct reassembly *reassembly, const uint8_t *header,
                         struct cursor *cursor, struct ip_header *ip, uint64_t now_ns);

/*
 * Like packet_read_ip(), but a fragment gives DROP_IP_FRAGMENT unless it completes its packet.
 * *cursor and *ip are then that packet's, until the next call. A first fragment that the capture
 * cut short can never be completed, so it is given as it is, with more_fragments set.
 */
static inline enum drop reassembly_read_ip(struct reassembly *reassembly, struct cursor *cursor,
                                           uint16_t ether_type, struct ip_header *ip,
                                           uint64_t now_ns)
{
	const uint8_t *header = cursor->at;
	enum drop drop = packet_read_ip(cursor, ether_type, ip);

	if (drop || !(ip->later_fragment || ip->more_fragments))
		return drop;
	return reassembly_add(reassembly, header, cursor, ip, now_ns);
}
