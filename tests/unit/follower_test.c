#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/daemon/follower.h"
#include "tests/unit/framer_log.h"

static char folder[32], rotated[64];
static struct gnmi_input input;
static struct framer *framer;
static struct follower *follower;
static struct error error;

static void make_folder(void)
{
	snprintf(folder, sizeof(folder), "/tmp/follower_test.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(input.name, sizeof(input.name), "%s/gnmi", folder);
	snprintf(rotated, sizeof(rotated), "%s/gnmi.1", folder);
	framer = logging_framer();
	follower = NULL;
}

static void remove_folder(void)
{
	follower_free(follower);
	framer_free(framer);
	unlink(input.name);
	unlink(rotated);
	rmdir(folder);
}

static bool follow(enum gnmi_input_kind kind)
{
	input.kind = kind;
	follower = follower_new(&input, framer, &error);
	return follower;
}

static void put(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	fclose(file);
}

static const char *news(void)
{
	static uint64_t now_ns;

	framed[0] = '\0';
	for (int i = 0; i < 5; i++)
		follower_read(follower, now_ns += NS_PER_S);
	return framed;
}

START_TEST(starts_at_the_end_even_in_mid_message)
{
	put(input.name, "w", "[1]\n[\n  [2");
	ck_assert(follow(GNMI_FILE));
	put(input.name, "a", "],\n  [3]\n]\n[4");
	ck_assert_str_eq(news(), "");
	put(input.name, "a", "]\n");
	ck_assert_str_eq(news(), "[4]|");
}

START_TEST(waits_for_a_file_and_follows_its_rotation)
{
	ck_assert(follow(GNMI_FILE));
	ck_assert_str_eq(news(), "");
	put(input.name, "w", "[1]\n");
	ck_assert_str_eq(news(), "[1]|");
	ck_assert_int_eq(rename(input.name, rotated), 0);
	put(input.name, "w", "");
	ck_assert_str_eq(news(), "");
	put(rotated, "a", "[2]\n");
	put(input.name, "a", "[3]\n");
	ck_assert_str_eq(news(), "[2]|[3]|");
}

START_TEST(notices_truncation_even_if_the_file_has_regrown)
{
	ck_assert(follow(GNMI_FILE));
	put(input.name, "w", "[1]\n[2]\n");
	news();
	put(input.name, "w", "[3]\n");
	ck_assert_str_eq(news(), "[3]|");
	put(input.name, "w", "[4]\n[5]\n");
	ck_assert_str_eq(news(), "[4]|[5]|");
}

START_TEST(a_pipe_outlives_its_writers_and_its_name)
{
	ck_assert(follow(GNMI_PIPE));
	put(input.name, "w", "[1] [\"2");
	ck_assert_str_eq(news(), "[1]|!a message is cut off@1|");
	put(input.name, "w", "[3]");
	ck_assert_str_eq(news(), "[3]|");
	unlink(input.name);
	news();
	put(input.name, "w", "[4]");
	ck_assert_str_eq(news(), "[4]|");
	follower_free(follower);
	ck_assert(!follow(GNMI_FILE));
	ck_assert_contains(error.text, "list it as a \"pipe\"");
}

START_TEST(a_file_is_no_pipe)
{
	put(input.name, "w", "");
	ck_assert(!follow(GNMI_PIPE));
	ck_assert_contains(error.text, "is no named pipe");
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_folder, remove_folder);
	tcase_add_test(tests, starts_at_the_end_even_in_mid_message);
	tcase_add_test(tests, waits_for_a_file_and_follows_its_rotation);
	tcase_add_test(tests, notices_truncation_even_if_the_file_has_regrown);
	tcase_add_test(tests, a_pipe_outlives_its_writers_and_its_name);
	tcase_add_test(tests, a_file_is_no_pipe);
}
