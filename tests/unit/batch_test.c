/* What batch_check() refuses of records that are otherwise in order. */
#include <errno.h>

#include "common/model/batch.h"
#include "common/model/focus.h"
#include "common/model/shadow.h"
#include "tests/unit/json_text.h"

static struct topology *topology;
static struct batch_writer writer;

static const struct {
	enum record_type type;
	size_t offset;
} flags[] = {
	{RECORD_PATH, offsetof(struct path_record, damaged)},
	{RECORD_PATH, offsetof(struct path_record, unplaced)},
	{RECORD_PATH, offsetof(struct path_record, partial)},
	{RECORD_PATH, offsetof(struct path_record, unstable)},
	{RECORD_PATH, offsetof(struct path_record, outdated)},
	{RECORD_STREAM, offsetof(struct stream_record, names_ports)},
	{RECORD_STREAM, offsetof(struct stream_record, egress)},
	{RECORD_WATCH, offsetof(struct watch, explores)},
	{RECORD_WATCH, offsetof(struct watch, faint)},
	{RECORD_SHADOW_RESULT, offsetof(struct shadow_result, unstable)},
	{RECORD_SHADOW_RESULT, offsetof(struct shadow_result, overran)},
	{RECORD_SHADOW_RESULT, offsetof(struct shadow_result, paths[0].strayed)},
	{RECORD_CONTAINER_RESULT, offsetof(struct container_result, answered)},
	{RECORD_CONTAINER_RESULT, offsetof(struct container_result, nic_answered)},
};

static void set_up(void)
{
	json_t *root = json_from_text("{'switches': [{'name': 'a'}],"
	                              " 'hosts': [{'name': 'h', 'nics': [{'name': '0'}]}],"
	                              " 'links': [{'a': 'a:1', 'b': 'h:0'}]}");
	struct error error;

	topology = topology_from_json(root, ADDRESSES_OPTIONAL, &error);
	json_decref(root);
	ck_assert_msg(topology, "%s", error.text);
	batch_writer_init(&writer, (struct batch_sink){0}, topology, 0, 1);
}

static void tear_down(void)
{
	topology_free(topology);
}

static uint8_t *append_valid(enum record_type type)
{
	void *record = batch_append(&writer, type);

	memset(record, 0, writer.record_bytes);
	if (type == RECORD_PATH)
		*(struct path_record *)record = (struct path_record){.path.n_hops = 1};
	if (type == RECORD_SHADOW_RESULT)
		*(struct shadow_result *)record =
			(struct shadow_result){.n_paths = 1, .paths[0].path.n_hops = 1};
	return record;
}

START_TEST(refuses_a_flag_that_is_neither_true_nor_false)
{
	uint8_t *record = append_valid(flags[_i].type);

	for (unsigned value = 0; value <= UINT8_MAX; value++) {
		record[flags[_i].offset] = value;
		ck_assert_int_eq(batch_check(&writer.batch, batch_bytes(&writer.batch), topology),
		                 value <= 1 ? 0 : -EINVAL);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_loop_test(tests, refuses_a_flag_that_is_neither_true_nor_false, 0,
	                    ARRAY_SIZE(flags));
}
