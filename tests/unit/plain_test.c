/* The collector's short cuts give what the general code gives. */
#include "collector/plain.h"

#include "collector/ports.h"
#include "tests/unit/rig.h"

#define MUTANTS 150000

/* In the order of enum mirror_format. */
static const char *const mirrors[] = {"erspan1", "erspan2", "erspan3", "gre", "nvidia"};

static struct rig *record(const char *mirror)
{
	char scenario[128];

	snprintf(scenario, sizeof(scenario), "{'switches': [{'match': '*', 'mirror': '%s'}]}",
	         mirror);

	struct rig *rig = rig_new(rig_scenario(scenario));

	while (rig->n_copies < RIG_COPIES_MAX)
		rig_run(rig, 1);
	return rig;
}

/* Returns whether the short cut took the frame. */
static bool assert_agreement(const struct copy_reader *reader, const uint8_t *bytes, size_t length,
                             struct decoded *quick)
{
	/* Of the exact size, so that a sanitizer sees any read beyond it. */
	uint8_t *frame = memcpy(malloc(length + !length), bytes, length);
	bool taken = plain_read(&reader->identity, frame, length, quick);
	struct decoded general;
	enum drop drop = copies_read(reader, cursor_over(frame, length), &general);

	free(frame);
	if (!taken)
		return false;
	if (intmap_get(&reader->topology->switch_by_address, quick->exporter) == NONE
	            ? drop != DROP_UNKNOWN_EXPORTER
	            : drop || memcmp(quick, &general, sizeof(general)) != 0)
		ck_abort_msg("the readers disagree, and the general one says %d", drop);
	return true;
}

START_TEST(the_short_cut_takes_ordinary_copies_of_every_leg)
{
	struct rig *rig = record(mirrors[_i]);
	unsigned taken = 0, legs = 0;
	struct copy_reader reader;
	struct decoded copy;

	copies_init(&reader, rig->topology, rig->plane);
	for (unsigned i = 0; i < rig->n_copies; i++) {
		if (assert_agreement(&reader, rig->copies[i].bytes, rig->copies[i].length, &copy)) {
			taken++;
			legs |= 1U << copy.leg;
		}
	}
	ck_assert_uint_gt(taken, rig->n_copies * 3 / 4);
	ck_assert_uint_eq(legs >> LEG_ONE_TUNNEL, 7);
	rig_free(rig);
}
END_TEST

/* Changing one word and another by its opposite keeps a checksum, so later tests are reached. */
static void mutate(struct rig_frame *frame, struct random *random)
{
	uint8_t *at = frame->bytes + 2 * random_below(random, frame->length / 2);
	uint8_t *other = frame->bytes + 2 * random_below(random, frame->length / 2);
	uint16_t step = 1U << random_below(random, 16);

	switch (random_below(random, 5)) {
	case 0:
		store_be16(at, load_be16(at) ^ step);
		break;
	case 1:
		store_be16(at, random_below(random, 2) ? random_next(random) : 0);
		break;
	case 2:
		step = random_below(random, 2) ? step : random_below(random, 64) - 32;
		store_be16(at, load_be16(at) + step);
		store_be16(other, load_be16(other) - step);
		break;
	case 3:
		frame->length = 2 + random_below(random, frame->length - 1);
		break;
	default:
		frame->length += random_below(random, 32);
	}
}

/* Puts the mirrored packet into one more tunnel. */
static void wrap(struct rig_frame *frame, enum mirror_format format)
{
	uint8_t *outer = frame->bytes + ETHERNET_BYTES;
	uint8_t *ip = outer + IPV4_BYTES + frames_copy_overhead(format) + ETHERNET_BYTES;
	struct packet_fields tunnel = {.payload_bytes = load_be16(ip + 2),
	                               .protocol = IPPROTO_IPIP};

	memmove(ip + IPV4_BYTES, ip, frame->bytes + frame->length - ip);
	packet_write_ipv4(ip, &tunnel);
	store_be16(outer + 2, load_be16(outer + 2) + IPV4_BYTES);
	frame->length += IPV4_BYTES;
}

START_TEST(the_short_cut_agrees_on_altered_copies)
{
	struct rig *rig = record(mirrors[_i]);
	struct random random = {_i};
	struct copy_reader reader;
	struct decoded copy;
	unsigned taken = 0;

	copies_init(&reader, rig->topology, rig->plane);
	for (unsigned i = 0; i < MUTANTS; i++) {
		struct rig_frame frame = rig->copies[i % rig->n_copies];

		frame.length = MIN_OF(frame.length, RIG_FRAME_BYTES / 2);
		if (random_below(&random, 8) == 0)
			wrap(&frame, MIRROR_ERSPAN1 + _i);
		for (unsigned n = 1 + random_below(&random, 2); n > 0; n--)
			mutate(&frame, &random);
		taken += assert_agreement(&reader, frame.bytes, frame.length, &copy);
	}
	ck_assert(taken > MUTANTS / 10 && taken < MUTANTS * 9 / 10);
	rig_free(rig);
}
END_TEST

START_TEST(the_port_table_agrees_with_the_topology)
{
	static const uint32_t indexes[] = {0, 5, 6, 7, 8, 9, 10, 70000, 70001, UINT32_MAX};
	struct error error;
	json_t *json = json_from_text(
		"{'version': 1, 'switches': ["
		"{'name': 'close', 'ports': [{'name': 'a', 'index': 9}, {'name': 'b', 'index': "
		"6}]},"
		"{'name': 'far', 'ports': [{'name': 'a', 'index': 5}, {'name': 'b', 'index': "
		"70000}]},"
		"{'name': 'none'}], 'hosts': [], 'links': [{'a': 'close:a', 'b': 'far:a'},"
		"{'a': 'close:b', 'b': 'none:a'}, {'a': 'far:b', 'b': 'none:b'}]}");
	struct topology *topology = topology_from_json(json, ADDRESSES_OPTIONAL, &error);
	struct ports ports;
	unsigned found = 0, n_rows = 0;

	ck_assert_msg(topology, "%s", error.text);
	ck_assert_int_eq(ports_init(&ports, topology), 0);
	for (uint32_t node = 0; node < topology->n_switches; node++) {
		n_rows += ports.rows[node].n_indexes > 0;
		for (unsigned i = 0; i < ARRAY_SIZE(indexes); i++) {
			uint32_t link = ports_find(&ports, node, indexes[i]);

			ck_assert_uint_eq(link, topology_link_by_index(topology, node, indexes[i]));
			found += link != NONE;
		}
	}
	ck_assert(found == 4 && n_rows == 1);
	ports_fini(&ports);
	topology_free(topology);
	json_decref(json);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_short_cut_takes_ordinary_copies_of_every_leg, 0,
	                    ARRAY_SIZE(mirrors));
	tcase_add_loop_test(tests, the_short_cut_agrees_on_altered_copies, 0, ARRAY_SIZE(mirrors));
	tcase_add_test(tests, the_port_table_agrees_with_the_topology);
}
