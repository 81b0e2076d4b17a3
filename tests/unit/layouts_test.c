#include "lab/layouts.h"
#include "localizer/jobs/skeleton.h"
#include "tests/unit/json_text.h"

static struct layouts layouts;
static struct error error;

static const struct {
	const char *change;
	unsigned pairs;
	const char *refusal;
} cases[] = {
	{"{'traffic': {'tied_embeddings': true}}", 384, NULL},
	{"{'traffic': {'interleaved': true}}", 384, NULL},
	{"{'traffic': {'algorithms': ['ring', 'tree']}}", 544, NULL},
	{"{'traffic': {'algorithms': ['ring', 'tree'], 'tied_embeddings': true}}", 608, NULL},
	{"{'parallel': {'ep': 128}}", 16 * 15 * 8, NULL},
	{"{'parallel': {'ep': 128}, 'traffic': {'pxn': false}}", 16 * 15 * 8 * 8, NULL},
	{"{'nvlink_domains': 4}", 192, NULL},
	{"{'nvlink_domains': ['gpu[01-08]', 'gpu[09-16]']}", 64, NULL},
	{"{'hosts': 'GPU[01-16].dc'}", 320, NULL},
	{"{'connections': [{'from': 0, 'to': 9}, {'from': 1, 'to': 9, 'from_device': 'eth0'}]}", 1,
         NULL},
	{"{'parallel': {'tp': 8, 'order': 'tp-pp'}}", 0, "leaves out dp"},
	{"{'per_host': [{'hosts': 'gpu01', 'gpus': 3}]}", 0, "the 123 ranks on 16 hosts"},
	{"{'containers': [{'host': 'gpu01', 'address': '10.0.0.1'}]}", 0, "say with \"nic\""},
};

START_TEST(the_example_changes_with_each_key)
{
	json_t *file = json_from_text(
		"{'name': 'a', 'hosts': 'gpu[01-16]', 'parallel': {'tp': 8, 'pp': 4}}");

	ck_assert(layouts_draw(&layouts, &(struct layouts_wish){.gpus = 128, .n_jobs = 1},
	                       &(struct random){1}, &error));
	json_object_update_new(file, json_from_text(cases[_i].change));

	struct job *job = job_from_json(file, layouts.topology, &error);

	ck_assert_uint_eq(job ? job->n_pairs : 0, cases[_i].pairs);
	if (cases[_i].refusal)
		ck_assert_contains(error.text, cases[_i].refusal);
	job_free(job);
	json_decref(file);
	layouts_fini(&layouts);
}

/* How far apart two ranks are along an axis, or 0 if they differ elsewhere too. */
static uint32_t apart(uint32_t a, uint32_t b, uint32_t stride, uint32_t size)
{
	uint32_t x = a / stride % size, y = b / stride % size;

	return a - x * stride == b - y * stride ? MAX_OF(x, y) - MIN_OF(x, y) : 0;
}

/* By Megatron's formulas for the default order. */
static bool exchanges(const struct job *job, uint32_t a, uint32_t b, enum job_axis axis)
{
	uint32_t tp = job->sizes[JOB_TP], size = job->sizes[axis];
	uint32_t gap = apart(a, b, axis == JOB_PP ? job->n_ranks / size : tp, size);
	bool wraps = axis == JOB_CP || job->style.interleaved;

	return a / LAYOUTS_GPUS_PER_HOST != b / LAYOUTS_GPUS_PER_HOST && gap &&
	       (axis == JOB_EP || gap == 1 || (wraps && gap == size - 1));
}

static bool is_listed(const struct job *job, uint32_t a, uint32_t b, enum job_axis axis)
{
	uint32_t relay = a - a % LAYOUTS_GPUS_PER_HOST + b % LAYOUTS_GPUS_PER_HOST;
	const struct job_flow *flows;
	size_t count = skeleton_find(job, job->rank_nics[job->style.pxn ? relay : a],
	                             job->rank_nics[b], &flows);

	for (size_t i = 0; i < count; i++)
		if (flows[i].from == a && flows[i].to == b && flows[i].axis == axis)
			return true;
	return false;
}

static unsigned count_differences(const struct job *job, enum job_axis axis)
{
	unsigned count = 0;

	for (uint32_t a = 0; a < job->n_ranks; a++)
		for (uint32_t b = 0; b < job->n_ranks; b++)
			count += exchanges(job, a, b, axis) != is_listed(job, a, b, axis);
	return count;
}

START_TEST(messages_agree_with_enumeration)
{
	struct random random = {2};

	for (unsigned round = 0; round < 100; round++) {
		struct layouts_wish wish = {128, 1 + round % 3, round % 2, true};

		ck_assert_msg(layouts_draw(&layouts, &wish, &random, &error), "%s", error.text);
		for (uint32_t i = 0; i < layouts.n_jobs; i++) {
			ck_assert_uint_eq(count_differences(layouts.jobs[i], JOB_CP), 0);
			ck_assert_uint_eq(count_differences(layouts.jobs[i], JOB_PP), 0);
			ck_assert_uint_eq(count_differences(layouts.jobs[i], JOB_EP), 0);
		}
		layouts_fini(&layouts);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_example_changes_with_each_key, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, messages_agree_with_enumeration);
}
