/* A mirror copy in any format, from its outer Ethernet header to the ports inside it. */
#include "common/telemetry/observed.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/traffic.h"

static void take_copy(void *context, const struct fuzz_packet *packet)
{
	static const enum mirror_format formats[] = {MIRROR_AUTO,    MIRROR_NONE,    MIRROR_ERSPAN1,
	                                             MIRROR_ERSPAN2, MIRROR_ERSPAN3, MIRROR_GRE,
	                                             MIRROR_NVIDIA,  MIRROR_AUTO};
	struct mirror_profile profile = {.format = formats[packet->choices & 7],
	                                 .has_skip = packet->choices & 8,
	                                 .skip = packet->choices >> 4};
	struct cursor cursor = packet->bytes;
	struct ip_header ip;
	struct mirror mirror;
	struct observed observed;
	struct ethernet ethernet;
	uint32_t clock_ns;

	(void)context;
	if (packet_read_frame(&cursor, &ip) || mirror_read(&cursor, &profile, &mirror))
		return;
	mirror_clock_ns(&mirror, &clock_ns);
	observed_read(&observed, cursor,
	              mirror.payload == MIRROR_PAYLOAD_IP ? LAYER_IP : LAYER_ETHERNET);
	if (mirror_read_link_layer(&cursor, &mirror, &ethernet) ||
	    packet_read_ip(&cursor, ethernet.type, &ip))
		return;
	fuzz_touch(cursor.at, cursor.left);
	assert(cursor.left <= ip.payload_bytes);
	/* `decode` and the collector take different ways to the same header. */
	assert(!observed.undecoded && observed.protocol == ip.protocol);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	fuzz_each_packet(bytes, length, take_copy, NULL);
}

void fuzz_write_seeds(void)
{
	for (uint32_t kind = 0; kind < 8; kind++) {
		struct frame frame = frame_roce((struct roce_fields){.opcode = 4, .qp = 7});

		frame_push_ip(&frame, IPPROTO_UDP,
		              (struct ip_fields){HOST_A, HOST_B, .v6 = kind & 4});
		if (kind & 1)
			frame_push_tag(&frame, ETHER_VLAN, 5);
		frame_mirror(&frame, (struct copy_fields){1, kind & 1, kind & 2, 101});
		frame_push_ethernet(&frame);
		fuzz_seed_packet(frame_bytes(&frame), frame.length, 0);
		fuzz_seed_end();
	}
}
