#include "common/telemetry/exported.h"

#include "common/base/units.h"

#define NTP_TO_UNIX_S 2208988800U
#define STATUS_DROPPED 2 /* in the top two bits of forwardingStatus's byte */

/* The many ways to tell one end of a flow's interval. */
struct time_fields {
	enum field ns, us, ms, s, ago_us, uptime;
};

static const struct time_fields start_fields = {FIELD_START_NS,     FIELD_START_US,
                                                FIELD_START_MS,     FIELD_START_S,
                                                FIELD_START_AGO_US, FIELD_START_UPTIME};
static const struct time_fields end_fields = {FIELD_END_NS, FIELD_END_US,     FIELD_END_MS,
                                              FIELD_END_S,  FIELD_END_AGO_US, FIELD_END_UPTIME};

static struct ip_address address_in(const struct values *values, enum field field, uint8_t version)
{
	return values_have(values, field) ? ip_address_of(version, values->at[field])
	                                  : (struct ip_address){0};
}

/* Where a family's addresses start in the record, or NULL if they are absent or all zero. */
static const uint8_t *family_at(const struct values *values, enum field source,
                                enum field destination)
{
	static const uint8_t zeros[16];
	const enum field fields[] = {source, destination};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (values_have(values, fields[i]) &&
		    memcmp(values->at[fields[i]], zeros, values->length[fields[i]]) != 0)
			return values->at[fields[i]];
	return NULL;
}

/* A template with both families either leaves one zero, or lists a tunnel's outer header first. */
static uint8_t outer_version(const struct values *values)
{
	const uint8_t *ipv4 = family_at(values, FIELD_SOURCE_IPV4, FIELD_DESTINATION_IPV4);
	const uint8_t *ipv6 = family_at(values, FIELD_SOURCE_IPV6, FIELD_DESTINATION_IPV6);

	if (ipv4 || ipv6)
		return ipv6 && (!ipv4 || ipv6 < ipv4) ? 6 : 4;
	return values_have(values, FIELD_SOURCE_IPV4) &&
	                       values_number(values, FIELD_IP_VERSION) != 6
	               ? 4
	               : 6;
}

static void read_ports(struct observed *observed, const struct values *values)
{
	bool tcp = observed->protocol == IPPROTO_TCP || !values_have(values, FIELD_UDP_SOURCE_PORT);
	enum field source = values_either(values, FIELD_SOURCE_PORT,
	                                  tcp ? FIELD_TCP_SOURCE_PORT : FIELD_UDP_SOURCE_PORT);
	enum field destination =
		values_either(values, FIELD_DESTINATION_PORT,
	                      tcp ? FIELD_TCP_DESTINATION_PORT : FIELD_UDP_DESTINATION_PORT);

	observed->has_ports = values_have(values, source) || values_have(values, destination);
	observed->source_port = values_number(values, source);
	observed->destination_port = values_number(values, destination);
}

static void read_key(struct observed *observed, const struct values *values)
{
	uint8_t version = outer_version(values);
	enum field vlan = values_either(values, FIELD_DOT1Q_VLAN, FIELD_VLAN);
	enum field ttl = values_either(values, FIELD_TTL, FIELD_MIN_TTL);

	*observed = observed_nothing();
	observed->ethernet.type = values_number(values, FIELD_ETHER_TYPE);
	if (values_have(values, vlan))
		observed->ethernet.vlan = values_number(values, vlan) & 0xfff;
	observed->source =
		address_in(values, version == 6 ? FIELD_SOURCE_IPV6 : FIELD_SOURCE_IPV4, version);
	observed->destination = address_in(
		values, version == 6 ? FIELD_DESTINATION_IPV6 : FIELD_DESTINATION_IPV4, version);
	if (observed->source.version || observed->destination.version)
		observed->undecoded = DROP_NONE;
	observed->has_protocol = values_have(values, FIELD_PROTOCOL);
	observed->protocol = values_number(values, FIELD_PROTOCOL);
	observed->has_ttl = values_have(values, ttl);
	observed->ttl = values_number(values, ttl);
	observed->has_dscp = values_have(values, values_either(values, FIELD_DSCP, FIELD_TOS));
	observed->dscp = (values_have(values, FIELD_DSCP) ? values_number(values, FIELD_DSCP)
	                                                  : values_number(values, FIELD_TOS) >> 2) &
	                 0x3f;
	read_ports(observed, values);
}

static void read_section(struct telemetry_traffic *flow, const struct values *values)
{
	enum field section =
		values_either(values, FIELD_FRAME_SECTION,
	                      values_either(values, FIELD_LAYER2_SECTION, FIELD_IP_SECTION));
	struct observed observed;

	if (!values_have(values, section) || values_number(values, FIELD_SECTION_OFFSET))
		return;
	flow->header = cursor_over(values->at[section], values->length[section]);
	flow->header_layer = section == FIELD_IP_SECTION ? LAYER_IP : LAYER_ETHERNET;
	if (values_have(values, FIELD_SECTION_BYTES))
		cursor_limit(&flow->header, values_number(values, FIELD_SECTION_BYTES));
	observed_read(&observed, flow->header, flow->header_layer);
	if (!observed.undecoded || flow->observed.undecoded)
		flow->observed = observed;
}

static void read_counts(struct telemetry_traffic *flow, const struct values *values)
{
	enum field packets = values_either(values, FIELD_PACKETS, FIELD_POST_PACKETS);
	enum field bytes = values_either(
		values, FIELD_BYTES, values_either(values, FIELD_POST_BYTES, FIELD_LAYER2_BYTES));

	if (!values_have(values, packets) && !values_have(values, bytes)) {
		packets = FIELD_TOTAL_PACKETS;
		bytes = FIELD_TOTAL_BYTES;
		flow->cumulative = values_have(values, packets) || values_have(values, bytes);
	}
	flow->packets = values_number(values, packets);
	flow->has |= values_have(values, packets) ? HAS_PACKETS : 0;
	flow->bytes = values_number(values, bytes);
	flow->has |= values_have(values, bytes) ? HAS_BYTES : 0;
	if (!flow->header.left || flow->has & (HAS_PACKETS | HAS_BYTES))
		return;
	/* A section without counts reports one packet. */
	flow->packets = 1;
	flow->bytes = values_have(values, FIELD_FRAME_BYTES)
	                      ? values_number(values, FIELD_FRAME_BYTES)
	                      : flow->observed.claimed_bytes;
	flow->has |= HAS_PACKETS | (flow->bytes ? HAS_BYTES : 0);
}

/* The subtraction wraps, which carries NTP's seconds past 2036. */
static uint64_t from_ntp(uint64_t ntp)
{
	uint32_t unix_s = (uint32_t)(ntp >> 32) - NTP_TO_UNIX_S;

	return ntp ? unix_s * NS_PER_S + ((ntp & UINT32_MAX) * NS_PER_S >> 32) : 0;
}

/* Uptimes wrap after 49 days, so only their distance from that of the export counts. */
static uint64_t from_uptime(uint32_t uptime_ms, const struct values *values,
                            const struct data_set *set, const struct cache *options)
{
	uint64_t export_ms = set->export_s * UINT64_C(1000);
	uint32_t export_uptime_ms = set->origin.uptime_ms;

	if (set->origin.format == TELEMETRY_IPFIX) {
		uint64_t boot_ms = options_boot_unix_ms(options, &set->origin, values);

		if (!boot_ms)
			return 0;
		export_uptime_ms = export_ms - boot_ms;
	}

	int64_t unix_ms = (int64_t)export_ms - (int32_t)(export_uptime_ms - uptime_ms);

	return unix_ms > 0 ? unix_ms * NS_PER_MS : 0;
}

static uint64_t read_time(const struct time_fields *fields, const struct values *values,
                          const struct data_set *set, const struct cache *options)
{
	enum field ntp = values_either(values, fields->ns, fields->us);

	if (values_have(values, ntp))
		return from_ntp(values_number(values, ntp));
	if (values_have(values, fields->ms))
		return values_number(values, fields->ms) * NS_PER_MS;
	if (values_have(values, fields->s))
		return values_number(values, fields->s) * NS_PER_S;
	if (values_have(values, fields->ago_us))
		return elapsed_ns(set->export_s * NS_PER_S,
		                  values_number(values, fields->ago_us) * NS_PER_US);
	if (values_have(values, fields->uptime))
		return from_uptime(values_number(values, fields->uptime), values, set, options);
	ntp = values_either(values, FIELD_SEEN_NS, FIELD_SEEN_US);
	return values_have(values, ntp) ? from_ntp(values_number(values, ntp))
	                                : values_number(values, FIELD_SEEN_MS) * NS_PER_MS;
}

void exported_flow(struct telemetry_traffic *flow, const struct values *values,
                   const struct data_set *set, const struct cache *options)
{
	uint8_t status = values_number(values, FIELD_FORWARDING_STATUS);

	*flow = (struct telemetry_traffic){
		.origin = &set->origin,
		.kind = TRAFFIC_FLOW,
		.has = values_have(values, FIELD_DIRECTION) ? HAS_DIRECTION : 0,
		.sampling_rate = options_sampling_rate(options, &set->origin, values),
		.start_unix_ns = read_time(&start_fields, values, set, options),
		.end_unix_ns = read_time(&end_fields, values, set, options),
		.in_index = values_number(values, FIELD_IN_INDEX),
		.out_index = values_number(values, FIELD_OUT_INDEX),
		.egress = values_number(values, FIELD_DIRECTION) == 1,
		.dropped = status >> 6 == STATUS_DROPPED,
		.drop_reason = status >> 6 == STATUS_DROPPED ? status : 0,
		.template_id = set->id};
	read_key(&flow->observed, values);
	read_section(flow, values);
	read_counts(flow, values);
}
