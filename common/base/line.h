/*
 * One JSON object, written straight into a buffer. It is for output of so many lines that building
 * each with jansson would take longer than computing it. The caller keeps within LINE_BYTES.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define LINE_BYTES (96 << 10)

struct line {
	char *at;
	char bytes[LINE_BYTES];
};

static inline void line_put(struct line *line, const char *text)
{
	line->at = mempcpy(line->at, text, strlen(text));
}

static inline void line_start(struct line *line)
{
	line->at = line->bytes;
	line_put(line, "{");
}

static inline void line_end(struct line *line, FILE *out)
{
	line_put(line, "}\n");
	fwrite(line->bytes, 1, line->at - line->bytes, out);
}

/* Starts a member or an element. */
static inline void line_next(struct line *line)
{
	if (line->at[-1] != '{' && line->at[-1] != '[')
		line_put(line, ", ");
}

static inline void line_key(struct line *line, const char *key)
{
	line_next(line);
	line_put(line, "\"");
	line_put(line, key);
	line_put(line, "\": ");
}

/* With zeros in front, up to min_digits. */
static inline void line_digits(struct line *line, uint64_t value, unsigned min_digits)
{
	unsigned n_digits = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		n_digits++;
	if (n_digits < min_digits)
		n_digits = min_digits;
	for (unsigned i = n_digits; i; i--, value /= 10)
		line->at[i - 1] = (char)('0' + value % 10);
	line->at += n_digits;
}

static inline void line_number(struct line *line, const char *key, uint64_t value)
{
	line_key(line, key);
	line_digits(line, value, 1);
}

/* The value is JSON already, or its start. */
static inline void line_literal(struct line *line, const char *key, const char *value)
{
	line_key(line, key);
	line_put(line, value);
}

/* The word must need no escapes. */
static inline void line_word(struct line *line, const char *key, const char *word)
{
	line_literal(line, key, "\"");
	line_put(line, word);
	line_put(line, "\"");
}
