/* A message for the user, written where the cause is known and printed once by the caller. */
#pragma once

struct error {
	char text[1024];
};

/* Replaces the message. Control characters become '?', so input cannot drive the terminal. */
void error_format(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Puts "<prefix>: " before the message. */
void error_prefix(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Sets the message and yields -code. A macro, so that analysers see the value. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), -(code))
