/* A late answer is the fabric's doing only if the prober was looking out for it. */
#include "collector/timing.h"
#include "prober/prober.h"
#include "tests/unit/fabric.h"

#define SLEEP_NS (500 * NS_PER_US)
#define TUNNEL_BYTES 20
#define PROTOCOL_OFFSET 9
#define IP_IN_IP 4

static struct prober *prober;
static struct outcome answered;
static uint64_t now_ns;

static int keep_answered(void *context, const struct batch *batch, size_t bytes)
{
	const struct outcome *outcomes = (const void *)batch->records;

	(void)context;
	(void)bytes;
	for (uint32_t i = 0; batch->header.type == RECORD_OUTCOME && i < batch->header.count; i++)
		if (outcomes[i].result == RESULT_ANSWERED)
			answered = outcomes[i];
	return 0;
}

static void run_rounds(unsigned count)
{
	for (; count > 0; count--) {
		now_ns += SLEEP_NS;
		prober_look(prober, now_ns);
		prober_tick(prober, now_ns);
	}
}

static uint16_t strip_tunnels(uint8_t *frame, uint16_t length)
{
	uint8_t *packet = frame + ETHERNET_BYTES;

	for (; packet[PROTOCOL_OFFSET] == IP_IN_IP; length -= TUNNEL_BYTES)
		memmove(packet, packet + TUNNEL_BYTES, length - ETHERNET_BYTES - TUNNEL_BYTES);
	return length;
}

/* Returns each probe without its tunnels until one is a bounce, which that answers. */
static struct outcome bounce(unsigned rounds, uint64_t last_gap_ns)
{
	uint8_t frame[ETHERNET_BYTES + PROBE_MTU_MAX], reset[PROBE_RESET_MAX];
	uint16_t length;

	answered = (struct outcome){0};
	for (unsigned tries = 0; tries < 1000 && !answered.sent_ns; tries++) {
		ck_assert(prober_send(prober, now_ns, (uint8_t *[]){frame}, &length, 1));
		run_rounds(rounds);
		now_ns += last_gap_ns;
		prober_look(prober, now_ns);
		prober_receive(prober, frame, strip_tunnels(frame, length), now_ns, reset);
		run_rounds(400);
	}
	ck_assert(answered.sent_ns);
	return answered;
}

static const struct {
	unsigned rounds;
	uint32_t last_gap_ns;
	bool late, own;
} flights[] = {
	{0, SLEEP_NS, false, false},     {4, SLEEP_NS, true, false},
	{0, 5 * SLEEP_NS, true, true},   {4, 40 * SLEEP_NS, true, true},
	{40, 4 * SLEEP_NS, true, false},
};

START_TEST(tells_a_slow_fabric_from_a_held_up_prober)
{
	struct topology *topology = fabric_new(CLOS_DEFAULT);
	struct batch_sink sink = {.send = keep_answered};
	struct timing timing;
	struct plane plane;

	plane_init(&plane, topology, 0, topology->n_nics - 2, topology->n_nics - 1);
	plane.n_dscps = 1;
	prober = prober_new(topology, &plane, (struct prober_sinks){sink, sink}, 1, now_ns);
	ck_assert(prober && !timing_init(&timing, topology, &plane));
	prober_set_port(prober, PORT_READY, &(struct mac){0}, &(struct mac){0});
	run_rounds(400);

	struct outcome usual = bounce(0, SLEEP_NS);
	struct outcome judged = bounce(flights[_i].rounds, flights[_i].last_gap_ns);

	timing_judge(&timing, &usual, &(struct joined){0});

	uint32_t delay_ns = timing_judge(&timing, &judged, &(struct joined){0});

	ck_assert_int_eq(delay_ns != 0, flights[_i].late);
	ck_assert_int_eq(delay_ns && timing_may_be_own(&timing, &judged, delay_ns),
	                 flights[_i].own);
	timing_fini(&timing);
	prober_free(prober);
	topology_free(topology);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, tells_a_slow_fabric_from_a_held_up_prober, 0,
	                    ARRAY_SIZE(flights));
}
