#include "common/service/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/service/clock.h"

#define LINE_BYTES_MAX 2048
#define LIMIT_INTERVAL_NS (10 * NS_PER_S)

static void write_line(const char *level, uint64_t suppressed, const char *format, va_list args)
{
	char line[LINE_BYTES_MAX];

	vsnprintf(line, sizeof(line), format, args);
	if (suppressed)
		text_append(line, sizeof(line), " (and %" PRIu64 " times before)", suppressed);
	text_make_printable(line);
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, level, line);
}

void log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line("", 0, format, args);
	va_end(args);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line("warning: ", 0, format, args);
	va_end(args);
}

void log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line("error: ", 0, format, args);
	va_end(args);
}

void log_limited(struct log_limit *limit, const char *format, ...)
{
	uint64_t now_ns = clock_now_ns();
	va_list args;

	if (now_ns < limit->next_ns) {
		limit->suppressed++;
		return;
	}
	va_start(args, format);
	write_line("warning: ", limit->suppressed, format, args);
	va_end(args);
	*limit = (struct log_limit){.next_ns = now_ns + LIMIT_INTERVAL_NS};
}
