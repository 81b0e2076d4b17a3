#include <stdlib.h>

#include "common/base/random.h"
#include "common/base/units.h"
#include "tests/unit/framer_log.h"

#define CUT "!a message is cut off"

static const char *const streams[][2] = {
	{"{}{} [{}]\n", "{}|{}|[{}]|"},
	{"\xef\xbb\xbf{\r\n  \"a\": [\r\n    {}\r\n  ]\r\n},\r\n",
         "{\r\n  \"a\": [\r\n    {}\r\n  ]\r\n}|"},
	{"{\"a\": \"}\\\"{\\\\\"}", "{\"a\": \"}\\\"{\\\\\"}|"},
	{"[\n{},\n{}\n]", "[\n{},\n{}\n]|"},
	{"{\"a\": \"b\n{}", CUT "@1|{}|"},
	{"\n{\n  \"a\": 1,\n{\n}", CUT "@2|{\n}|"},
	{"[\n  {},\n  {\"a\":\n[]", CUT "@1|[]|"},
	{"{}\n{\"a\": 1", "{}|" CUT "@2|"},
	{"dial {failed}\n  {}\n{}", "!there is text that is not JSON@1|{}|"},
	{"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]\n{}", "!a message is nested more than 32 deep@1|{}|"},
};

/* However the stream is cut into pieces. */
START_TEST(finds_messages)
{
	const char *text = streams[_i][0];
	struct random random = {_i};

	for (int round = 0; round < 20; round++) {
		struct framer *framer = logging_framer();

		for (size_t at = 0, piece; text[at]; at += piece) {
			piece = 1 + random_below(&random, strlen(text + at));
			framer_feed(framer, text + at, piece);
		}
		framer_end(framer);
		ck_assert_str_eq(framed, streams[_i][1]);
		framer_free(framer);
	}
}

START_TEST(survives_a_message_that_is_too_big)
{
	struct framer *framer = logging_framer();
	char *filler = malloc(FRAMER_BYTES_MAX);

	ck_assert_ptr_nonnull(filler);
	memset(filler, _i ? ',' : ' ', FRAMER_BYTES_MAX);
	framer_feed(framer, "[", 1);
	framer_feed(framer, filler, FRAMER_BYTES_MAX);
	framer_feed(framer, "]\n{}", 4);
	ck_assert_str_eq(framed, _i ? "!a message has more than 250,000 values@1|{}|"
	                            : "!a message is longer than 8 MiB@1|{}|");
	free(filler);
	framer_free(framer);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, finds_messages, 0, ARRAY_SIZE(streams));
	tcase_add_loop_test(tests, survives_a_message_that_is_too_big, 0, 2);
}
