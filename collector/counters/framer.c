#include "collector/counters/framer.h"

#include <stdlib.h>
#include <string.h>

enum state {
	BETWEEN,
	SKIPPING,
	IN_MESSAGE,
	IN_STRING,
	IN_ESCAPE,
};

struct framer {
	struct framer_sink sink;
	enum state state;
	unsigned depth, n_values;
	char previous;
	char last_mark; /* the last byte outside strings that is no space */
	uint64_t line, first_line;
	size_t length;
	char text[FRAMER_BYTES_MAX]; /* pages that no message has needed take no memory */
};

static void restart(struct framer *framer)
{
	framer->state = BETWEEN;
	framer->previous = '\n';
	framer->line = 1;
}

struct framer *framer_new(const struct framer_sink *sink)
{
	struct framer *framer = malloc(sizeof(*framer));

	if (!framer)
		return NULL;
	framer->sink = *sink;
	restart(framer);
	return framer;
}

void framer_free(struct framer *framer)
{
	free(framer);
}

static void give_up(struct framer *framer, const char *cause)
{
	framer->sink.problem(framer->sink.context, cause, framer->first_line);
	framer->state = SKIPPING;
}

static void begin(struct framer *framer, char bracket)
{
	framer->state = IN_MESSAGE;
	framer->depth = 1;
	framer->n_values = 0;
	framer->first_line = framer->line;
	framer->text[0] = framer->last_mark = bracket;
	framer->length = 1;
}

static bool opens(char byte)
{
	return byte == '{' || byte == '[';
}

static bool is_space(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

/* Besides space: commas, a byte order mark, and the hole that truncation leaves under a writer. */
static void take_between(struct framer *framer, char byte)
{
	if (opens(byte)) {
		begin(framer, byte);
	} else if (!is_space(byte) && !strchr(",\xef\xbb\xbf", byte)) {
		framer->first_line = framer->line;
		give_up(framer,
		        "there is text that is not JSON; set gnmic's format to event or json");
	}
}

/* gnmic indents what is nested, but other programs put an array's messages at the margin. */
static bool begins_another(const struct framer *framer)
{
	bool in_outer_array = framer->depth == 1 && framer->text[0] == '[';

	return framer->previous == '\n' &&
	       !(in_outer_array && (framer->last_mark == '[' || framer->last_mark == ','));
}

static void take_mark(struct framer *framer, char byte)
{
	if (opens(byte) && begins_another(framer)) {
		give_up(framer, "a message is cut off");
		begin(framer, byte);
	} else if (opens(byte) && ++framer->depth > FRAMER_DEPTH_MAX) {
		give_up(framer, "a message is nested more than 32 deep");
	} else if ((opens(byte) || byte == ',') && ++framer->n_values > FRAMER_VALUES_MAX) {
		give_up(framer,
		        "a message has more than 250,000 values; subscribe to less at a time");
	} else if ((byte == '}' || byte == ']') && --framer->depth == 0) {
		framer->state = BETWEEN;
		framer->sink.message(framer->sink.context, framer->text, framer->length,
		                     framer->first_line);
	} else if (byte == '"') {
		framer->state = IN_STRING;
	}
	framer->last_mark = byte;
}

static void take_inside(struct framer *framer, char byte)
{
	if (framer->length == FRAMER_BYTES_MAX) {
		give_up(framer, "a message is longer than 8 MiB; subscribe to less at a time");
		return;
	}
	framer->text[framer->length++] = byte;
	if (framer->state == IN_MESSAGE) {
		if (!is_space(byte))
			take_mark(framer, byte);
	} else if (byte == '\n') {
		give_up(framer, "a message is cut off");
	} else if (framer->state == IN_ESCAPE) {
		framer->state = IN_STRING;
	} else if (byte == '"' || byte == '\\') {
		framer->state = byte == '"' ? IN_MESSAGE : IN_ESCAPE;
	}
}

void framer_feed(struct framer *framer, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		char byte = bytes[i];

		if (framer->state >= IN_MESSAGE)
			take_inside(framer, byte);
		else if (framer->state == BETWEEN)
			take_between(framer, byte);
		else if (framer->previous == '\n' && opens(byte))
			begin(framer, byte);
		framer->previous = byte;
		framer->line += byte == '\n';
	}
}

void framer_end(struct framer *framer)
{
	if (framer->state >= IN_MESSAGE)
		give_up(framer, "a message is cut off");
	restart(framer);
}

void framer_join(struct framer *framer)
{
	framer->state = SKIPPING;
}
