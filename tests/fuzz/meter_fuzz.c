/* Tunnels, RoCE, Ultra Ethernet, CSIG and samples, through a meter so small that it overflows. */
#include "collector/flows/ingest.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/sflow_literals.h"
#include "tests/unit/traffic.h"

#define CSIG_COMPACT 0x88b5
#define CSIG_WIDE 0x88b6
#define SWEEP 1

struct run {
	struct meter *meter;
	struct ingest *ingest;
	uint64_t counted_packets, estimates;
};

static void check_record(void *context, const struct flow_record *record)
{
	struct run *run = context;

	assert(record->n_hops <= FLOW_HOPS_MAX && record->first_ns <= record->last_ns);
	assert(record->feed < FEED_COUNT);
	run->estimates += record->samples;
	if (!record->estimated)
		run->counted_packets += record->counts[COUNT_PACKETS];
}

static void take_frame(void *context, const struct fuzz_packet *packet)
{
	struct run *run = context;
	struct cursor cursor = packet->bytes;
	struct ethernet ethernet;

	if (packet_read_ethernet(&cursor, &ethernet) == DROP_NONE)
		ingest_packet(run->ingest, cursor, ethernet.type, packet->now_ns);
	if (packet->choices & SWEEP)
		meter_sweep(run->meter, packet->now_ns, 2);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct run run = {0};
	struct meter_config config = {.dialect = {1 << 9, UET_PORT, CSIG_COMPACT, CSIG_WIDE, 253},
	                              .flows = 4,
	                              .exporters = 16,
	                              .interval_ns = NS_PER_S,
	                              .idle_ns = 5 * NS_PER_S,
	                              .emit = check_record,
	                              .context = &run};
	struct ingest_limits limits = {{4, 4, 4, 512, 30 * NS_PER_S, 10 * NS_PER_S, 2}, 1, 2};

	run.meter = meter_new(&config);
	run.ingest = ingest_new_within(run.meter, NULL, &limits);
	assert(run.meter && run.ingest);
	fuzz_each_packet(bytes, length, take_frame, &run);
	ingest_expire(run.ingest, UINT64_MAX);
	meter_flush(run.meter, UINT64_MAX);

	struct meter_counters counters = meter_counters(run.meter);

	/* Whatever was evicted or swept, each observation is in a record or was another copy. */
	assert(run.counted_packets + run.estimates + counters.copies_merged ==
	       counters.observations);
	ingest_free(run.ingest);
	meter_free(run.meter);
}

static struct frame over_ip(struct frame frame, bool back, bool v6)
{
	frame_push_ip(&frame, IPPROTO_UDP,
	              (struct ip_fields){back ? HOST_B : HOST_A, back ? HOST_A : HOST_B, .ttl = 64,
	                                 .v6 = v6});
	return frame;
}

static void seed_frame(struct frame frame, uint32_t exporter)
{
	if (exporter)
		frame_mirror(&frame, (struct copy_fields){exporter, 1, exporter / 2, 101});
	frame_push_ethernet(&frame);
	fuzz_seed_packet(frame_bytes(&frame), frame.length, 0);
}

static void seed_conversations(uint32_t exporter)
{
	static const struct roce_fields roce[] = {
		{0x06, 7, 1, 1024, 2048}, {0x08, 7, 2, 1024, 0}, {0x11, 8, 2, 0, 0x60000000},
		{0x08, 7, 2, 1024, 0},    {0x11, 8, 2, 0, 1},    {0x81, 8, 0, 16, 0},
		{0x0c, 7, 3, 0, 100},     {0x10, 8, 3, 100, 2}};
	static const struct uet_fields uet[] = {{2, 0, 5, 1, 0, 9, 1024, 1, 3, 2048},
	                                        {2, 0x10, 5, 2, 0, 10, 1024, 2, 3, 2048},
	                                        {.type = 7, .context = 6, .psn = 10},
	                                        {.type = 10, .context = 6, .code = 1}};

	for (size_t i = 0; i < ARRAY_SIZE(roce); i++)
		for (uint32_t from = MIN_OF(exporter, 1); from <= exporter; from++)
			seed_frame(over_ip(frame_roce(roce[i]), roce[i].qp == 8, false), from);
	fuzz_seed_end();
	for (size_t i = 0; i < ARRAY_SIZE(uet); i++)
		seed_frame(over_ip(frame_uet(uet[i]), uet[i].type != 2, true), exporter);
	fuzz_seed_end();
}

static void seed_tunnel(uint16_t port, uint32_t first_word, uint16_t tag)
{
	struct frame frame = over_ip(frame_roce((struct roce_fields){.opcode = 4}), false, false);

	frame_push_ip(&frame, IPPROTO_IPIP, (struct ip_fields){.source = 1, .destination = 2});
	frame_push_ethernet(&frame);
	frame_push32(&frame, 42 << 8);
	frame_push32(&frame, first_word);
	frame_push_udp(&frame, 1, port);
	frame = over_ip(frame, false, false);
	frame_push_tag(&frame, tag, 0x628a);
	seed_frame(frame, 1);
	fuzz_seed_end();
}

static void seed_export(const char *text)
{
	uint8_t bytes[DATAGRAM_MAX];
	size_t length = datagram_read(text, bytes);
	struct frame frame = {0};

	memcpy(frame_push(&frame, length), bytes, length);
	frame_push_udp(&frame, 1, 6343);
	seed_frame(over_ip(frame, false, false), 0);
	fuzz_seed_end();
}

void fuzz_write_seeds(void)
{
	seed_conversations(0);
	seed_conversations(2);
	seed_tunnel(VXLAN_PORT, 8 << 24, CSIG_COMPACT);
	seed_tunnel(GENEVE_PORT, GRE_BRIDGED, ETHER_VLAN);
	seed_export(TWO FLOW FLOW);
	seed_export("000a [6553f100 00000064 00000003 0002 [0101 0004 00080004 000c0004 00550002"
	            "00560001] 0101 [" ADDRESSES4 "1000 10" ADDRESSES4 "2000 20]]");
}
