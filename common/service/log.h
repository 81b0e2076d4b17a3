/* One line on standard error for each message, from any thread. Control characters become '?'. */
#pragma once

#include <stdint.h>

void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Starts as zeros, and belongs to one thread. */
struct log_limit {
	uint64_t next_ns;
	uint64_t suppressed;
};

/* A warning that traffic can trigger: at most one in ten seconds, with a count of the others. */
void log_limited(struct log_limit *limit, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
