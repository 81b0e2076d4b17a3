#include "common/base/encoding.h"

#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *bytes, size_t length, const char *mark)
{
	return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

/* Returns the new length, or SIZE_MAX. */
static size_t from_utf16(const char *bytes, size_t length, char *text, size_t size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *in = (char *)bytes, *out = text;

	if ((intptr_t)converter == -1)
		return SIZE_MAX;

	size_t result = iconv(converter, &in, &length, &out, &size);

	iconv_close(converter);
	return result == SIZE_MAX ? SIZE_MAX : (size_t)(out - text);
}

/* Logs that several hosts wrote to one file have holes of zeros. */
static void tidy(char *text, const char *from, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (from[i] == '\r' && i + 1 < length && from[i + 1] == '\n')
			continue;
		if (from[i] == '\r')
			*text++ = '\n';
		else if (from[i])
			*text++ = from[i];
	}
	*text = '\0';
}

bool encoding_is_utf16(const char *bytes, size_t length)
{
	return starts_with(bytes, length, "\xff\xfe") || starts_with(bytes, length, "\xfe\xff");
}

char *encoding_decode(const char *bytes, size_t length, struct error *error)
{
	bool wide = encoding_is_utf16(bytes, length);
	size_t size = wide ? 2 * length : length;
	char *text = calloc(size + 1, 1);

	if (!text) {
		error_format(error, "out of memory");
		return NULL;
	}
	if (wide) {
		length = from_utf16(bytes, length, text, size);
		bytes = text;
	}
	if (length == SIZE_MAX || (length >= 4 && memchr(bytes, '\0', 4))) {
		error_format(error, "compressed, binary or damaged UTF-16; save it as UTF-8 text");
		free(text);
		return NULL;
	}

	size_t mark = starts_with(bytes, length, "\xef\xbb\xbf") ? 3 : 0;

	tidy(text, bytes + mark, length - mark);
	return text;
}
