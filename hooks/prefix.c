#include "hooks/prefix.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

bool prefix_parse(const char *text, struct prefix *prefix)
{
	const char *slash = strchrnul(text, '/');
	char address[IPV6_TEXT_SIZE];

	*prefix = (struct prefix){0};
	if (slash - text >= IPV6_TEXT_SIZE)
		return false;
	snprintf(address, sizeof(address), "%.*s", (int)(slash - text), text);

	unsigned version = text_to_ip(address, prefix->bytes);
	uint64_t length = prefix_bits(version);

	if (!version || (*slash && text_to_uint(slash + 1, 0, length, &length)))
		return false;
	prefix->version = version;
	prefix->length = length;
	return true;
}

struct prefix prefix_cut(const struct prefix *prefix, unsigned length)
{
	struct prefix cut = {.version = prefix->version, .length = length};

	memcpy(cut.bytes, prefix->bytes, length / 8);
	if (length % 8)
		cut.bytes[length / 8] = prefix->bytes[length / 8] & 0xff00 >> length % 8;
	return cut;
}

bool prefix_equal(const struct prefix *a, const struct prefix *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

bool prefix_holds(const struct prefix *outer, const struct prefix *inner)
{
	if (outer->version != inner->version || outer->length > inner->length)
		return false;

	struct prefix a = prefix_cut(outer, outer->length), b = prefix_cut(inner, outer->length);

	return prefix_equal(&a, &b);
}

const char *prefix_address_text(const struct prefix *prefix, char text[PREFIX_TEXT_SIZE])
{
	inet_ntop(prefix->version == 4 ? AF_INET : AF_INET6, prefix->bytes, text, PREFIX_TEXT_SIZE);
	return text;
}

const char *prefix_text(const struct prefix *prefix, char text[PREFIX_TEXT_SIZE])
{
	prefix_address_text(prefix, text);
	text_append(text, PREFIX_TEXT_SIZE, "/%u", prefix->length);
	return text;
}
