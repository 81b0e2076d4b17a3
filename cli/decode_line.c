#include "cli/decode_line.h"

const char *decode_address_text(const struct ip_address *address, char text[INET6_ADDRSTRLEN])
{
	if (!address->version)
		return NULL;
	return inet_ntop(address->version == 6 ? AF_INET6 : AF_INET, address->bytes, text,
	                 INET6_ADDRSTRLEN);
}

const char *decode_port_text(const struct decode_line *line, char text[PORT_TEXT_SIZE])
{
	if (!line->port_name)
		return NULL;
	snprintf(text, PORT_TEXT_SIZE, "%s:%s", line->switch_name, line->port_name);
	return text;
}

const char *decode_exported_text(struct telemetry_text exported, char text[EXPORTED_TEXT_SIZE])
{
	if (!exported.length)
		return NULL;
	snprintf(text, EXPORTED_TEXT_SIZE, "%.*s", (int)exported.length,
	         (const char *)exported.bytes);
	text_make_printable(text);
	return text;
}

const char *decode_time_text(uint64_t unix_ns, char text[TIME_TEXT_SIZE])
{
	text_from_time(unix_ns, text);
	text[strlen(text) - 1] = '\0';
	text_append(text, TIME_TEXT_SIZE, "%03uZ", (unsigned)(unix_ns % NS_PER_MS / NS_PER_US));
	return text;
}
