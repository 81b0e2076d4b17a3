#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	text_make_printable(error->text);
}

void error_prefix(struct error *error, const char *format, ...)
{
	struct error message = *error;
	char prefix[sizeof(error->text) / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(prefix, sizeof(prefix), format, args);
	va_end(args);
	error_format(error, "%s: %s", prefix, message.text);
}
