/* What a DPDK port reads besides mirror headers: probes, replies, shadow probes and ARP. */
#include "common/wire/arp.h"
#include "common/wire/probe.h"
#include "common/wire/shadow.h"
#include "tests/fuzz/fuzz.h"

#define PROBER 0xc613fa02
#define GATEWAY 0xc613fa01
#define NIC 0xc6130002

static const struct probe_identity identity = {PROBER, 9};

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct arp arp = {.address = PROBER, .gateway = GATEWAY};
	uint8_t answer[ARP_FRAME_BYTES];
	struct cursor cursor = cursor_over(bytes, length);
	struct ethernet ethernet;
	struct probe_view probe;
	struct shadow_view shadow;

	if (arp_is_frame(bytes, length) && arp_receive(&arp, bytes, length, answer))
		assert(arp_is_frame(answer, sizeof(answer)));
	if (packet_read_ethernet(&cursor, &ethernet))
		return;
	shadow_read(&(struct cursor){.at = cursor.at, .left = cursor.left}, &shadow);
	if (probe_read(&cursor, &identity, &probe))
		return;
	assert(probe.leg <= LEG_REPLY);
	fuzz_touch(cursor.at, cursor.left);
	probe_write_reset(answer, bytes, &identity, &probe);
}

void fuzz_write_seeds(void)
{
	static const uint8_t ethernet[ETHERNET_BYTES] = {[2 * MAC_BYTES] = ETHER_IPV4 >> 8};
	struct probe_template template = {PROBER, NIC, PROBER, {1, 2}, 50000, identity.port, 0};
	uint8_t frame[PROBE_FRAME_MAX];

	for (; template.n_tunnels <= PROBE_TUNNELS_MAX; template.n_tunnels++)
		fuzz_seed(frame,
		          probe_write(frame, ethernet, &template,
		                      (struct probe_variant){.pattern = template.n_tunnels}, 77));
	shadow_write(
		frame, ethernet,
		&(struct shadow_packet){PROBER, 1, NIC, NIC + 1, 50000, ROCE_PORT, 77, .ttl = 9});
	fuzz_seed(frame, SHADOW_FRAME_BYTES);
	arp_poll(&(struct arp){.mac = {{2}}, .address = GATEWAY, .gateway = PROBER}, 1, frame);
	fuzz_seed(frame, ARP_FRAME_BYTES);
}
