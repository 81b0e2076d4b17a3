#include "tests/unit/rig.h"

#define NICS_MAX 64

/* The rig's prober is the first share, so the fabric answers to it. */
struct team {
	struct rig *rig;
	struct prober *probers[SHARES_MAX];
	unsigned count;
	struct collector *collector;
	struct mailbox paths, tallies;
	unsigned sent, results[RESULTS], by_nic[NICS_MAX], planned[SHARES_MAX];
};

static void pass(void *context, unsigned share, const struct prober_answer *answer)
{
	struct team *team = context;

	ck_assert(share > 0 && share < team->count);
	prober_take_answer(team->probers[share], answer);
}

static struct team *team_new(struct scenario *scenario, unsigned count)
{
	static const struct mac mac = {{2}};
	struct team *team = calloc(1, sizeof(*team));
	struct rig *rig = rig_new(scenario);
	struct prober_sinks sinks = {mailbox_sink(&rig->to_collector),
	                             mailbox_sink(&rig->to_localizer)};

	ck_assert_ptr_nonnull(team);
	*team = (struct team){.rig = rig, .count = count};
	for (unsigned i = 0; i < count; i++) {
		team->probers[i] = prober_new_share(
			rig->topology, rig->plane, (struct share){i, count}, sinks, i, rig->now_ns);
		prober_set_port(team->probers[i], PORT_READY, &mac, &mac);
	}
	prober_free(rig->prober);
	rig->prober = team->probers[0];
	prober_pass_answers(rig->prober, pass, team);
	team->collector = collector_new(
		rig->topology, rig->plane,
		(struct collector_sinks){mailbox_sink(&team->paths), mailbox_sink(&team->tallies)},
		1, rig->now_ns);
	return team;
}

static void team_free(struct team *team)
{
	for (unsigned i = 1; i < team->count; i++)
		prober_free(team->probers[i]);
	collector_free(team->collector);
	mailbox_fini(&team->paths);
	mailbox_fini(&team->tallies);
	rig_free(team->rig);
	free(team);
}

static void count_outcomes(struct team *team, const struct batch *batch)
{
	uint32_t slots = plane_flows(team->rig->plane, team->rig->topology) / team->count;

	for (uint32_t i = 0; i < batch->header.count; i++) {
		const struct outcome *outcome = (const struct outcome *)batch->records + i;
		unsigned share = batch->header.epoch;

		ck_assert(outcome->id % team->count == share && outcome->flow / slots == share &&
		          outcome->key.port % team->count == share);
		team->results[outcome->result]++;
		team->planned[share] += !(outcome->marks & MARK_WANTS_PATH);
		if (outcome->key.nic != NONE)
			team->by_nic[outcome->key.nic]++;
	}
}

static void step(struct team *team, bool sending)
{
	struct rig *rig = team->rig;
	uint8_t *frame = rig->probes[0].bytes;
	const struct batch *batch;
	uint16_t length;

	rig->now_ns += RIG_STEP_NS;
	rig->n_copies = 0;
	for (unsigned i = 0; i < team->count; i++) {
		prober_tick(team->probers[i], rig->now_ns);
		for (; sending && prober_send(team->probers[i], rig->now_ns, &frame, &length, 1);
		     team->sent++)
			fabric_send(rig->fabric, rig->plane, frame, length, rig->now_ns);
	}
	for (unsigned i = 0; i < rig->n_copies; i++)
		collector_receive(team->collector, (const uint8_t *[]){rig->copies[i].bytes},
		                  &rig->copies[i].length, 1, rig->now_ns);
	collector_tick(team->collector, rig->now_ns);
	while ((batch = mailbox_take(&rig->to_collector))) {
		count_outcomes(team, batch);
		collector_handle(team->collector, batch, rig->now_ns);
	}
	while ((batch = mailbox_take(&team->paths)))
		for (unsigned i = 0; i < team->count; i++)
			prober_handle(team->probers[i], batch, rig->now_ns);
}

static void run_seconds(struct team *team, unsigned seconds)
{
	for (unsigned ms = 0; ms < 1000 * seconds + 300; ms++)
		step(team, ms < 1000 * seconds);
}

START_TEST(shares_keep_the_rate_and_each_learns_a_plan)
{
	struct team *team = team_new(rig_scenario("{'prober': {'rate': 2001}}"), 1U << _i);

	run_seconds(team, 4);
	ck_assert_int_le(abs((int)team->sent - 4 * 2001), team->count);
	ck_assert_uint_eq(team->results[RESULT_ANSWERED], team->sent);
	for (unsigned i = 0; i < team->count; i++)
		ck_assert_uint_gt(team->planned[i], team->sent / team->count / 2);
	team_free(team);
}
END_TEST

START_TEST(shares_keep_a_cap_together)
{
	struct scenario *scenario = rig_scenario("{'prober': {'rate': 4000}}");
	unsigned busiest = 0;

	scenario->planes[0].max_per_nic = 50;

	struct team *team = team_new(scenario, 1U << _i);

	run_seconds(team, 2);
	for (unsigned nic = 0; nic < NICS_MAX; nic++)
		busiest = MAX_OF(busiest, team->by_nic[nic]);
	ck_assert_int_le(abs((int)busiest - 100), 2 + team->count);
	team_free(team);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, shares_keep_the_rate_and_each_learns_a_plan, 0, 3);
	tcase_add_loop_test(tests, shares_keep_a_cap_together, 0, 3);
}
