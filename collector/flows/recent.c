#include "collector/flows/recent.h"

#include <errno.h>

#include "common/base/pages.h"

#define LAG_MASK 0xffU

_Static_assert(sizeof(struct recent_packet) == CACHE_LINE_BYTES, "one line for each packet");

int recent_init(struct recent *recent, uint32_t capacity)
{
	/* The serials in zeroed buckets then lie outside the ring. */
	*recent = (struct recent){.packets = pages_new(capacity, sizeof(*recent->packets)),
	                          .buckets = pages_new(capacity / 2, sizeof(*recent->buckets)),
	                          .mask = capacity - 1,
	                          .serial = capacity};
	return recent->packets && recent->buckets ? 0 : -ENOMEM;
}

void recent_fini(struct recent *recent)
{
	pages_free(recent->packets);
	pages_free(recent->buckets);
}

static void add_look_alike(struct recent_packet *packet, const uint32_t *seer, uint64_t now_ns)
{
	for (uint32_t *point = packet->points; point < packet->points + packet->n_points; point++)
		*point += point != seer && (*point & LAG_MASK) != LAG_MASK;
	for (unsigned fact = 0; fact < RECENT_FACTS; fact++)
		packet->facts[fact] <<= 1;
	packet->count += packet->count < UINT8_MAX;
	packet->arrival_ns = now_ns;
}

static struct recent_match see_again(struct recent_packet *packet, uint32_t id, uint64_t now_ns)
{
	struct recent_match match = {.packet = packet, .twin = packet};
	uint32_t *point = packet->points, *end = point + packet->n_points;

	while (point < end && (*point ^ id) > LAG_MASK)
		point++;
	if (point == end) {
		if (packet->n_points == RECENT_POINTS)
			return match;
		packet->n_points++;
		*point = (id & ~LAG_MASK) | packet->count;
	}
	match.is_new = (*point & LAG_MASK) == 0;
	if (match.is_new)
		add_look_alike(packet, point, now_ns);
	else
		match.lag = --*point & LAG_MASK;
	return match;
}

static struct recent_packet *add(struct recent *recent, struct recent_bucket *bucket, uint32_t tag,
                                 uint64_t now_ns)
{
	uint32_t serial = ++recent->serial, oldest = 0, oldest_age = 0;
	struct recent_packet *packet = &recent->packets[serial & recent->mask];

	for (unsigned way = 0; way < RECENT_WAYS; way++) {
		uint32_t age = serial - bucket->serials[way];

		oldest = age > oldest_age ? way : oldest;
		oldest_age = MAX_OF(age, oldest_age);
	}
	bucket->tags[oldest] = tag;
	bucket->serials[oldest] = serial;
	recent->forgotten_early += packet->mirrored && now_ns - packet->arrival_ns < RECENT_SAFE_NS;
	__builtin_prefetch(&recent->packets[(serial + RECENT_WAYS) & recent->mask], 1);
	return packet;
}

struct recent_match recent_see(struct recent *recent, uint64_t name, uint32_t print, uint32_t point,
                               uint64_t now_ns)
{
	struct recent_bucket *bucket = recent_bucket(recent, name);
	struct recent_match match = {.is_new = true};
	uint32_t tag = name >> 32;

	for (unsigned way = 0; way < RECENT_WAYS; way++) {
		if (bucket->tags[way] != tag ||
		    recent->serial - bucket->serials[way] > recent->mask)
			continue;

		struct recent_packet *packet =
			&recent->packets[bucket->serials[way] & recent->mask];

		if (now_ns - packet->arrival_ns + RECENT_SPAN_NS > 2 * RECENT_SPAN_NS)
			continue;
		if (packet->print == print)
			return see_again(packet, point, now_ns);
		if (!match.twin || packet->arrival_ns > match.twin->arrival_ns)
			match.twin = packet;
	}
	match.packet = add(recent, bucket, tag, now_ns);
	if (match.twin == match.packet)
		match.twin = NULL;
	*match.packet = (struct recent_packet){.arrival_ns = now_ns,
	                                       .print = print,
	                                       .count = 1,
	                                       .n_points = 1,
	                                       .points = {point & ~LAG_MASK}};
	return match;
}
