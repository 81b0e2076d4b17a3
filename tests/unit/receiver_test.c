/* A receiver on an inlet that the test plays, in place of DPDK's. */
#include "collector/daemon/receiver.h"

#include <stdatomic.h>

#include "common/port/engine.h"
#include "common/service/clock.h"
#include "tests/unit/rig.h"

struct inlet {
	const struct rig *rig;
	uint64_t hold_up_ns; /* before the first burst */
	unsigned n_bursts;
	atomic_uint given;
};

struct bed {
	struct rig *rig;
	struct collector *collector;
	struct crew *crew;
	struct receiver *receiver;
	struct inlet inlet;
	struct mailbox records;
};

/* A copy, one that is cut short, and a probe that no switch has mirrored. */
bool inlet_receive(struct inlet *inlet, struct port_burst *burst)
{
	const struct rig_frame *copy = &inlet->rig->copies[inlet->given % inlet->rig->n_copies];
	const struct rig_frame *probe = &inlet->rig->probes[0];

	if (inlet->given == inlet->n_bursts)
		return false;
	if (inlet->given++ == 0)
		clock_sleep_ns(inlet->hold_up_ns);
	*burst = (struct port_burst){{copy->bytes, copy->bytes, probe->bytes},
	                             {copy->length, 4, probe->length},
	                             3,
	                             burst->total + 3};
	return true;
}

void port_adopt_thread(void)
{
}

void engine_rest(uint64_t *sleep_ns, unsigned frames)
{
	(void)frames;
	clock_sleep_ns(*sleep_ns = 100 * NS_PER_US);
}

static void start(struct bed *bed, unsigned n_bursts, uint64_t hold_up_ns)
{
	struct rig *rig = bed->rig = rig_new(rig_scenario("{}"));
	struct batch_sink sink = mailbox_sink(&bed->records);
	struct crew_settings settings = {
		.topology = rig->topology, .plane = rig->plane, .n_workers = 2};

	rig_run(rig, 100);
	ck_assert_uint_gt(rig->n_copies, 0);
	bed->inlet = (struct inlet){rig, hold_up_ns, n_bursts, 0};
	bed->collector = collector_new(rig->topology, rig->plane,
	                               (struct collector_sinks){sink, sink}, 1, rig->now_ns);
	bed->crew = crew_new(bed->collector, &settings);
	bed->receiver = receiver_new(&settings, 3, &bed->inlet);
	ck_assert(bed->crew && bed->receiver);
}

static struct collector_report finish(struct bed *bed)
{
	struct collector_report report;

	receiver_free(bed->receiver);
	crew_turn(bed->crew, &(struct collector_turn){.now_ns = bed->rig->now_ns}, NULL);
	crew_free(bed->crew);
	rig_take_latest(&bed->records, RECORD_COLLECTOR_REPORT, &report, sizeof(report));
	collector_free(bed->collector);
	mailbox_fini(&bed->records);
	rig_free(bed->rig);
	return report;
}

/* The larger count fills its ring several times. */
START_TEST(a_hand_over_waits_for_a_queue_that_is_held_up)
{
	unsigned n_bursts = _i ? 1000 : 10;
	struct bed bed = {0};

	start(&bed, n_bursts, NS_PER_S / 10);
	while (!bed.inlet.given)
		clock_sleep_ns(NS_PER_MS);
	clock_sleep_ns(5 * NS_PER_MS);
	ck_assert_uint_eq(receiver_hand_over(bed.receiver, bed.crew, clock_now_ns()), 3 * n_bursts);

	struct collector_report report = finish(&bed);

	ck_assert_uint_eq(report.port.received, 3 * n_bursts);
	ck_assert_uint_eq(report.copies, n_bursts);
	ck_assert_uint_eq(report.port.drops[DROP_ETHERNET_TRUNCATED], n_bursts);
	ck_assert_uint_eq(report.port.drops[DROP_NOT_GRE], n_bursts);
}
END_TEST

START_TEST(it_waits_when_its_ring_is_full_and_can_still_be_stopped)
{
	struct bed bed = {0};

	start(&bed, 1000, 0);
	while (bed.inlet.given <= RECEIVER_BURSTS_MAX)
		clock_sleep_ns(NS_PER_MS);
	clock_sleep_ns(20 * NS_PER_MS);
	ck_assert_uint_eq(bed.inlet.given, RECEIVER_BURSTS_MAX + 1);
	ck_assert_uint_eq(finish(&bed).copies, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_hand_over_waits_for_a_queue_that_is_held_up, 0, 2);
	tcase_add_test(tests, it_waits_when_its_ring_is_full_and_can_still_be_stopped);
}
