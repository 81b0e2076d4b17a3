#include "cli/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

#define BLOCK_BYTES 32
#define ESCAPE_SIZE sizeof("\\u0000")

struct terminal {
	int descriptor;
	char begun[4 + 1]; /* a character whose other bytes have yet to come */
	size_t n_begun;
	char out[1 << 16];
	size_t n_out;
	bool failed;
};

static void write_all(struct terminal *terminal, const char *bytes, size_t count)
{
	while (count && !terminal->failed) {
		ssize_t written = write(terminal->descriptor, bytes, count);

		if (written < 0) {
			terminal->failed = errno != EINTR;
			continue;
		}
		bytes += written;
		count -= written;
	}
}

static void drain(struct terminal *terminal)
{
	write_all(terminal, terminal->out, terminal->n_out);
	terminal->n_out = 0;
}

static void emit(struct terminal *terminal, const char *bytes, size_t count)
{
	if (count > sizeof(terminal->out) - terminal->n_out)
		drain(terminal);
	if (count > sizeof(terminal->out)) {
		write_all(terminal, bytes, count);
		return;
	}
	memcpy(terminal->out + terminal->n_out, bytes, count);
	terminal->n_out += count;
}

static void end_character(struct terminal *terminal)
{
	char escape[ESCAPE_SIZE];
	uint32_t code;

	if (!terminal->n_begun)
		return;
	terminal->begun[terminal->n_begun] = '\0';
	if (!text_decode(terminal->begun, &code))
		emit(terminal, "?", 1);
	else if (text_is_control(code) || text_is_reordering(code))
		emit(terminal, escape, snprintf(escape, sizeof(escape), "\\u%04x", (uint16_t)code));
	else
		emit(terminal, terminal->begun, terminal->n_begun);
	terminal->n_begun = 0;
}

static void take_byte(struct terminal *terminal, unsigned char byte)
{
	if ((byte & 0xc0) != 0x80)
		end_character(terminal);
	terminal->begun[terminal->n_begun++] = (char)byte;
	if (terminal->n_begun >= text_character_bytes(terminal->begun[0]))
		end_character(terminal);
}

static bool is_plain(unsigned char byte)
{
	return ((byte >= ' ') & (byte <= '~')) | (byte == '\n') | (byte == '\t');
}

/* Whole blocks first and with no branch, so that the compiler uses vector instructions. */
static size_t plain_length(const char *text, size_t count)
{
	size_t length = 0;

	for (; length + BLOCK_BYTES <= count; length += BLOCK_BYTES) {
		unsigned char odd = 0;

		for (size_t i = 0; i < BLOCK_BYTES; i++)
			odd |= !is_plain(text[length + i]);
		if (odd)
			break;
	}
	while (length < count && is_plain(text[length]))
		length++;
	return length;
}

static ssize_t on_write(void *context, const char *text, size_t count)
{
	struct terminal *terminal = context;

	for (size_t at = 0; at < count;) {
		size_t plain = plain_length(text + at, count - at);

		if (plain) {
			end_character(terminal);
			emit(terminal, text + at, plain);
			at += plain;
		} else {
			take_byte(terminal, text[at++]);
		}
	}
	drain(terminal);
	return terminal->failed ? 0 : (ssize_t)count;
}

static int on_close(void *context)
{
	end_character(context);
	drain(context);
	free(context);
	return 0;
}

FILE *terminal_open(int descriptor)
{
	struct terminal *terminal = calloc(1, sizeof(*terminal));

	if (!terminal)
		return NULL;
	terminal->descriptor = descriptor;

	FILE *stream = fopencookie(terminal, "w",
	                           (cookie_io_functions_t){.write = on_write, .close = on_close});

	if (!stream)
		free(terminal);
	else if (descriptor == STDERR_FILENO || isatty(descriptor))
		setlinebuf(stream);
	return stream;
}
