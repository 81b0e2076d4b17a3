/* A framer that writes down what it finds, as "message|!problem@line|...". */
#pragma once

#include "collector/counters/framer.h"
#include "common/base/text.h"
#include "tests/unit/unit.h"

static char framed[4096];

static inline void log_message(void *context, const char *text, size_t length, uint64_t line)
{
	(void)context;
	(void)line;
	text_append(framed, sizeof(framed), "%.*s|", (int)length, text);
}

static inline void log_problem(void *context, const char *cause, uint64_t line)
{
	(void)context;
	text_append(framed, sizeof(framed), "!%.*s@%lu|", (int)strcspn(cause, ";"), cause, line);
}

static inline struct framer *logging_framer(void)
{
	framed[0] = '\0';
	return framer_new(&(struct framer_sink){log_message, log_problem, NULL});
}
