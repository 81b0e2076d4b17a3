/* The lines of `faultline decode` for people. */
#include <inttypes.h>

#include "cli/decode_line.h"

#define ENDPOINT_TEXT_SIZE (INET6_ADDRSTRLEN + 8)
#define NUMBER_TEXT_SIZE 24
#define LINE_FORMAT "%6s  %-15s  %-8s  %-8s  %-20s  %-21s  %-21s  %-6s  %3s  %4s  %5s"

static const char *endpoint_text(const struct observed *observed, const struct ip_address *address,
                                 uint16_t port, char text[ENDPOINT_TEXT_SIZE])
{
	char host[INET6_ADDRSTRLEN];

	if (!address->version)
		return "-";
	if (!observed->has_ports)
		return decode_address_text(address, text);
	snprintf(text, ENDPOINT_TEXT_SIZE, address->version == 6 ? "[%s]:%u" : "%s:%u",
	         decode_address_text(address, host), port);
	return text;
}

static const char *number_text(bool present, uint64_t value, char text[NUMBER_TEXT_SIZE])
{
	snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, value);
	return present ? text : "-";
}

static const char *protocol_text(const struct observed *observed, char text[NUMBER_TEXT_SIZE])
{
	static const char *const names[UINT8_MAX + 1] = {
		[IPPROTO_ICMP] = "icmp", [IPPROTO_IPIP] = "ipip", [IPPROTO_TCP] = "tcp",
		[IPPROTO_UDP] = "udp",   [IPPROTO_GRE] = "gre",   [IPPROTO_ICMPV6] = "icmp6"};

	if (has_ether_type(observed)) {
		snprintf(text, NUMBER_TEXT_SIZE, "0x%04x", observed->ethernet.type);
		return text;
	}
	if (observed->has_protocol && names[observed->protocol])
		return names[observed->protocol];
	return number_text(observed->has_protocol, observed->protocol, text);
}

static const char *bytes_text(const struct decode_line *line, char text[NUMBER_TEXT_SIZE])
{
	if (line->copy)
		return number_text(true, line->copy->bytes, text);
	return line->traffic
	               ? number_text(line->traffic->has & HAS_BYTES, line->traffic->bytes, text)
	               : "-";
}

static const char *exporter_text(const struct decode_line *line, char text[PORT_TEXT_SIZE])
{
	if (line->port_name)
		return decode_port_text(line, text);
	return line->switch_name ? line->switch_name : decode_address_text(&line->exporter, text);
}

static void note(bool present, const char *name, uint64_t value)
{
	if (present)
		printf("  %s %" PRIu64, name, value);
}

static void note_word(bool present, const char *word)
{
	if (present)
		printf("  %s", word);
}

static void note_exported(struct telemetry_text exported)
{
	char text[EXPORTED_TEXT_SIZE];

	if (decode_exported_text(exported, text))
		printf("  %s", text);
}

static void note_copy(const struct mirror_copy *copy, bool port_is_named)
{
	note(has_erspan_header(&copy->mirror), "session", copy->mirror.session);
	note(copy->mirror.has_index && !port_is_named, "index", copy->mirror.index);
	note_word(copy->mirror.egress, "egress");
	note_word(copy->truncated, "truncated");
	note_word(copy->observed.undecoded, drop_name(copy->observed.undecoded));
}

static void note_traffic(const struct telemetry_traffic *traffic)
{
	note(traffic->kind == TRAFFIC_FLOW && traffic->has & HAS_PACKETS, "packets",
	     traffic->packets);
	note_word(traffic->cumulative, "cumulative");
	note(traffic->sampling_rate, "1 in", traffic->sampling_rate);
	note(traffic->in_index, "in", traffic->in_index);
	note(traffic->out_index, "out", traffic->out_index);
	note_word(traffic->egress, "egress");
	note(traffic->has & HAS_QUEUE, "queue", traffic->queue);
	note(traffic->has & HAS_QUEUE_DEPTH, "queue_depth_bytes", traffic->queue_depth_bytes);
	note(traffic->has & HAS_TRANSIT_DELAY, "transit_delay_ns", traffic->transit_delay_ns);
	note(traffic->dropped, "drop_reason", traffic->drop_reason);
	note_exported(traffic->drop_cause);
	note_word(traffic->observed.undecoded, drop_name(traffic->observed.undecoded));
}

/* The bytes, and whichever signs of trouble are not zero. */
static void note_counters(const struct telemetry_counters *counters)
{
	static const enum port_counter shown[] = {
		PORT_IN_BYTES,  PORT_OUT_BYTES,    PORT_IN_DISCARDS,        PORT_OUT_DISCARDS,
		PORT_IN_ERRORS, PORT_OUT_ERRORS,   PORT_FCS_ERRORS,         PORT_SYMBOL_ERRORS,
		PORT_PFC_SENT,  PORT_PFC_RECEIVED, PORT_PFC_STORMS_DETECTED};

	note(counters->index, "index", counters->index);
	note_exported(counters->port_name);
	note_word(counters->has_status, counters->oper_up ? "up" : "down");
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		note(counters->values[shown[i]], port_counter_name(shown[i]),
		     counters->values[shown[i]]);
	for (uint32_t i = 0; i < counters->optics.n_lanes; i++)
		printf(i ? "/%u" : "  rx_power_uw %u", counters->optics.lanes[i].rx_power_uw);
}

static void print_columns(const struct decode_line *line, const struct observed *observed)
{
	char source[ENDPOINT_TEXT_SIZE], destination[ENDPOINT_TEXT_SIZE];
	char numbers[5][NUMBER_TEXT_SIZE], exporter[PORT_TEXT_SIZE], time[TIME_TEXT_SIZE];
	char *time_of_day = strchr(decode_time_text(line->unix_ns, time), 'T') + 1;

	time_of_day[strlen(time_of_day) - 1] = '\0';
	printf(LINE_FORMAT, number_text(true, line->frame, numbers[0]), time_of_day, line->type,
	       line->format, exporter_text(line, exporter),
	       endpoint_text(observed, &observed->source, observed->source_port, source),
	       endpoint_text(observed, &observed->destination, observed->destination_port,
	                     destination),
	       protocol_text(observed, numbers[1]),
	       number_text(observed->has_ttl, observed->ttl, numbers[2]),
	       number_text(observed->has_dscp, observed->dscp, numbers[3]),
	       bytes_text(line, numbers[4]));
}

/* The widths are fixed so that lines can be printed while a capture still runs. */
void decode_print_text(const struct decode_line *line, bool first)
{
	struct observed nothing = observed_nothing();

	if (first)
		printf(LINE_FORMAT "  NOTES\n", "FRAME", "TIME (UTC)", "TYPE", "FORMAT", "EXPORTER",
		       "SOURCE", "DESTINATION", "PROTO", "TTL", "DSCP", "BYTES");
	if (line->copy) {
		print_columns(line, &line->copy->observed);
		note_copy(line->copy, line->port_name);
	} else if (line->traffic) {
		print_columns(line, &line->traffic->observed);
		note_traffic(line->traffic);
	} else {
		print_columns(line, &nothing);
		note_counters(line->counters);
	}
	putchar('\n');
}
