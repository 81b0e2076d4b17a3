/* Probes in IPv6: their frames, and what the three cores make of them on simulated fabrics. */
#include "common/wire/shadow.h"
#include "lab/ipv6.h"
#include "lab/sim/frames.h"
#include "lab/trials/score.h"
#include "tests/unit/hex.h"

#define TRIALS 4
#define PROBER ipv6_of_plan(0xc613c802)
#define HOST ipv6_of_plan(0x0a000002)
#define LEAF ipv6_of_plan(0xc6120001)
#define IDENTITY (&(struct probe_identity){PROBER, 9})

static const uint8_t ethernet[ETHERNET_BYTES] = {[2 * MAC_BYTES] = 0x86, 0xdd};
static uint8_t frame[PROBE_FRAME_MAX];

static size_t write_probe(unsigned n_tunnels, struct probe_variant variant, uint32_t id)
{
	struct probe_template template = {PROBER, HOST, PROBER,    {LEAF, LEAF},
	                                  50000,  9,    n_tunnels, 5};

	return probe_write(frame, ethernet, &template, variant, id);
}

static enum drop read_from(size_t start, size_t end, struct probe_view *view)
{
	uint8_t *copy = bytes_copy(frame + start, end - start);
	struct cursor cursor = cursor_over(copy, end - start);
	enum drop drop = probe_read(&cursor, IDENTITY, view);

	free(copy);
	return drop;
}

START_TEST(a_tunnelled_probe_has_its_class_label_and_source_in_place)
{
	uint8_t expected[2 * IPV6_BYTES];

	ck_assert_uint_eq(probe_flow_label(50000), 0xaba30);
	hex_read("614aba30 0042 2940 20010db8 c61300c8 00000000 00000007"
	         "                   20010db8 c6120000 00000000 00000001"
	         "614aba30 001a 0640 20010db8 c61300c8 00000000 00000002"
	         "                   20010db8 0a000000 00000000 00000002",
	         expected);
	ck_assert_uint_eq(write_probe(1, (struct probe_variant){.dscp = 5}, 1), 120);
	ck_assert_mem_eq(frame + ETHERNET_BYTES, expected, sizeof(expected));
}

START_TEST(any_probe_tells_its_id_on_every_leg_and_in_its_reply)
{
	struct random random = {random_mix(_i)};
	unsigned n_tunnels = _i % (PROBE_TUNNELS_MAX + 1);
	struct probe_variant variant = {_i % 2 ? random_below(&random, PROBE_MTU_MAX) : 0,
	                                random_below(&random, 64), _i % PROBE_PATTERNS};
	uint32_t id = random_next(&random);
	size_t length = write_probe(n_tunnels, variant, id), shed = n_tunnels * IPV6_BYTES;
	struct probe_view view;

	ck_assert(variant.ip_bytes || length - ETHERNET_BYTES <= SMALL_IPV6_PROBE_BYTES);
	for (unsigned i = 0; i <= n_tunnels; i++) {
		ck_assert(!read_from(ETHERNET_BYTES + i * IPV6_BYTES, length, &view));
		ck_assert(view.id == id && view.leg == LEG_BARE - n_tunnels + i && !view.damaged);
		ck_assert(view.peer == HOST && view.dscp == variant.dscp && view.ttl == PROBE_TTL);
	}
	for (size_t end = ETHERNET_BYTES; end < ETHERNET_BYTES + shed + IPV6_BYTES + TCP_BYTES;
	     end++)
		ck_assert(read_from(ETHERNET_BYTES, end, &view));
	memmove(frame + ETHERNET_BYTES, frame + ETHERNET_BYTES + shed,
	        length - shed - ETHERNET_BYTES);
	ck_assert(!read_from(ETHERNET_BYTES, frames_answer(frame, id), &view));
	ck_assert(view.id == id && view.leg == LEG_REPLY && view.peer == HOST && !view.damaged);

	length = probe_write_reset(frame, ethernet, IDENTITY, &view);
	ck_assert_uint_eq(length, PROBE_RESET_MAX);
	ck_assert(!checksum_finish(
		checksum_add(IPPROTO_TCP + TCP_BYTES, frame + ETHERNET_BYTES + 8, 32 + TCP_BYTES)));
}

START_TEST(no_flipped_bit_of_the_inner_addresses_or_segment_goes_unnoticed)
{
	size_t length = write_probe(1, (struct probe_variant){.ip_bytes = 200, .pattern = 2}, 7);
	struct probe_view view;

	for (size_t bit = 8 * (ETHERNET_BYTES + IPV6_BYTES + 7); bit < 8 * length; bit++) {
		frame[bit / 8] ^= 1 << bit % 8;
		if (!read_from(ETHERNET_BYTES, length, &view) && !view.damaged)
			ck_abort_msg("bit %zu", bit);
		frame[bit / 8] ^= 1 << bit % 8;
	}
}

START_TEST(a_shadow_probe_carries_the_flow_s_label)
{
	struct shadow_packet packet = {
		PROBER, LEAF, HOST, PROBER, 50000, ROCE_PORT, 77, .ttl = 4, .flow_label = 0xabcde};
	struct cursor cursor = cursor_over(frame + ETHERNET_BYTES,
	                                   shadow_write(frame, ethernet, &packet) - ETHERNET_BYTES);
	struct shadow_view view;

	ck_assert_uint_eq(load_be32(cursor.at + IPV6_BYTES), 0x600abcde);
	ck_assert(shadow_read(&cursor, ETHER_IPV6, &view));
	ck_assert(view.id == 77 && view.ttl == 4 && view.tunnelled && !view.bounce);
}

static struct score score_of(const char *only, uint64_t seed, bool new_labels)
{
	struct draw_limits limits = {32, 64, only != NULL, only, true};
	struct error error;
	struct trial trial;
	struct score score;

	ck_assert_int_eq(draw_trial(&trial, &limits, seed, &error), 0);
	ck_assert(trial.scenario->planes[0].ipv6);
	for (uint32_t id = 0; new_labels && id < trial.scenario->topology->n_nodes; id++)
		if (trial.scenario->habits[id] == HOST_ANSWERS)
			trial.scenario->habits[id] = HOST_RELABELS;
	ck_assert_int_eq(score_trial(&trial, only ? 0 : 20 * NS_PER_S, NULL, &score), 0);
	trial_fini(&trial);
	return score;
}

/* The odd rounds have hosts that give each reply a new flow label, and so a new path. */
START_TEST(plain_faults_are_named_alone)
{
	static const char *const cases[] = {"blackhole", "dead-nic", "mtu"};
	unsigned right = 0;

	for (unsigned seed = 0; seed < TRIALS; seed++) {
		struct score score = score_of(cases[_i / 2], seed, _i % 2);

		right += score.n_findings == 1 && score.findings[0].found && score.n_claims == 1;
	}
	ck_assert_uint_ge(right, TRIALS - 1);
}

START_TEST(a_healthy_fabric_is_not_accused)
{
	struct score score = score_of(NULL, _i / 2, _i % 2);

	ck_assert_uint_gt(score.steady_probes, 5000);
	ck_assert_uint_eq(score.n_claims, 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_tunnelled_probe_has_its_class_label_and_source_in_place);
	tcase_add_loop_test(tests, any_probe_tells_its_id_on_every_leg_and_in_its_reply, 0, 24);
	tcase_add_test(tests, no_flipped_bit_of_the_inner_addresses_or_segment_goes_unnoticed);
	tcase_add_test(tests, a_shadow_probe_carries_the_flow_s_label);
	tcase_add_loop_test(tests, plain_faults_are_named_alone, 0, 6);
	tcase_add_loop_test(tests, a_healthy_fabric_is_not_accused, 0, 4);
}
