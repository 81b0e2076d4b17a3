/* `faultline decode`: the collector's reading of a capture, one record a line. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "cli/capture.h"
#include "cli/commands.h"
#include "common/base/text.h"
#include "common/model/topology.h"
#include "common/wire/mirror.h"

#define ENDPOINT_TEXT_SIZE (INET6_ADDRSTRLEN + 8)
#define NUMBER_TEXT_SIZE 24
#define LINE_FORMAT "%6s  %-15s  %-7s  %-20s  %-21s  %-21s  %-6s  %3s  %4s  %5s%s\n"

/* The packet that a record tells of. */
struct observed {
	struct ethernet ethernet; /* type 0 if unknown */
	enum drop drop;           /* why ip is not valid */
	struct ip_header ip;
	bool has_ports;
	uint16_t source_port, destination_port;
	uint32_t bytes; /* that the exporter sent, whatever the capture kept */
	bool truncated;
};

struct record {
	const struct capture_packet *packet;
	struct ip_header outer;
	const char *switch_name, *port_name; /* NULL if unknown */
	struct mirror mirror;
	struct observed observed;
};

struct decoder {
	const struct topology *topology; /* or NULL */
	bool json;
	uint64_t n_records, n_strangers;
	uint64_t skipped[DROP_COUNT];
};

static bool has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP ||
	       protocol == IPPROTO_DCCP || protocol == IPPROTO_UDPLITE;
}

static void read_observed(struct cursor *cursor, const struct mirror *mirror,
                          struct observed *observed)
{
	const uint8_t *start = cursor->at;

	observed->ethernet.vlan = NO_VLAN;
	observed->drop = mirror_read_link_layer(cursor, mirror, &observed->ethernet);
	if (!observed->drop)
		observed->drop = packet_read_ip(cursor, observed->ethernet.type, &observed->ip);
	observed->truncated = mirror->truncated;
	if (observed->drop)
		return;
	/* Only ERSPAN II and III have a flag for this; the lengths tell in every format. */
	observed->truncated |= cursor->at - start + observed->ip.payload_bytes > observed->bytes;
	observed->source_port = cursor_be16(cursor);
	observed->destination_port = cursor_be16(cursor);
	observed->has_ports = has_ports(observed->ip.protocol) && !observed->ip.later_fragment &&
	                      !cursor->overrun;
}

static uint32_t find_exporter(const struct topology *topology, const struct ip_header *outer)
{
	if (!topology || outer->version != 4)
		return NONE;
	return intmap_get(&topology->switch_by_address, load_be32(outer->source));
}

static enum drop read_mirror(const struct topology *topology, struct cursor *cursor,
                             struct record *record)
{
	static const struct mirror_profile automatic;
	uint32_t node = find_exporter(topology, &record->outer);
	const uint8_t *start = cursor->at;
	enum drop drop = mirror_read(
		cursor, node == NONE ? &automatic : &topology->nodes[node].mirror, &record->mirror);

	if (drop)
		return drop;
	record->observed.bytes = record->outer.payload_bytes - (cursor->at - start);
	read_observed(cursor, &record->mirror, &record->observed);
	if (node == NONE)
		return DROP_NONE;

	uint32_t link = record->mirror.has_index
	                        ? topology_link_by_index(topology, node, record->mirror.index)
	                        : NONE;

	record->switch_name = topology->nodes[node].name;
	record->port_name = link == NONE ? NULL : topology->links[link].port;
	return DROP_NONE;
}

static const char *address_text(const struct ip_header *ip, const uint8_t *address,
                                char text[INET6_ADDRSTRLEN])
{
	return inet_ntop(ip->version == 6 ? AF_INET6 : AF_INET, address, text, INET6_ADDRSTRLEN);
}

/* To the microsecond, which tells the hops of one probe apart. */
static const char *time_text(uint64_t unix_ns, char text[TIME_TEXT_SIZE])
{
	text_from_time(unix_ns, text);
	text[strlen(text) - 1] = '\0';
	text_append(text, TIME_TEXT_SIZE, "%03uZ", (unsigned)(unix_ns % NS_PER_MS / NS_PER_US));
	return text;
}

static bool has_erspan_header(const struct mirror *mirror)
{
	return mirror->format == MIRROR_ERSPAN2 || mirror->format == MIRROR_ERSPAN3;
}

static void set_number(json_t *line, const char *key, json_int_t value)
{
	json_object_set_new(line, key, json_integer(value));
}

static void set_text(json_t *line, const char *key, const char *text)
{
	if (text)
		json_object_set_new(line, key, json_string(text));
}

static void add_mirror(json_t *line, const struct mirror *mirror)
{
	set_number(line, "gre_protocol", mirror->gre_protocol);
	if (mirror->has_key)
		set_number(line, "key", mirror->key);
	if (mirror->has_sequence)
		set_number(line, "sequence", mirror->sequence);
	if (has_erspan_header(mirror))
		set_number(line, "session", mirror->session);
	if (mirror->has_index)
		set_number(line, "index", mirror->index);
	if (mirror->format == MIRROR_ERSPAN3 || mirror->egress)
		set_text(line, "direction", mirror->egress ? "egress" : "ingress");
	if (mirror->format == MIRROR_ERSPAN3) {
		set_number(line, "timestamp", mirror->timestamp);
		set_number(line, "granularity", mirror->granularity);
	}
	if (mirror->timestamp_high)
		set_number(line, "timestamp_high", mirror->timestamp_high);
	if (mirror->vlan)
		set_number(line, "vlan", mirror->vlan);
}

/* Smaller values in that place are the length of an 802.3 frame. */
static bool has_ether_type(const struct observed *observed)
{
	return observed->drop == DROP_NOT_IP && observed->ethernet.type >= 0x600;
}

static void add_observed(json_t *line, const struct observed *observed)
{
	const struct ip_header *ip = &observed->ip;
	char text[INET6_ADDRSTRLEN];

	if (observed->ethernet.vlan != NO_VLAN && observed->ethernet.vlan != 0)
		set_number(line, "vlan", observed->ethernet.vlan);
	set_number(line, "bytes", observed->bytes);
	json_object_set_new(line, "truncated", json_boolean(observed->truncated));
	if (has_ether_type(observed))
		set_number(line, "ether_type", observed->ethernet.type);
	if (observed->drop) {
		set_text(line, "undecoded", drop_name(observed->drop));
		return;
	}
	set_text(line, "src", address_text(ip, ip->source, text));
	set_text(line, "dst", address_text(ip, ip->destination, text));
	set_number(line, "proto", ip->protocol);
	if (observed->has_ports) {
		set_number(line, "sport", observed->source_port);
		set_number(line, "dport", observed->destination_port);
	}
	set_number(line, "ttl", ip->ttl);
	set_number(line, "dscp", ip->dscp);
}

static const char *exporter_text(const struct record *record, char text[PORT_TEXT_SIZE])
{
	if (!record->switch_name)
		return address_text(&record->outer, record->outer.source, text);
	snprintf(text, PORT_TEXT_SIZE, "%s%s%s", record->switch_name, record->port_name ? ":" : "",
	         record->port_name ? record->port_name : "");
	return text;
}

static void print_json(const struct record *record)
{
	json_t *line = json_object();
	char text[PORT_TEXT_SIZE];

	set_number(line, "frame", record->packet->frame);
	set_text(line, "time", time_text(record->packet->unix_ns, text));
	set_text(line, "type", "mirror");
	set_text(line, "format", mirror_format_name(record->mirror.format));
	set_text(line, "exporter", address_text(&record->outer, record->outer.source, text));
	set_text(line, "switch", record->switch_name);
	set_text(line, "port", record->port_name ? exporter_text(record, text) : NULL);
	add_mirror(line, &record->mirror);
	add_observed(line, &record->observed);
	json_dumpf(line, stdout, 0);
	putchar('\n');
	json_decref(line);
}

static const char *endpoint_text(const struct observed *observed, const uint8_t *address,
                                 uint16_t port, char text[ENDPOINT_TEXT_SIZE])
{
	char host[INET6_ADDRSTRLEN];

	if (observed->drop)
		return "-";
	if (!observed->has_ports)
		return address_text(&observed->ip, address, text);
	snprintf(text, ENDPOINT_TEXT_SIZE, observed->ip.version == 6 ? "[%s]:%u" : "%s:%u",
	         address_text(&observed->ip, address, host), port);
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
	if (!observed->drop && names[observed->ip.protocol])
		return names[observed->ip.protocol];
	return number_text(!observed->drop, observed->ip.protocol, text);
}

static const char *notes_text(const struct record *record, char *text, size_t size)
{
	const struct mirror *mirror = &record->mirror;

	text[0] = '\0';
	if (has_erspan_header(mirror))
		text_append(text, size, "  session %u", mirror->session);
	if (mirror->has_index && !record->port_name)
		text_append(text, size, "  index %u", mirror->index);
	if (mirror->egress)
		text_append(text, size, "  egress");
	if (record->observed.truncated)
		text_append(text, size, "  truncated");
	if (record->observed.drop)
		text_append(text, size, "  %s", drop_name(record->observed.drop));
	return text;
}

/* The widths are fixed so that lines can be printed while a capture still runs. */
static void print_line(const struct record *record, bool first)
{
	const struct observed *observed = &record->observed;
	const struct ip_header *ip = &observed->ip;
	char source[ENDPOINT_TEXT_SIZE], destination[ENDPOINT_TEXT_SIZE];
	char numbers[5][NUMBER_TEXT_SIZE], exporter[PORT_TEXT_SIZE], notes[128];
	char time[TIME_TEXT_SIZE];
	char *time_of_day = strchr(time_text(record->packet->unix_ns, time), 'T') + 1;

	time_of_day[strlen(time_of_day) - 1] = '\0';
	if (first)
		printf(LINE_FORMAT, "FRAME", "TIME (UTC)", "FORMAT", "EXPORTER", "SOURCE",
		       "DESTINATION", "PROTO", "TTL", "DSCP", "BYTES", "  NOTES");
	printf(LINE_FORMAT, number_text(true, record->packet->frame, numbers[0]), time_of_day,
	       mirror_format_name(record->mirror.format), exporter_text(record, exporter),
	       endpoint_text(observed, ip->source, observed->source_port, source),
	       endpoint_text(observed, ip->destination, observed->destination_port, destination),
	       protocol_text(observed, numbers[1]),
	       number_text(!observed->drop, ip->ttl, numbers[2]),
	       number_text(!observed->drop, ip->dscp, numbers[3]),
	       number_text(true, observed->bytes, numbers[4]),
	       notes_text(record, notes, sizeof(notes)));
}

static void print_record(struct decoder *decoder, const struct record *record)
{
	if (decoder->json)
		print_json(record);
	else
		print_line(record, decoder->n_records == 0);
	decoder->n_records++;
	decoder->n_strangers += decoder->topology && !record->switch_name;
}

static enum drop decode_packet(struct decoder *decoder, const struct capture_packet *packet)
{
	struct record record = {.packet = packet};
	struct cursor cursor = packet->payload;
	enum drop drop = packet->drop;

	if (!drop)
		drop = packet_read_ip(&cursor, packet->ether_type, &record.outer);
	if (drop)
		return drop;
	if (record.outer.later_fragment)
		return DROP_IP_FRAGMENT;
	if (record.outer.protocol != IPPROTO_GRE)
		return DROP_NOT_GRE;
	drop = read_mirror(decoder->topology, &cursor, &record);
	if (!drop)
		print_record(decoder, &record);
	return drop;
}

static void print_summary(const struct decoder *decoder)
{
	fflush(stdout);
	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		if (decoder->skipped[drop])
			fprintf(stderr, "faultline: skipped %" PRIu64 " %s: %s\n",
			        decoder->skipped[drop], drop_name(drop), drop_help(drop));
	if (decoder->n_strangers)
		fprintf(stderr, "faultline: the collector would ignore %" PRIu64 " %s: %s\n",
		        decoder->n_strangers, drop_name(DROP_UNKNOWN_EXPORTER),
		        drop_help(DROP_UNKNOWN_EXPORTER));
	if (decoder->n_records == 0)
		fprintf(stderr, "faultline: the capture holds no mirror copy\n");
}

static enum exit_status decode_file(struct decoder *decoder, const char *path)
{
	struct error error;
	struct capture *capture = capture_open(path, &error);
	struct capture_packet packet;
	enum capture_result result;

	if (!capture)
		return command_fail(EXIT_USAGE, "%s", error.text);
	/* Standard input may be a running tcpdump. */
	if (strcmp(path, "-") == 0)
		setlinebuf(stdout);
	while ((result = capture_next(capture, &packet, &error)) == CAPTURE_PACKET &&
	       !ferror(stdout))
		decoder->skipped[decode_packet(decoder, &packet)]++;
	capture_close(capture);
	print_summary(decoder);
	if (result == CAPTURE_CUT_OFF)
		return command_fail(EXIT_DONE, "warning: %s", error.text);
	return result == CAPTURE_DAMAGED ? command_fail(EXIT_USAGE, "%s", error.text) : EXIT_DONE;
}

static enum exit_status run_decode(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "topology");
	struct error error;
	struct topology *topology = path ? topology_load(path, ADDRESSES_REQUIRED, &error) : NULL;
	struct decoder decoder = {.topology = topology, .json = command_value(invocation, "json")};

	if (path && !topology)
		return command_fail(EXIT_USAGE, "%s", error.text);

	enum exit_status status = decode_file(&decoder, invocation->operands[0]);

	topology_free(topology);
	return status;
}

static const struct command_option options[] = {
	{"topology", 0, "FILE", "Apply its mirror profiles, and name switches and ports"},
	{"json", 0, NULL, "Print one JSON object a line"},
	{0},
};

const struct command decode_command = {
	.name = "decode",
	.operands = "CAPTURE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show the mirror copies in a capture",
	.details = "CAPTURE is a pcap or pcapng file, or - for standard input. Other packets are\n"
		   "counted by reason on standard error.",
	.options = options,
	.run = run_decode,
};
