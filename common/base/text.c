#include "common/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/units.h"

#define WORD_MAX 64

size_t text_character_bytes(char first)
{
	unsigned char byte = first;

	return 1 + (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
}

size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = text_character_bytes(text[0]);

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool text_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

bool text_is_reordering(uint32_t code)
{
	return code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void text_make_printable(char *text)
{
	while (*text) {
		uint32_t code;
		size_t length = text_decode(text, &code);

		if (length && !text_is_control(code) && !text_is_reordering(code))
			text += length;
		else
			*text++ = '?';
	}
}

bool text_is_printable(const char *text)
{
	uint32_t code;
	size_t length;

	while ((length = text_decode(text, &code)) && !text_is_control(code))
		text += length;
	return *text == '\0';
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list args;

	va_start(args, format);
	vsnprintf(buffer + used, size - used, format, args);
	va_end(args);
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[WORD_MAX + 1];
	size_t b_length = strnlen(b, WORD_MAX);

	for (size_t j = 0; j <= WORD_MAX; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < WORD_MAX; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			size_t replace = diagonal + (tolower((unsigned char)a[i]) != b[j]);
			size_t insert = MIN_OF(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = MIN_OF(replace, insert);
		}
	}
	return row[b_length];
}

const char *text_closest(const char *text, const char *const *words)
{
	const char *closest = NULL;
	size_t least = 3;

	for (; *words; words++) {
		size_t distance = edit_distance(text, *words);

		if (distance < least && distance < strlen(*words)) {
			least = distance;
			closest = *words;
		}
	}
	return closest;
}

int text_to_uint(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, 10);
	if (*end)
		return -EINVAL;
	return errno || *value < min || *value > max ? -ERANGE : 0;
}

int text_to_ipv4(const char *text, uint32_t *address)
{
	struct in_addr parsed;

	if (inet_pton(AF_INET, text, &parsed) != 1)
		return -EINVAL;
	*address = ntohl(parsed.s_addr);
	return 0;
}

int text_to_ipv4_prefix(const char *text, uint32_t *address, unsigned *length)
{
	const char *slash = strchr(text, '/');
	char host[IPV4_TEXT_SIZE];
	uint64_t bits;

	if (!slash || slash - text >= IPV4_TEXT_SIZE || text_to_uint(slash + 1, 1, 32, &bits))
		return -EINVAL;
	snprintf(host, sizeof(host), "%.*s", (int)(slash - text), text);
	*length = bits;
	return text_to_ipv4(host, address);
}

const char *text_from_ipv4(uint32_t address, char text[IPV4_TEXT_SIZE])
{
	struct in_addr wire = {.s_addr = htonl(address)};

	return inet_ntop(AF_INET, &wire, text, IPV4_TEXT_SIZE);
}

const char *text_from_ipv6(const uint8_t *address, char text[IPV6_TEXT_SIZE])
{
	return inet_ntop(AF_INET6, address, text, IPV6_TEXT_SIZE);
}

unsigned text_to_ip(const char *text, uint8_t address[16])
{
	memset(address, 0, 16);
	if (inet_pton(AF_INET, text, address) == 1)
		return 4;
	return inet_pton(AF_INET6, text, address) == 1 ? 6 : 0;
}

const char *text_from_time(uint64_t unix_ns, char text[TIME_TEXT_SIZE])
{
	time_t seconds = unix_ns / NS_PER_S;
	struct tm utc;

	strftime(text, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
	text_append(text, TIME_TEXT_SIZE, ".%03uZ", (unsigned)(unix_ns % NS_PER_S / NS_PER_MS));
	return text;
}
