/* One line of `faultline decode`, and its two renderings. */
#pragma once

#include <arpa/inet.h>

#include "common/base/text.h"
#include "common/model/topology.h"
#include "common/telemetry/records.h"
#include "common/wire/mirror.h"

#define EXPORTED_TEXT_SIZE 256

struct mirror_copy {
	struct mirror mirror;
	struct observed observed;
	uint32_t bytes; /* that the exporter sent, whatever the capture kept */
	bool truncated;
};

struct decode_line {
	uint64_t frame, unix_ns;
	const char *type, *format;
	struct ip_address exporter;
	const char *switch_name, *port_name; /* NULL if unknown */
	/* One of these three is set. */
	const struct mirror_copy *copy;
	const struct telemetry_traffic *traffic;
	const struct telemetry_counters *counters;
};

void decode_print_json(const struct decode_line *line);
void decode_print_text(const struct decode_line *line, bool first);

/* These return NULL if there is none. */
const char *decode_address_text(const struct ip_address *address, char text[INET6_ADDRSTRLEN]);
const char *decode_port_text(const struct decode_line *line, char text[PORT_TEXT_SIZE]);
const char *decode_exported_text(struct telemetry_text exported, char text[EXPORTED_TEXT_SIZE]);

/* To the microsecond, which tells the hops of one probe apart. */
const char *decode_time_text(uint64_t unix_ns, char text[TIME_TEXT_SIZE]);

static inline bool has_erspan_header(const struct mirror *mirror)
{
	return mirror->format == MIRROR_ERSPAN2 || mirror->format == MIRROR_ERSPAN3;
}

/* Smaller values in that place are the length of an 802.3 frame. */
static inline bool has_ether_type(const struct observed *observed)
{
	return observed->undecoded == DROP_NOT_IP && observed->ethernet.type >= 0x600;
}
