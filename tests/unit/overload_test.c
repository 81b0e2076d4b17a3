/* The three cores in the simulator, with a collector that can do half of what it is offered. */
#include "collector/shedding.h"
#include "tests/unit/rig.h"

/* What decoding and shedding a copy costs, as a share of joining and tallying it. */
#define SHED_COST 0.3
#define RING_STEPS 3 /* the port's ring holds the frames of so many steps */

struct port_model {
	struct world *world;
	struct fabric_sink world_sink;
	double capacity; /* copies a step; 0 for no limit */
	double backlog;  /* in copies' worth of work */
	uint64_t offered, missed, all_missed;
	unsigned n_accusations;
	struct fault accusation;
};

static const struct collector_report *report_of(const struct port_model *port)
{
	return &port->world->locator->planes[0].sight.collector;
}

static void deliver(void *context, const struct plane *plane, uint32_t nic, const uint8_t *frame,
                    size_t length, uint64_t at_ns)
{
	struct port_model *port = context;

	port->offered += nic == plane->collector_nic;
	if (nic == plane->collector_nic && port->capacity > 0) {
		if (port->backlog > RING_STEPS * port->capacity) {
			port->missed++;
			return;
		}
		port->backlog += SHED_COST + (1 - SHED_COST) / (1U << report_of(port)->shedding);
	}
	port->world_sink.deliver(port->world_sink.context, plane, nic, frame, length, at_ns);
}

static void note_fault(void *context, const struct fault *fault)
{
	struct port_model *port = context;

	if (fault->diagnosis.kind == KIND_TELEMETRY)
		return;
	port->n_accusations += fault->id != port->accusation.id;
	port->accusation = *fault;
}

static void run_for(struct port_model *port, unsigned seconds)
{
	struct world *world = port->world;

	for (uint64_t end_ns = world->now_ns + seconds * NS_PER_S; world->now_ns < end_ns;) {
		world_step(world);
		port->backlog = MAX_OF(port->backlog - port->capacity, 0);
		if (port->missed)
			collector_turn(world->planes[0].collector,
			               &(struct collector_turn){world->now_ns, world->now_ns,
			                                        port->missed, PORT_READY});
		port->all_missed += port->missed;
		port->missed = 0;
	}
}

/* Runs for three seconds without a limit, and then sets one. */
static void start(struct port_model *port, struct scenario *scenario, double overload)
{
	scenario->planes[0].rate = 8000;
	scenario->planes[0].max_rate = 16000;
	*port = (struct port_model){0};
	port->world =
		world_new(scenario, (struct world_observer){.fault = note_fault, .context = port});
	ck_assert_ptr_nonnull(port->world);
	port->world_sink = port->world->fabric->sink;
	port->world->fabric->sink = (struct fabric_sink){deliver, port};
	run_for(port, 3);
	ck_assert_uint_eq(report_of(port)->shedding, 0);
	port->capacity = (double)port->offered * WORLD_STEP_NS / (3 * NS_PER_S) / overload;
}

/* At ten times its capacity, it cannot even decode every frame. */
START_TEST(it_sheds_accuses_nothing_and_recovers)
{
	struct scenario *scenario = rig_scenario("{}");
	struct port_model port;

	start(&port, scenario, _i ? 10 : 2);

	const struct collector_report *report = report_of(&port), before = *report;

	run_for(&port, 10);

	uint64_t judged = report->results[RESULT_ANSWERED] - before.results[RESULT_ANSWERED];

	ck_assert(report->shedding && report->probes_shed && report->copies_shed);
	if (_i == 0)
		ck_assert_uint_gt(judged, scenario->planes[0].rate); /* a tenth of the probes */
	/* No probe was judged without its copies. */
	for (uint32_t node = 0; node < scenario->topology->n_switches; node++)
		ck_assert_double_eq(port.world->locator->health.streams[node].steady.missed, 0);
	port.capacity = 0;
	run_for(&port, 7);
	ck_assert_uint_eq(report->shedding, 0);
	ck_assert_uint_eq(report->frames_missed, port.all_missed);
	ck_assert_uint_eq(report->copies + report->copies_shed + rig_total_drops(&report->port),
	                  report->port.received);
	ck_assert_uint_eq(report->results[RESULT_LOST], 0);
	ck_assert_uint_eq(port.n_accusations, 0);

	world_free(port.world);
	scenario_free(scenario);
}
END_TEST

START_TEST(it_still_finds_a_fault)
{
	struct scenario *scenario =
		rig_scenario("{'faults': [{'at': 'leaf1:swp1', 'start_s': 5}]}");
	struct port_model port;

	start(&port, scenario, 2);
	run_for(&port, 7);
	ck_assert_uint_gt(report_of(&port)->shedding, 0);
	ck_assert_uint_eq(port.n_accusations, 1);
	ck_assert_uint_eq(port.accusation.suspects.count, 1);
	ck_assert_uint_eq(port.accusation.suspects.list[0].id,
	                  topology_find_port(scenario->topology, "leaf1:swp1"));
	world_free(port.world);
	scenario_free(scenario);
}
END_TEST

START_TEST(a_probe_is_spared_only_if_no_level_since_its_sending_shed_it)
{
	struct shedding shedding = {.timeout_ns = 150 * NS_PER_MS};
	struct random random = {_i};
	uint64_t shed_ns[SHEDDING_LEVEL_MAX + 1] = {0}; /* by rank: when it was last shed */
	unsigned levels = 0, spared = 0, steps = 60000;

	shedding_note_overflow(&shedding, SCENARIO_START_NS);
	ck_assert_uint_eq(shedding_level(&shedding, SCENARIO_START_NS), 0);
	for (uint64_t step = 0, now_ns = SCENARIO_START_NS; step < steps;
	     step++, now_ns += NS_PER_MS) {
		uint32_t id = random_next(&random);
		uint64_t sent_ns = now_ns - shedding.timeout_ns;

		if (step % 10000 < 3000 && random_below(&random, 200) == 0)
			shedding_note_overflow(&shedding, now_ns);
		levels |= 1U << shedding_level(&shedding, now_ns);
		for (unsigned rank = 0; rank < shedding_level(&shedding, now_ns); rank++)
			shed_ns[rank] = now_ns;
		if (!shedding_spared(&shedding, id, sent_ns))
			continue;
		spared++;
		if (shed_ns[shedding_rank(id)] >= sent_ns)
			ck_abort_msg("a probe of rank %u was shed and spared", shedding_rank(id));
	}
	ck_assert_uint_eq(levels, (2U << SHEDDING_LEVEL_MAX) - 1);
	ck_assert_uint_gt(spared, steps / 4);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, it_sheds_accuses_nothing_and_recovers, 0, 2);
	tcase_add_test(tests, it_still_finds_a_fault);
	tcase_add_loop_test(tests, a_probe_is_spared_only_if_no_level_since_its_sending_shed_it, 0,
	                    2);
}
