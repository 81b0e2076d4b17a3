/*
 * What a DPDK port reads besides mirror headers: probes, replies, shadow probes, ARP and neighbour
 * discovery.
 */
#include "common/wire/neighbour.h"
#include "common/wire/probe.h"
#include "common/wire/shadow.h"
#include "tests/fuzz/fuzz.h"

#define CLOSED_PORT 9

struct cast {
	uint32_t prober, gateway, nic, leaf;
};

static struct cast cast_of(bool ipv6)
{
	struct cast cast = {0xc613fa02, 0xc613fa01, 0xc6130002, 0xc6120001};

	if (ipv6) {
		address_parse("2001:db8:250::2", &cast.prober);
		address_parse("fe80::1", &cast.gateway);
		address_parse("2001:db8:1::2", &cast.nic);
		address_parse("2001:db8:ff::1", &cast.leaf);
	}
	return cast;
}

static void read_as(struct cast cast, const uint8_t *bytes, size_t length)
{
	struct neighbour neighbour = {.address = cast.prober, .gateway = cast.gateway};
	struct probe_identity identity = {cast.prober, CLOSED_PORT};
	uint8_t answer[NEIGHBOUR_FRAME_MAX];
	struct cursor cursor = cursor_over(bytes, length);
	struct ethernet ethernet;
	struct probe_view probe;
	struct shadow_view shadow;
	size_t answered = neighbour_receive(&neighbour, bytes, length, answer);

	assert(!answered ||
	       (neighbour_is_frame(bytes, length) && neighbour_is_frame(answer, answered)));
	assert(!(neighbour.gateway_mac.bytes[0] & 1));
	if (packet_read_ethernet(&cursor, &ethernet))
		return;
	shadow_read(&(struct cursor){.at = cursor.at, .left = cursor.left}, ethernet.type, &shadow);
	if (probe_read(&cursor, &identity, &probe))
		return;
	assert(probe.leg <= LEG_REPLY);
	fuzz_touch(cursor.at, cursor.left);
	probe_write_reset(answer, bytes, &identity, &probe);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	read_as(cast_of(false), bytes, length);
	read_as(cast_of(true), bytes, length);
}

static void seed_probes(struct cast cast)
{
	struct probe_template template = {.source = cast.prober,
	                                  .destination = cast.nic,
	                                  .tunnel_source = cast.prober,
	                                  .tunnel_ends = {cast.leaf, cast.leaf},
	                                  .source_port = 50000,
	                                  .destination_port = CLOSED_PORT};
	struct shadow_packet shadow = {cast.prober, cast.leaf, cast.nic, cast.nic,
	                               50000,       ROCE_PORT, 77,       .ttl = 9};
	uint8_t ethernet[ETHERNET_BYTES] = {0}, frame[PROBE_FRAME_MAX];

	store_be16(ethernet + 2 * MAC_BYTES, packet_ether_type(cast.prober));
	for (; template.n_tunnels <= PROBE_TUNNELS_MAX; template.n_tunnels++)
		fuzz_seed(frame,
		          probe_write(frame, ethernet, &template,
		                      (struct probe_variant){.pattern = template.n_tunnels}, 77));
	fuzz_seed(frame, shadow_write(frame, ethernet, &shadow));
}

/* The gateway's question, and its answer to ours. */
static void seed_neighbours(struct cast cast)
{
	struct neighbour own = {.mac = {{2}}, .address = cast.prober, .gateway = cast.gateway};
	struct neighbour gateway = {.mac = {{4}}, .address = cast.gateway, .gateway = cast.prober};
	uint8_t frame[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];

	fuzz_seed(frame, neighbour_poll(&gateway, 1, frame));
	fuzz_seed(answer,
	          neighbour_receive(&gateway, frame, neighbour_poll(&own, 1, frame), answer));
}

void fuzz_write_seeds(void)
{
	for (unsigned ipv6 = 0; ipv6 < 2; ipv6++) {
		seed_probes(cast_of(ipv6));
		seed_neighbours(cast_of(ipv6));
	}
}
