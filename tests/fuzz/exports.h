/* What the sFlow and the IPFIX target share. They differ in their seeds. */
#pragma once

#include "common/telemetry/telemetry.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/literals.h"

enum export_choice {
	OTHER_SENDER = 1,
	OTHER_PORT = 2,
	CUT_SHORT = 4
};

static void touch_traffic(void *n_records, const struct telemetry_traffic *traffic)
{
	fuzz_touch(traffic->header.at, traffic->header.left);
	fuzz_touch(traffic->drop_cause.bytes, traffic->drop_cause.length);
	fuzz_touch(traffic->drop_place.bytes, traffic->drop_place.length);
	++*(size_t *)n_records;
}

static void touch_counters(void *n_records, const struct telemetry_counters *counters)
{
	fuzz_touch(counters->port_name.bytes, counters->port_name.length);
	assert(counters->optics.n_lanes <= OPTICS_LANES_MAX);
	++*(size_t *)n_records;
}

static void take_datagram(void *telemetry, const struct fuzz_packet *packet)
{
	struct telemetry_arrival arrival = {
		.sender = {4, {192, 0, 2, packet->choices & OTHER_SENDER}},
		.sender_port = packet->choices & OTHER_PORT,
		.now_ns = packet->now_ns};

	telemetry_read(telemetry, &arrival, packet->bytes,
	               packet->bytes.left + (packet->choices & CUT_SHORT ? 100 : 0));
}

/* The tables are tiny, so that every bound is reached. */
static void read_exports(const uint8_t *bytes, size_t length)
{
	struct telemetry_limits limits = {4, 4, 4, 512, 30 * NS_PER_S, 10 * NS_PER_S, 2};
	struct telemetry_losses losses = {0};
	size_t n_records = 0;
	struct telemetry *telemetry = telemetry_new(
		&limits, &(struct telemetry_sink){touch_traffic, touch_counters, &n_records},
		&losses);

	assert(telemetry);
	fuzz_each_packet(bytes, length, take_datagram, telemetry);
	telemetry_expire(telemetry, UINT64_MAX);
	telemetry_free(telemetry);
	assert(n_records <= length);
}

static void seed_datagram(const char *text)
{
	uint8_t bytes[DATAGRAM_MAX];

	fuzz_seed_packet(bytes, datagram_read(text, bytes), 0);
}
