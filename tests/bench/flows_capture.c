/* Writes a capture of made-up traffic to standard output, for scripts/benches/flows. */
#include <pcap/pcap.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "tests/unit/traffic.h"

#define PAYLOAD_BYTES 64
#define START_S 1767225600

enum kind {
	KIND_DATA,
	KIND_ANSWERED,  /* every other flow is the ACKs of the one before it */
	KIND_TUNNELLED, /* the same in VXLAN */
	KINDS
};

static void push_vxlan(struct frame *frame, struct ip_fields outer)
{
	frame_push_ethernet(frame);
	frame_push32(frame, 42 << 8);
	frame_push32(frame, 8 << 24);
	frame_push_udp(frame, 1, VXLAN_PORT);
	frame_push_ip(frame, IPPROTO_UDP, outer);
}

/* Each flow has its own addresses and ports, so that any tool finds the same flows. */
static struct frame make_frame(enum kind kind, uint32_t flow, uint32_t psn, uint32_t hop,
                               bool mirrored)
{
	bool answer = kind != KIND_DATA && flow % 2;
	uint32_t hosts[] = {HOST_A + (flow - answer) / 256, (11 << 24) + (flow - answer) % 256};
	struct ip_fields ip = {hosts[answer], hosts[!answer], psn, .ttl = 64 - hop};
	struct frame frame = frame_roce((struct roce_fields){answer ? 0x11 : 0x04, 1 + flow, psn,
	                                                     answer ? 0 : PAYLOAD_BYTES, 0});

	frame_push_ip(&frame, IPPROTO_UDP, ip);
	if (kind == KIND_TUNNELLED)
		push_vxlan(&frame, ip);
	if (mirrored)
		frame_mirror(&frame, (struct copy_fields){.exporter = 1 + 16 * hop + flow % 16});
	frame_push_ethernet(&frame);
	return frame;
}

static void write_frame(pcap_dumper_t *out, struct frame frame, uint64_t at_us)
{
	uint8_t bytes[2 * FRAME_ROOM] = {0};
	struct pcap_pkthdr header = {.ts = {START_S + at_us / 1000000, at_us % 1000000},
	                             .caplen = frame.wire_bytes,
	                             .len = frame.wire_bytes};

	pcap_dump((u_char *)out, &header, memcpy(bytes, frame_bytes(&frame), frame.length));
}

int main(int argc, char **argv)
{
	uint64_t packets, flows, switches, kind;

	if (argc != 5 || text_to_uint(argv[1], 1, UINT32_MAX, &packets) ||
	    text_to_uint(argv[2], 1, packets, &flows) || text_to_uint(argv[3], 0, 8, &switches) ||
	    text_to_uint(argv[4], 0, KINDS - 1, &kind)) {
		fprintf(stderr, "usage: flows_capture PACKETS FLOWS SWITCHES KIND\n"
		                "No switches: direct traffic. KIND: 0 data, 1 with ACKs, 2 also in "
		                "VXLAN.\n");
		return 2;
	}

	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	pcap_dumper_t *out = pcap ? pcap_dump_fopen(pcap, stdout) : NULL;
	uint32_t *psns = calloc(flows, sizeof(*psns));
	struct random random = {1};

	for (uint64_t i = 0; out && psns && i < packets; i++) {
		uint32_t flow = i < flows ? i : random_below(&random, flows), psn = psns[flow]++;

		for (uint32_t hop = 0; hop < MAX_OF(switches, 1); hop++)
			write_frame(out, make_frame(kind, flow, psn, hop, switches), i);
	}

	bool written = out && psns && pcap_dump_flush(out) == 0;

	free(psns);
	return written ? 0 : 1;
}
