/* sFlow, through its decoder into the tracker. */
#include "common/telemetry/telemetry.h"
#include "tests/fuzz/tracked.h"
#include "tests/unit/sflow_literals.h"

struct run {
	struct tracker *tracker;
	struct telemetry *telemetry;
};

static void take_datagram(void *context, const struct fuzz_packet *packet)
{
	struct run *run = context;

	tracker_tick(run->tracker, packet->now_ns);
	telemetry_read(run->telemetry, &(struct telemetry_arrival){.now_ns = packet->now_ns},
	               packet->bytes, packet->bytes.left);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct telemetry_losses losses = {0};
	struct run run = {.tracker = checked_tracker()};
	struct telemetry_sink sink = {tracker_take_traffic, tracker_take_counters, run.tracker};

	run.telemetry = telemetry_new(&(struct telemetry_limits){.templates = 4, .options = 4},
	                              &sink, &losses);
	fuzz_each_packet(bytes, length, take_datagram, &run);
	tracker_tick(run.tracker, UINT64_MAX);
	telemetry_free(run.telemetry);
	tracker_free(run.tracker);
}

void fuzz_write_seeds(void)
{
	uint8_t bytes[DATAGRAM_MAX];
	size_t length = datagram_read(EVERYTHING, bytes);

	fuzz_seed_packet(bytes, length, 0);
	length = datagram_read(
		"00000005 00000001 c612ff01 00000007 00000065 000007d0 00000001 " COUNTERS_WITH(
			"00000003", INTERFACE ETHERNET PFC),
		bytes);
	fuzz_seed_packet(bytes, length, 0);
	fuzz_seed_end();
}
