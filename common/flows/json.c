#include "common/flows/json.h"

#include <stdlib.h>

#include "common/base/text.h"

/* An escape may double each byte. */
#define NAME_JSON_SIZE (2 * PORT_TEXT_SIZE)

_Static_assert((4 * NAME_JSON_SIZE + 256) * FLOW_HOPS_MAX + 8192 < LINE_BYTES,
               "a record fits a line");

static const char *const feed_names[FEED_COUNT] = {"direct", "mirror", "sflow5", "ipfix",
                                                   "netflow9"};

const char *flow_feed_name(enum flow_feed feed)
{
	return feed_names[feed];
}

const char *flow_address_text(uint8_t version, const uint8_t *address, char text[INET6_ADDRSTRLEN])
{
	return version == 6 ? text_from_ipv6(address, text)
	                    : text_from_ipv4(load_be32(address), text);
}

static void put_address(struct line *line, const char *key, uint8_t version, const uint8_t *address)
{
	char text[INET6_ADDRSTRLEN];

	if (version == 6) {
		line_word(line, key, flow_address_text(version, address, text));
		return;
	}
	line_key(line, key);
	for (unsigned i = 0; i < 4; i++) {
		line_put(line, i ? "." : "\"");
		line_digits(line, address[i], 1);
	}
	line_put(line, "\"");
}

/* To the microsecond. Most times share their minute with the one before. */
static void put_time(struct line *line, const char *key, uint64_t unix_ns)
{
	static _Thread_local char minute_text[TIME_TEXT_SIZE];
	static _Thread_local uint64_t minute = UINT64_MAX;
	uint64_t seconds = unix_ns / NS_PER_S;

	if (seconds / 60 != minute) {
		minute = seconds / 60;
		text_from_time(unix_ns, minute_text);
		minute_text[strlen(minute_text) - strlen("00.000Z")] = '\0';
	}
	line_literal(line, key, "\"");
	line_put(line, minute_text);
	line_digits(line, seconds % 60, 2);
	line_put(line, ".");
	line_digits(line, unix_ns % NS_PER_S / NS_PER_US, 6);
	line_put(line, "Z\"");
}

static void put_seconds(struct line *line, const char *key, uint64_t ns)
{
	line_number(line, key, ns / NS_PER_S);
	line_put(line, ".");
	line_digits(line, ns % NS_PER_S / NS_PER_US, 6);
}

/* A topology's names are printable UTF-8, so only these two bytes need an escape. */
static void put_name(struct line *line, const char *key, const char *name)
{
	line_literal(line, key, "\"");
	for (; *name; name++) {
		if (*name == '"' || *name == '\\')
			*line->at++ = '\\';
		*line->at++ = *name;
	}
	line_put(line, "\"");
}

static void put_key(struct line *line, const struct flow_id *key)
{
	put_address(line, "src", key->version, key->source);
	put_address(line, "dst", key->version, key->destination);
	line_number(line, "proto", key->protocol);
	if (key->has_ports) {
		line_number(line, "sport", key->selector >> 16);
		line_number(line, "dport", key->selector & UINT16_MAX);
	}
	if (key->transport == FLOW_PLAIN)
		return;
	line_word(line, "transport", key->transport == FLOW_ROCE ? "rocev2" : "uet");
	if (key->selector != NONE)
		line_number(line, key->transport == FLOW_ROCE ? "qp" : "pdc", key->selector);
}

static void put_nics(struct line *line, const struct flow_record *record,
                     const struct topology *topology)
{
	struct flow_nics nics = flow_find_nics(topology, record);
	char name[PORT_TEXT_SIZE];

	if (nics.source != NONE)
		put_name(line, "src_nic", topology_nic_name(topology, nics.source, name));
	if (nics.destination != NONE)
		put_name(line, "dst_nic", topology_nic_name(topology, nics.destination, name));
}

static void put_completions(struct line *line, const char *key,
                            const struct flow_completions *completions)
{
	if (completions->count == 0)
		return;
	line_literal(line, key, "{");
	line_number(line, "messages", completions->count);
	line_number(line, "mean_ns", completions->total_ns / completions->count);
	line_number(line, "max_ns", completions->longest_ns);
	line_put(line, "}");
}

static void put_counts(struct line *line, const struct flow_record *record)
{
	static const char *const names[FLOW_COUNTS] = {[COUNT_PACKETS] = "packets",
	                                               [COUNT_BYTES] = "bytes",
	                                               [COUNT_ECN_MARKS] = "ecn_marks",
	                                               [COUNT_TRIMMED] = "trimmed",
	                                               [COUNT_GOODPUT_BYTES] = "goodput_bytes",
	                                               [COUNT_MESSAGES] = "messages",
	                                               [COUNT_ACKS] = "acks",
	                                               [COUNT_NAKS] = "naks",
	                                               [COUNT_CNPS] = "cnps",
	                                               [COUNT_ECN_ECHOES] = "ecn_echoes",
	                                               [COUNT_TRIM_NAKS] = "trim_naks",
	                                               [COUNT_MESSAGE_BYTES] = "message_bytes",
	                                               [COUNT_RETRANSMISSIONS] = "retransmissions",
	                                               [COUNT_REORDERED] = "reordered",
	                                               [COUNT_ACKED_PACKETS] = "acked_packets",
	                                               [COUNT_ACKED_MESSAGES] = "acked_messages",
	                                               [COUNT_NAKS_RECEIVED] = "naks_received",
	                                               [COUNT_CNPS_RECEIVED] = "cnps_received"};

	for (unsigned count = 0; count < FLOW_COUNTS; count++)
		if (record->known >> count & 1)
			line_number(line, names[count], record->counts[count]);
	put_completions(line, "completion", &record->completions);
	put_completions(line, "acknowledged", &record->acknowledged);
}

static void put_provenance(struct line *line, const struct flow_record *record)
{
	line_word(line, "source", feed_names[record->feed]);
	line_literal(line, "estimated", record->estimated ? "true" : "false");
	if (record->samples)
		line_number(line, "samples", record->samples);
	if (record->unscaled)
		line_literal(line, "unscaled", "true");
	if (record->samples && !record->estimated) {
		line_number(line, "estimated_packets", record->estimated_packets);
		line_number(line, "estimated_bytes", record->estimated_bytes);
	}
	put_time(line, "first_seen", record->first_ns);
	put_time(line, "last_seen", record->last_ns);
	put_seconds(line, "age_s", elapsed_ns(record->made_ns, record->last_ns));
	if (record->ending == ENDING_EVICTED)
		line_literal(line, "evicted", "true");
}

static void put_underlay(struct line *line, const struct flow_underlay *underlay)
{
	if (underlay->kind == TUNNEL_NONE)
		return;
	line_literal(line, "underlay", "{");
	line_word(line, "tunnel", tunnel_name(underlay->kind));
	put_address(line, "src", underlay->version, underlay->source);
	put_address(line, "dst", underlay->version, underlay->destination);
	if (underlay->kind != TUNNEL_IPIP)
		line_number(line, "vni", underlay->vni);
	line_put(line, "}");
}

static void put_bottlenecks(struct line *line, const struct csig *bottlenecks)
{
	static const char *const names[CSIG_TYPES] = {"bandwidth", "relative_bandwidth", "delay",
	                                              "queue"};
	unsigned n_present = 0;

	for (unsigned type = 0; type < CSIG_TYPES; type++) {
		if (!bottlenecks[type].present)
			continue;
		if (n_present++ == 0)
			line_literal(line, "csig", "{");
		line_literal(line, names[type], "{");
		line_number(line, "signal", bottlenecks[type].signal);
		line_number(line, "locator", bottlenecks[type].locator);
		line_put(line, "}");
	}
	line_put(line, n_present ? "}" : "");
}

static void put_hop(struct line *line, const struct flow_hop *hop, const struct topology *topology)
{
	struct hop_place place = flow_find_hop(topology, hop);
	char port[PORT_TEXT_SIZE];

	put_address(line, "exporter", hop->exporter.version, hop->exporter.bytes);
	if (place.node != NONE)
		put_name(line, "switch", topology->nodes[place.node].name);
	if (hop->port != NONE)
		line_number(line, "index", hop->port);
	if (place.port != NONE) {
		put_name(line, "port", topology_from_port(topology, place.port, port));
		line_literal(line, "link", "{");
		put_name(line, "from", topology_from_port(topology, place.link, port));
		put_name(line, "to", topology_to_port(topology, place.link, port));
		line_put(line, "}");
	}
	if (hop->egress)
		line_word(line, "direction", "egress");
	if (hop->ttl)
		line_number(line, "ttl", hop->ttl);
	line_word(line, "source", feed_names[hop->feed]);
	line_number(line, "packets", hop->packets);
	if (hop->clock == HOP_UNTIMED)
		return;
	line_literal(line, "delay_ns", hop->delay_ns < 0 ? "-" : "");
	line_digits(line, llabs(hop->delay_ns), 1);
	line_word(line, "clock", hop->clock == HOP_SWITCH_CLOCK ? "switch" : "arrival");
}

static void put_path(struct line *line, const struct flow_record *record,
                     const struct topology *topology)
{
	if (record->path_cut)
		line_literal(line, "path_cut", "true");
	if (record->n_hops == 0)
		return;
	line_literal(line, "path", "[");
	for (unsigned i = 0; i < record->n_hops; i++) {
		line_next(line);
		line_put(line, "{");
		put_hop(line, &record->hops[i], topology);
		line_put(line, "}");
	}
	line_put(line, "]");
}

void flow_json_put(struct line *line, const struct flow_record *record,
                   const struct topology *topology)
{
	put_key(line, &record->key);
	if (record->peer != NONE)
		line_number(line, record->key.transport == FLOW_ROCE ? "peer_qp" : "peer_pdc",
		            record->peer);
	put_nics(line, record, topology);
	put_counts(line, record);
	put_provenance(line, record);
	put_underlay(line, &record->underlay);
	put_bottlenecks(line, record->bottlenecks);
	put_path(line, record, topology);
}
