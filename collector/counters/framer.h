/*
 * Cuts a stream into its JSON objects and arrays, whether each is on a line or indented over many.
 * After anything else it carries on at the next line that begins with a bracket.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAMER_BYTES_MAX (8u << 20)
#define FRAMER_DEPTH_MAX 32
/* Parsed, a small value takes a hundred times the room of its text. */
#define FRAMER_VALUES_MAX 250000

/* Lines count from 1, and are those at which the message began. */
struct framer_sink {
	void (*message)(void *context, const char *text, size_t length, uint64_t line);
	void (*problem)(void *context, const char *cause, uint64_t line);
	void *context;
};

struct framer;

/* Copies *sink. NULL if there is no memory. */
struct framer *framer_new(const struct framer_sink *sink);
/* Accepts NULL. */
void framer_free(struct framer *framer);

void framer_feed(struct framer *framer, const char *bytes, size_t length);
/* The stream has ended, perhaps in mid-message. What is fed next is a new one. */
void framer_end(struct framer *framer);
/* What is fed next may be the rest of a message, which is no problem. */
void framer_join(struct framer *framer);
