#include "collector/counters/framer.h"
#include "tests/fuzz/tracked.h"

#define E0 "'source': 'LEAF0.dc:6030', 'interface_name': 'Eth0'"

struct run {
	struct tracker *tracker;
	struct framer *framer;
	uint64_t now_ns;
};

static void take_message(void *context, const char *text, size_t length, uint64_t line)
{
	struct run *run = context;
	struct error error;

	assert(line && length >= 2);
	if (tracker_take_gnmi(run->tracker, text, length, run->now_ns, &error))
		assert(error.text[0]);
}

static void take_problem(void *context, const char *cause, uint64_t line)
{
	assert(context && cause[0] && line);
}

static void take_piece(void *context, const struct fuzz_packet *packet)
{
	struct run *run = context;

	run->now_ns = packet->now_ns;
	tracker_tick(run->tracker, run->now_ns);
	framer_feed(run->framer, (const char *)packet->bytes.at, packet->bytes.left);
	if (packet->choices & 1)
		framer_end(run->framer);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	static struct run run; /* a framer is slow to allocate under the sanitizer */

	if (!run.framer)
		run.framer = framer_new(&(struct framer_sink){take_message, take_problem, &run});
	run.tracker = checked_tracker();
	fuzz_each_packet(bytes, length, take_piece, &run);
	framer_end(run.framer);
	tracker_tick(run.tracker, UINT64_MAX);
	tracker_free(run.tracker);
}

void fuzz_write_seeds(void)
{
	static const char *const messages[] = {
		"[" EVENT(
			"1", E0,
			"'" OC "in-octets': 18446744073709551610, '" OC
			"last-clear': 'x', '/interfaces/interface/state/oper-status': 'UP'") "]\n",
		EVENT("'1700000000'", "'source': '[::1]:1', 'target': 'leaf0'",
	              "'/interfaces/interface.0/name': 'Ethernet0', "
	              "'/interfaces/interface.0/ethernet/state/port-speed': 'SPEED_400GB'"),
		EVENT("2.0", E0,
	              "'/COUNTERS_QUEUE_NAME_MAP/Ethernet1/1:3': 'oid:0x1', "
	              "'/COUNTERS/oid:0x1/SAI_QUEUE_STAT_DROPPED_PACKETS': '5', "
	              "'/PORT/Ethernet0/alias': 'etp1'"),
		"{\n 'source': '198.18.255.1', 'prefix': "
		"'oc:components/component[name=Ethernet0]', 'updates': [{'Path': "
		"'transceiver/physical-channels', 'values': {'a': {'channel': [{'index': 1, "
		"'state': {'input-power': {'instant': '-3.5'}}}]}}}]\n}\n"};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		char *text = double_quoted(messages[i]);

		fuzz_seed_packet(text, strlen(text), 0);
		fuzz_seed_packet(text, strlen(text), UINT8_MAX / 2);
		fuzz_seed_end();
		free(text);
	}
}
