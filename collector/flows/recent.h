/*
 * The latest packets and the points that saw each, to tell another copy from another packet.
 *
 * Packets that look exactly alike share an entry, and there were as many of them as the point that
 * saw the most has seen. A lost copy can therefore lower a count and never raise it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/units.h"

#define RECENT_POINTS 9
#define RECENT_WAYS 8
/* Copies that arrive further apart are different packets. */
#define RECENT_SPAN_NS (10 * NS_PER_S)
/* To forget a mirrored packet sooner than this risks counting it again. */
#define RECENT_SAFE_NS (10 * NS_PER_MS)

/* What is counted once for a packet, at whichever of its copies first shows it. */
enum recent_fact {
	FACT_MARKED,
	FACT_TRIMMED,
	FACT_WHOLE,
	FACT_LATE,
	RECENT_FACTS
};

struct recent_packet {
	uint64_t arrival_ns; /* of the first copy of the latest look-alike */
	uint32_t print;
	uint32_t clock_ns; /* of the switch that sent that copy, or 0 */
	uint32_t bytes;
	uint8_t facts[RECENT_FACTS]; /* a bit for each look-alike, the latest lowest */
	uint8_t count, n_points;
	bool mirrored : 1, resent : 1;
	bool presumed : 1; /* counted as a retransmission though no first try had been seen */
	uint32_t points[RECENT_POINTS]; /* an id above 8 bits that count the look-alikes it owes */
};

struct recent_bucket {
	uint32_t tags[RECENT_WAYS], serials[RECENT_WAYS];
};

struct recent {
	struct recent_packet *packets; /* a ring: the oldest goes */
	struct recent_bucket *buckets;
	uint32_t mask, serial;
	uint64_t forgotten_early;
};

struct recent_match {
	struct recent_packet *packet;
	struct recent_packet *twin; /* for a new one, the latest packet of its name, or NULL */
	uint8_t lag;                /* how many look-alikes came after this one */
	bool is_new;                /* no other point has reported it */
};

/* The capacity is a power of two. Returns 0 or -ENOMEM. */
int recent_init(struct recent *recent, uint32_t capacity);
void recent_fini(struct recent *recent);

static inline struct recent_bucket *recent_bucket(const struct recent *recent, uint64_t name)
{
	return &recent->buckets[name & recent->mask >> 1];
}

/* A packet and its retransmissions share a name; all are hashes. */
struct recent_match recent_see(struct recent *recent, uint64_t name, uint32_t print, uint32_t point,
                               uint64_t now_ns);

/* True the first time that it is asked about this fact of this packet. */
static inline bool recent_learn(const struct recent_match *match, enum recent_fact fact)
{
	uint8_t bit = match->lag < 8 ? 1U << match->lag : 0;
	uint8_t *facts = &match->packet->facts[fact];
	bool is_news = bit & ~*facts;

	*facts |= bit;
	return is_news;
}

static inline bool recent_came_first_from(const struct recent_packet *packet, uint32_t point)
{
	return (packet->points[0] ^ point) >> 8 == 0;
}
