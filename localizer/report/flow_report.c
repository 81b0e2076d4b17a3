#include "localizer/report/flow_report.h"

#include "common/flows/json.h"

const char *const flow_order_names[FLOW_ORDERS + 1] = {
	[ORDER_BYTES] = "bytes", [ORDER_PACKETS] = "packets",
	[ORDER_RATE] = "rate",   [ORDER_RETRANSMISSIONS] = "retransmissions",
	[ORDER_NAKS] = "naks",   [ORDER_ECN_MARKS] = "ecn_marks",
	[ORDER_CNPS] = "cnps",   [ORDER_LAST_SEEN] = "last_seen"};

static bool is_address(const struct ip_address *wanted, uint8_t version, const uint8_t *bytes)
{
	return wanted->version == version && memcmp(wanted->bytes, bytes, FLOW_ADDRESS_BYTES) == 0;
}

static bool comes_from(const struct flow_record *record, const struct ip_address *address)
{
	const struct flow_underlay *outer = &record->underlay;

	return is_address(address, record->key.version, record->key.source) ||
	       (outer->kind != TUNNEL_NONE && is_address(address, outer->version, outer->source));
}

static bool goes_to(const struct flow_record *record, const struct ip_address *address)
{
	const struct flow_underlay *outer = &record->underlay;

	return is_address(address, record->key.version, record->key.destination) ||
	       (outer->kind != TUNNEL_NONE &&
	        is_address(address, outer->version, outer->destination));
}

static bool addresses_match(const struct flow_query *query, const struct flow_record *record)
{
	return (!query->source.version || comes_from(record, &query->source)) &&
	       (!query->destination.version || goes_to(record, &query->destination)) &&
	       (!query->either.version || comes_from(record, &query->either) ||
	        goes_to(record, &query->either));
}

static bool has_nic(struct flow_nics ends, uint32_t nic)
{
	return nic != NONE && (ends.source == nic || ends.destination == nic);
}

static bool is_on_host(const struct topology *topology, uint32_t nic, uint32_t host)
{
	return nic != NONE && topology->nics[nic].host == host;
}

static bool places_match(const struct flow_query *query, const struct topology *topology,
                         const struct flow_record *record)
{
	struct flow_nics ends = flow_find_nics(topology, record);
	bool at_node = query->node == NONE;
	bool on_link = query->link == NONE || has_nic(ends, topology->links[query->link].nic);

	for (uint32_t i = 0; i < record->n_hops && !(at_node && on_link); i++) {
		struct hop_place place = flow_find_hop(topology, &record->hops[i]);

		at_node |= place.node == query->node;
		on_link |=
			place.port != NONE && (place.port == query->link ||
		                               topology->links[place.port].reverse == query->link);
	}
	return at_node && on_link && (query->nic == NONE || has_nic(ends, query->nic)) &&
	       (query->host == NONE || is_on_host(topology, ends.source, query->host) ||
	        is_on_host(topology, ends.destination, query->host));
}

bool flow_query_matches(const struct flow_query *query, const struct topology *topology,
                        const struct flow_record *record)
{
	const struct flow_id *key = &record->key;
	bool any_place = (query->nic & query->host & query->node & query->link) == NONE;

	return (query->queue_pair == NONE ||
	        (key->transport == FLOW_ROCE && key->selector == query->queue_pair)) &&
	       (query->feed == FEED_COUNT || query->feed == record->feed) &&
	       addresses_match(query, record) &&
	       (any_place || places_match(query, topology, record));
}

uint64_t flow_query_rank(const struct flow_query *query, const struct flow_total *total,
                         uint64_t now_ns)
{
	static const enum flow_count counts[FLOW_ORDERS] = {[ORDER_BYTES] = COUNT_BYTES,
	                                                    [ORDER_PACKETS] = COUNT_PACKETS,
	                                                    [ORDER_RETRANSMISSIONS] =
	                                                            COUNT_RETRANSMISSIONS,
	                                                    [ORDER_NAKS] = COUNT_NAKS,
	                                                    [ORDER_ECN_MARKS] = COUNT_ECN_MARKS,
	                                                    [ORDER_CNPS] = COUNT_CNPS};
	uint64_t rate;

	if (query->order == ORDER_RATE)
		return flow_total_bits_per_s(total, now_ns, &rate) ? rate : 0;
	if (query->order == ORDER_LAST_SEEN)
		return total->sum.last_ns;
	return total->sum.counts[counts[query->order]];
}

/* jansson refuses an integer above this, and an exporter may claim any count. */
static void limit_counts(struct flow_record *record)
{
	for (unsigned count = 0; count < FLOW_COUNTS; count++)
		record->counts[count] = MIN_OF(record->counts[count], INT64_MAX);
	for (uint32_t i = 0; i < record->n_hops; i++)
		record->hops[i].packets = MIN_OF(record->hops[i].packets, INT64_MAX);
	record->estimated_packets = MIN_OF(record->estimated_packets, INT64_MAX);
	record->estimated_bytes = MIN_OF(record->estimated_bytes, INT64_MAX);
}

void report_put_flow(struct line *line, const struct reporter *reporter,
                     const struct flow_record *record, uint64_t now_ns)
{
	struct flow_record dated;

	memcpy(&dated, record, flow_record_bytes(record->n_hops));
	dated.first_ns += reporter->unix_offset_ns;
	dated.last_ns += reporter->unix_offset_ns;
	dated.made_ns = now_ns + reporter->unix_offset_ns;
	limit_counts(&dated);
	flow_json_put(line, &dated, reporter->topology);
}

json_t *report_flow_total(const struct reporter *reporter, const struct flow_total *total,
                          uint64_t now_ns)
{
	struct line line;
	uint64_t rate;

	line_start(&line);
	report_put_flow(&line, reporter, &total->sum, now_ns);
	if (flow_total_bits_per_s(total, now_ns, &rate))
		line_number(&line, "bits_per_s", rate);
	line_put(&line, "}");
	return json_loadb(line.bytes, line.at - line.bytes, 0, NULL);
}
