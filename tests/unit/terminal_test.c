#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "tests/unit/unit.h"

#define TEXT_BYTES (1u << 17)

static char shown[6 * TEXT_BYTES + 1];

/* Writes the text in pieces of that size. */
static const char *show(const char *text, size_t length, size_t piece)
{
	int file = memfd_create("terminal", 0);
	FILE *out = terminal_open(file);

	for (size_t at = 0; at < length; at += piece) {
		fwrite(text + at, 1, MIN_OF(piece, length - at), out);
		fflush(out);
	}
	ck_assert_int_eq(fclose(out), 0);

	ssize_t count = pread(file, shown, sizeof(shown) - 1, 0);

	ck_assert_int_ge(count, 0);
	shown[count] = '\0';
	close(file);
	return shown;
}

/* NOLINTBEGIN(misc-misleading-bidirectional) */
static const char *const cases[][2] = {
	{"leaf1:swp1\tup\n", "leaf1:swp1\tup\n"},
	{"Zürich 東京 🙂 שלום", "Zürich 東京 🙂 שלום"},
	{"a\033[2Jb\rc\b\177", "a\\u001b[2Jb\\u000dc\\u0008\\u007f"},
	{"\xc2\x9b"
         "31m",
         "\\u009b31m"},
	{"gpu\xe2\x80\xae"
         "10\xe2\x81\xa6\xd8\x9c",
         "gpu\\u202e10\\u2066\\u061c"},
	{"\x9b"
         "1m \xc0\x9b \xe2\x80 \xed\xa0\x80 \xe2",
         "?1m ? ? ? ?"},
};
/* NOLINTEND(misc-misleading-bidirectional) */

START_TEST(shows_text_however_it_is_cut)
{
	for (size_t piece = 1; piece < 40; piece++)
		ck_assert_str_eq(show(cases[_i][0], strlen(cases[_i][0]), piece), cases[_i][1]);
}

START_TEST(json_keeps_its_meaning)
{
	json_t *before = json_loads("[\"a\\u202e\\u009b\\u007f\\u001b\\\\\\u2028\"]", 0, NULL);
	char *text = json_dumps(before, 0);
	json_t *after = json_loads(show(text, strlen(text), 3), 0, NULL);

	ck_assert_str_ne(shown, text);
	ck_assert(json_equal(before, after));
	json_decref(before);
	json_decref(after);
	free(text);
}

START_TEST(no_bytes_get_a_control_through)
{
	/* NOLINTNEXTLINE(misc-misleading-bidirectional) */
	static const char lively[] = "\xe2\x80\xae\xc2\x9b\x1b\xf0\x9f"
				     "a";
	static char text[TEXT_BYTES];
	struct random random = {_i};

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)(_i % 2 ? (int)random_below(&random, 256)
		                        : lively[random_below(&random, sizeof(lively))]);
	show(text, sizeof(text), 1 + random_below(&random, sizeof(text)));

	const char *at = shown;
	uint32_t code;
	size_t length;

	while ((length = text_decode(at, &code)) && !text_is_reordering(code) &&
	       (!text_is_control(code) || code == '\n' || code == '\t'))
		at += length;
	ck_assert_str_eq(at, "");
	ck_assert_uint_gt(at - shown, sizeof(text) / 2);
}

START_TEST(long_plain_text_is_unchanged)
{
	static char text[TEXT_BYTES];

	memset(text, 'x', sizeof(text) - 1);
	ck_assert(strcmp(show(text, strlen(text), sizeof(text)), text) == 0);
}

START_TEST(a_failed_write_is_told)
{
	int full = open("/dev/full", O_WRONLY);
	FILE *out = terminal_open(full);

	fputs("text", out);
	ck_assert_int_ne(fflush(out), 0);
	fclose(out);
	close(full);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, shows_text_however_it_is_cut, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, json_keeps_its_meaning);
	tcase_add_loop_test(tests, no_bytes_get_a_control_through, 0, 6);
	tcase_add_test(tests, long_plain_text_is_unchanged);
	tcase_add_test(tests, a_failed_write_is_told);
}
