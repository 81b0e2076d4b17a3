/* The lines of `faultline decode --json`. A field that does not apply is left out. */
#include "cli/decode_line.h"

/* jansson's integers are signed, so the upper half of the range loses its last digits. */
static void set_number(json_t *json, const char *key, uint64_t value)
{
	json_object_set_new(json, key, value > INT64_MAX ? json_real(value) : json_integer(value));
}

static void set_number_if(json_t *json, bool present, const char *key, uint64_t value)
{
	if (present)
		set_number(json, key, value);
}

static void set_flag(json_t *json, const char *key, bool value)
{
	json_object_set_new(json, key, json_boolean(value));
}

static void set_text(json_t *json, const char *key, const char *text)
{
	if (text)
		json_object_set_new(json, key, json_string(text));
}

static void set_address(json_t *json, const char *key, const struct ip_address *address)
{
	char text[INET6_ADDRSTRLEN];

	set_text(json, key, decode_address_text(address, text));
}

static void set_exported(json_t *json, const char *key, struct telemetry_text exported)
{
	char text[EXPORTED_TEXT_SIZE];

	set_text(json, key, decode_exported_text(exported, text));
}

static void set_time(json_t *json, const char *key, uint64_t unix_ns)
{
	char text[TIME_TEXT_SIZE];

	set_text(json, key, decode_time_text(unix_ns, text));
}

static void add_observed(json_t *json, const struct observed *observed)
{
	uint16_t vlan = observed->ethernet.vlan;

	set_number_if(json, vlan != NO_VLAN && vlan != 0, "vlan", vlan);
	set_number_if(json, has_ether_type(observed), "ether_type", observed->ethernet.type);
	if (observed->undecoded)
		set_text(json, "undecoded", drop_name(observed->undecoded));
	set_address(json, "src", &observed->source);
	set_address(json, "dst", &observed->destination);
	set_number_if(json, observed->has_protocol, "proto", observed->protocol);
	set_number_if(json, observed->has_ports, "sport", observed->source_port);
	set_number_if(json, observed->has_ports, "dport", observed->destination_port);
	set_number_if(json, observed->has_ttl, "ttl", observed->ttl);
	set_number_if(json, observed->has_dscp, "dscp", observed->dscp);
}

static void add_copy(json_t *json, const struct mirror_copy *copy)
{
	const struct mirror *mirror = &copy->mirror;
	bool type3 = mirror->format == MIRROR_ERSPAN3;

	set_number(json, "gre_protocol", mirror->gre_protocol);
	set_number_if(json, mirror->has_key, "key", mirror->key);
	set_number_if(json, mirror->has_sequence, "sequence", mirror->sequence);
	set_number_if(json, has_erspan_header(mirror), "session", mirror->session);
	set_number_if(json, mirror->has_index, "index", mirror->index);
	if (type3 || mirror->egress)
		set_text(json, "direction", mirror->egress ? "egress" : "ingress");
	set_number_if(json, type3, "timestamp", mirror->timestamp);
	set_number_if(json, type3, "granularity", mirror->granularity);
	set_number_if(json, mirror->timestamp_high, "timestamp_high", mirror->timestamp_high);
	set_number_if(json, mirror->vlan, "vlan", mirror->vlan);
	set_number(json, "bytes", copy->bytes);
	set_flag(json, "truncated", copy->truncated);
	add_observed(json, &copy->observed);
}

static void add_origin(json_t *json, const struct telemetry_origin *origin)
{
	if (memcmp(&origin->arrival.sender, &origin->exporter, sizeof(origin->exporter)) != 0)
		set_address(json, "sender", &origin->arrival.sender);
	set_number(json, "domain", origin->domain);
	set_number(json, "datagram", origin->sequence);
}

static void add_source(json_t *json, uint32_t class, uint32_t index, uint32_t sequence)
{
	set_number(json, "source_class", class);
	set_number(json, "source_index", index);
	set_number(json, "sequence", sequence);
}

static void add_fate(json_t *json, const struct telemetry_traffic *traffic)
{
	set_number_if(json, traffic->in_index, "in_index", traffic->in_index);
	set_number_if(json, traffic->out_index, "out_index", traffic->out_index);
	if (traffic->has & HAS_DIRECTION)
		set_text(json, "direction", traffic->egress ? "egress" : "ingress");
	set_number_if(json, traffic->has & HAS_QUEUE, "queue", traffic->queue);
	set_number_if(json, traffic->has & HAS_QUEUE_DEPTH, "queue_depth_bytes",
	              traffic->queue_depth_bytes);
	set_number_if(json, traffic->has & HAS_TRANSIT_DELAY, "transit_delay_ns",
	              traffic->transit_delay_ns);
	set_number_if(json, traffic->dropped, "drop_reason", traffic->drop_reason);
	set_exported(json, "drop_cause", traffic->drop_cause);
	set_exported(json, "drop_place", traffic->drop_place);
}

static void add_traffic(json_t *json, const struct telemetry_traffic *traffic)
{
	add_origin(json, traffic->origin);
	if (traffic->kind == TRAFFIC_FLOW) {
		set_number(json, "template", traffic->template_id);
	} else {
		add_source(json, traffic->source_class, traffic->source_index, traffic->sequence);
		set_number_if(json, traffic->kind == TRAFFIC_SAMPLE, "pool", traffic->pool);
		set_number(json, "missed", traffic->missed);
	}
	add_observed(json, &traffic->observed);
	set_number_if(json, traffic->has & HAS_PACKETS, "packets", traffic->packets);
	set_number_if(json, traffic->has & HAS_BYTES, "bytes", traffic->bytes);
	if (traffic->cumulative)
		set_flag(json, "cumulative", true);
	set_number_if(json, traffic->sampling_rate, "sampling_rate", traffic->sampling_rate);
	set_number_if(json, traffic->header.left, "header_bytes", traffic->header.left);
	if (traffic->start_unix_ns)
		set_time(json, "start", traffic->start_unix_ns);
	if (traffic->end_unix_ns)
		set_time(json, "end", traffic->end_unix_ns);
	add_fate(json, traffic);
}

static json_t *optics_json(const struct optics *optics)
{
	json_t *lanes = json_array();

	for (const struct optics_lane *lane = optics->lanes; lane < optics->lanes + optics->n_lanes;
	     lane++) {
		json_t *json = json_object();

		set_number(json, "index", lane->index);
		set_number(json, "bias_ua", lane->bias_ua);
		set_number(json, "tx_power_uw", lane->tx_power_uw);
		set_number(json, "rx_power_uw", lane->rx_power_uw);
		json_array_append_new(lanes, json);
	}
	return json_pack("{sI sI si so}", "module", (json_int_t)optics->module, "supply_mv",
	                 (json_int_t)optics->supply_mv, "temperature_mc", optics->temperature_mc,
	                 "lanes", lanes);
}

static void add_counters(json_t *json, const struct telemetry_counters *counters)
{
	add_origin(json, counters->origin);
	add_source(json, counters->source_class, counters->source_index, counters->sequence);
	set_number_if(json, counters->index, "index", counters->index);
	set_exported(json, "port_name", counters->port_name);
	if (counters->has_status) {
		set_flag(json, "admin_up", counters->admin_up);
		set_flag(json, "oper_up", counters->oper_up);
	}
	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		set_number_if(json, counters->known >> counter & 1, port_counter_name(counter),
		              counters->values[counter]);
	if (counters->has_optics)
		json_object_set_new(json, "optics", optics_json(&counters->optics));
}

void decode_print_json(const struct decode_line *line)
{
	json_t *json = json_object();
	char port[PORT_TEXT_SIZE];

	set_number(json, "frame", line->frame);
	set_time(json, "time", line->unix_ns);
	set_text(json, "type", line->type);
	set_text(json, "format", line->format);
	set_address(json, "exporter", &line->exporter);
	set_text(json, "switch", line->switch_name);
	set_text(json, "port", decode_port_text(line, port));
	if (line->copy)
		add_copy(json, line->copy);
	else if (line->traffic)
		add_traffic(json, line->traffic);
	else
		add_counters(json, line->counters);
	json_dumpf(json, stdout, 0);
	putchar('\n');
	json_decref(json);
}
