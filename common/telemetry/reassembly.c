#include "common/telemetry/reassembly.h"

#include <stdlib.h>

#include "common/telemetry/cache.h"
#include "common/telemetry/observed.h"

#define BLOCK_BYTES 8 /* the unit of fragment offsets */
#define HEADER_ROOM 40
#define PAYLOAD_MAX UINT16_MAX

struct packet_key {
	uint32_t id;
	struct ip_address source, destination;
	uint16_t protocol; /* 0 for IPv6, where only the first fragment's counts */
};

struct fragment {
	struct packet_key key;
	const uint8_t *header, *payload;
	uint32_t offset, length;
	uint8_t protocol;
	bool last;
};

struct partial {
	struct packet_key key;
	uint64_t since_ns;
	uint32_t held_bytes, reach; /* the sum of its fragments, and the end of the farthest */
	bool has_last;
	uint8_t blocks[(PAYLOAD_MAX + 1) / BLOCK_BYTES / 8]; /* a bit for each that is held */
	uint8_t bytes[HEADER_ROOM + PAYLOAD_MAX];
};

struct reassembly {
	struct cache *partials;
	uint64_t *losses;
};

struct reassembly *reassembly_new(uint32_t max_packets, struct telemetry_losses *losses)
{
	struct reassembly *reassembly = malloc(sizeof(*reassembly));

	if (!reassembly)
		return NULL;
	reassembly->losses = losses->counts;
	reassembly->partials =
		cache_new(max_packets, sizeof(struct packet_key), sizeof(struct partial));
	if (reassembly->partials)
		return reassembly;
	free(reassembly);
	return NULL;
}

void reassembly_free(struct reassembly *reassembly)
{
	if (reassembly)
		cache_free(reassembly->partials);
	free(reassembly);
}

void reassembly_expire(struct reassembly *reassembly, uint64_t now_ns)
{
	struct partial *oldest;

	while ((oldest = cache_oldest(reassembly->partials)) &&
	       elapsed_ns(now_ns, oldest->since_ns) > REASSEMBLY_WAIT_NS) {
		cache_remove(reassembly->partials, oldest);
		reassembly->losses[LOSS_FRAGMENTS_MISSING]++;
	}
}

/* packet_read_ipv6() has checked that these headers are all there. */
static void describe_ipv6(struct fragment *fragment)
{
	const uint8_t *at = fragment->header + HEADER_ROOM;

	for (uint8_t type = fragment->header[6]; type != IPPROTO_FRAGMENT; at += 8 + at[1] * 8)
		type = at[0];
	fragment->protocol = at[0];
	fragment->offset = load_be16(at + 2) & 0xfff8;
	fragment->last = !(at[3] & 1);
	fragment->key.id = load_be32(at + 4);
	fragment->length += fragment->payload - (at + 8);
	fragment->payload = at + 8;
}

static struct fragment describe(const uint8_t *header, const struct cursor *cursor,
                                const struct ip_header *ip)
{
	struct fragment fragment = {.key.source = ip_address_of(ip->version, ip->source),
	                            .key.destination = ip_address_of(ip->version, ip->destination),
	                            .header = header,
	                            .payload = cursor->at,
	                            .length = ip->payload_bytes};

	if (ip->version == 6) {
		describe_ipv6(&fragment);
		return fragment;
	}
	fragment.key.id = load_be16(header + 4);
	fragment.key.protocol = fragment.protocol = ip->protocol;
	fragment.offset = (load_be16(header + 6) & 0x1fff) * BLOCK_BYTES;
	fragment.last = !ip->more_fragments;
	return fragment;
}

static bool is_possible(const struct fragment *fragment)
{
	uint32_t room = PAYLOAD_MAX - (fragment->key.source.version == 4 ? IPV4_BYTES : 0);

	return fragment->length > 0 && fragment->offset + fragment->length <= room &&
	       (fragment->last || fragment->length % BLOCK_BYTES == 0);
}

static bool holds_block(const struct partial *partial, uint32_t at)
{
	return partial->blocks[at / BLOCK_BYTES / 8] >> (at / BLOCK_BYTES % 8) & 1;
}

/* Fragments may overlap where they say the same. */
static bool agrees(const struct partial *partial, const struct fragment *fragment)
{
	uint32_t end = fragment->offset + fragment->length;

	if ((partial->has_last && end > partial->reach) || (fragment->last && end < partial->reach))
		return false;
	for (uint32_t at = fragment->offset; at < end; at += BLOCK_BYTES)
		if (holds_block(partial, at) && memcmp(partial->bytes + HEADER_ROOM + at,
		                                       fragment->payload + (at - fragment->offset),
		                                       MIN_OF(BLOCK_BYTES, end - at)) != 0)
			return false;
	return true;
}

/* A contradiction is most often a reused id, so the newcomer starts a packet afresh. */
static struct partial *find_partial(struct reassembly *reassembly, const struct fragment *fragment,
                                    uint64_t now_ns)
{
	struct partial *partial = cache_find(reassembly->partials, &fragment->key);

	if (partial && agrees(partial, fragment))
		return partial;
	reassembly->losses[LOSS_FRAGMENTS_CONFLICT] += partial != NULL;
	partial = cache_put(reassembly->partials, &fragment->key,
	                    &reassembly->losses[LOSS_FRAGMENTS_EVICTED]);
	partial->since_ns = now_ns;
	partial->held_bytes = partial->reach = 0;
	partial->has_last = false;
	memset(partial->blocks, 0, sizeof(partial->blocks));
	return partial;
}

/* Keeps the fixed header alone, as that of an unfragmented packet. */
static void keep_header(struct partial *partial, const struct fragment *first)
{
	if (first->key.source.version == 6) {
		memcpy(partial->bytes, first->header, HEADER_ROOM);
		partial->bytes[6] = first->protocol;
		return;
	}

	uint8_t *header =
		memcpy(partial->bytes + HEADER_ROOM - IPV4_BYTES, first->header, IPV4_BYTES);

	header[0] = 0x45;
	store_be16(header + 6, 0);
}

/* Returns false if the fragment brought nothing new. */
static bool keep(struct partial *partial, const struct fragment *fragment)
{
	uint32_t end = fragment->offset + fragment->length, held_before = partial->held_bytes;

	for (uint32_t at = fragment->offset; at < end; at += BLOCK_BYTES) {
		if (!holds_block(partial, at))
			partial->held_bytes += MIN_OF(BLOCK_BYTES, end - at);
		partial->blocks[at / BLOCK_BYTES / 8] |= 1 << (at / BLOCK_BYTES % 8);
	}
	memcpy(partial->bytes + HEADER_ROOM + fragment->offset, fragment->payload,
	       fragment->length);
	if (fragment->offset == 0)
		keep_header(partial, fragment);
	partial->reach = MAX_OF(partial->reach, end);
	partial->has_last |= fragment->last;
	return partial->held_bytes > held_before;
}

static enum drop read_whole(struct partial *partial, struct cursor *cursor, struct ip_header *ip)
{
	if (partial->key.source.version == 6) {
		store_be16(partial->bytes + 4, partial->reach);
		*cursor = cursor_over(partial->bytes, HEADER_ROOM + partial->reach);

		enum drop drop = packet_read_ipv6(cursor, ip);

		/* A fragment inside a fragment. */
		return !drop && (ip->later_fragment || ip->more_fragments) ? DROP_IP_INVALID : drop;
	}

	uint8_t *header = partial->bytes + HEADER_ROOM - IPV4_BYTES;

	store_be16(header + 2, IPV4_BYTES + partial->reach);
	*cursor = cursor_over(header, IPV4_BYTES + partial->reach);
	return packet_read_ipv4(cursor, ip);
}

enum drop reassembly_add(struct reassembly *reassembly, const uint8_t *header,
                         struct cursor *cursor, struct ip_header *ip, uint64_t now_ns)
{
	if (cursor->left < ip->payload_bytes)
		return ip->later_fragment ? DROP_IP_TRUNCATED : DROP_NONE;

	struct fragment fragment = describe(header, cursor, ip);

	if (!is_possible(&fragment)) {
		reassembly->losses[LOSS_FRAGMENT_INVALID]++;
		return DROP_IP_FRAGMENT;
	}
	reassembly_expire(reassembly, now_ns);

	struct partial *partial = find_partial(reassembly, &fragment, now_ns);

	if (!keep(partial, &fragment))
		reassembly->losses[LOSS_FRAGMENT_REPEATED]++;
	if (!partial->has_last || partial->held_bytes < partial->reach)
		return DROP_IP_FRAGMENT;
	cache_remove(reassembly->partials, partial);
	return read_whole(partial, cursor, ip);
}
