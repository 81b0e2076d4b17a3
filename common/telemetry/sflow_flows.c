/* Flow samples and drop notices, which share their records. */
#include "common/telemetry/sflow_samples.h"
#include "common/telemetry/xdr.h"

#define INTERFACE_INTERNAL 0x3fffffff

enum interface_format {
	INTERFACE_SINGLE,
	INTERFACE_DISCARDED
};

enum record_type {
	RECORD_HEADER = 1,
	RECORD_ETHERNET = 2,
	RECORD_IPV4 = 3,
	RECORD_IPV6 = 4,
	RECORD_EGRESS_QUEUE = 1036,
	RECORD_FUNCTION = 1038,
	RECORD_TRANSIT_DELAY = 1039,
	RECORD_QUEUE_DEPTH = 1040,
	RECORD_TRAP = 1041,
	RECORD_LINUX_REASON = 1042,
};

enum header_protocol {
	HEADER_ETHERNET = 1,
	HEADER_IPV4 = 11,
	HEADER_IPV6,
	HEADER_MPLS
};

struct interface {
	uint32_t format, value;
};

static struct interface read_interface(struct cursor *sample, bool expanded)
{
	uint32_t word = cursor_be32(sample);

	if (expanded)
		return (struct interface){word, cursor_be32(sample)};
	return (struct interface){word >> 30, word & INTERFACE_INTERNAL};
}

static uint32_t index_of(struct interface interface)
{
	return interface.format == INTERFACE_SINGLE && interface.value != INTERFACE_INTERNAL
	               ? interface.value
	               : 0;
}

void sflow_read_flow_head(struct cursor *sample, bool expanded, struct telemetry_traffic *traffic)
{
	traffic->kind = TRAFFIC_SAMPLE;
	traffic->sequence = cursor_be32(sample);
	xdr_source(sample, expanded, &traffic->source_class, &traffic->source_index);
	traffic->sampling_rate = cursor_be32(sample);
	traffic->pool = cursor_be32(sample);
	traffic->missed = cursor_be32(sample);
	traffic->in_index = index_of(read_interface(sample, expanded));

	struct interface out = read_interface(sample, expanded);

	traffic->out_index = index_of(out);
	traffic->dropped = out.format == INTERFACE_DISCARDED;
	traffic->drop_reason = traffic->dropped ? out.value : 0;
}

void sflow_read_drop_head(struct cursor *sample, struct telemetry_traffic *traffic)
{
	traffic->kind = TRAFFIC_DROP;
	traffic->sequence = cursor_be32(sample);
	xdr_source(sample, true, &traffic->source_class, &traffic->source_index);
	traffic->missed = cursor_be32(sample);
	traffic->in_index = index_of((struct interface){.value = cursor_be32(sample)});
	traffic->out_index = index_of((struct interface){.value = cursor_be32(sample)});
	traffic->dropped = true;
	traffic->drop_reason = cursor_be32(sample);
}

static enum first_layer layer_of(uint32_t protocol)
{
	if (protocol == HEADER_IPV4 || protocol == HEADER_IPV6)
		return LAYER_IP;
	if (protocol == HEADER_MPLS)
		return LAYER_MPLS;
	return protocol == HEADER_ETHERNET ? LAYER_ETHERNET : LAYER_OTHER;
}

/* The header outranks the summaries below, unless only they reach the addresses. */
static void read_header(struct cursor *record, struct telemetry_traffic *traffic)
{
	enum first_layer layer = layer_of(cursor_be32(record));
	uint32_t frame_bytes = cursor_be32(record);

	cursor_skip(record, 4);

	struct telemetry_text header = xdr_bytes(record);
	struct observed observed;

	if (record->overrun || traffic->header.left)
		return;
	traffic->header = cursor_over(header.bytes, header.length);
	traffic->header_layer = layer;
	traffic->bytes = frame_bytes;
	traffic->has |= HAS_BYTES;
	observed_read(&observed, traffic->header, layer);
	if (!observed.undecoded || traffic->observed.undecoded)
		traffic->observed = observed;
}

static void read_ethernet_summary(struct cursor *record, struct telemetry_traffic *traffic)
{
	uint32_t frame_bytes = cursor_be32(record);

	cursor_skip(record, 16);

	uint32_t type = cursor_be32(record);

	if (record->overrun || traffic->header.left)
		return;
	traffic->bytes = frame_bytes;
	traffic->has |= HAS_BYTES;
	traffic->observed.ethernet.type = type;
}

static void read_ip_summary(struct cursor *record, uint8_t version,
                            struct telemetry_traffic *traffic)
{
	size_t address_bytes = version == 6 ? 16 : 4;
	uint32_t packet_bytes = cursor_be32(record);
	uint32_t protocol = cursor_be32(record);
	const uint8_t *addresses = cursor_take(record, 2 * address_bytes);
	const uint8_t *rest = cursor_take(record, 16); /* ports, TCP flags, type of service */
	struct observed *observed = &traffic->observed;

	if (!addresses || !rest || !observed->undecoded)
		return;
	observed->undecoded = DROP_NONE;
	observed->source = ip_address_of(version, addresses);
	observed->destination = ip_address_of(version, addresses + address_bytes);
	observed->protocol = protocol;
	observed->has_protocol = true;
	observed->source_port = load_be32(rest);
	observed->destination_port = load_be32(rest + 4);
	observed->has_ports = protocol_has_ports(protocol);
	observed->dscp = rest[15] >> 2;
	observed->has_dscp = version == 4; /* IPv6's field is an ill-defined "priority" */
	if (!(traffic->has & HAS_BYTES))
		traffic->bytes = packet_bytes;
	traffic->has |= HAS_BYTES;
}

static uint32_t read_number(struct cursor *record, struct telemetry_traffic *traffic,
                            enum traffic_has flag)
{
	if (record->left >= 4)
		traffic->has |= flag;
	return cursor_be32(record);
}

/* A switch's own trap says more than the kernel function that passed it on. */
static void read_kernel_text(struct cursor *record, struct telemetry_text *text)
{
	struct telemetry_text read = xdr_bytes(record);

	if (!text->length)
		*text = read;
}

static void read_trap(struct cursor *record, struct telemetry_traffic *traffic)
{
	struct telemetry_text group = xdr_bytes(record);
	struct telemetry_text name = xdr_bytes(record);

	if (record->overrun)
		return;
	traffic->drop_place = group;
	traffic->drop_cause = name;
}

void sflow_read_flow_record(uint32_t type, struct cursor *record, struct telemetry_traffic *traffic)
{
	switch (type) {
	case RECORD_HEADER:
		read_header(record, traffic);
		break;
	case RECORD_ETHERNET:
		read_ethernet_summary(record, traffic);
		break;
	case RECORD_IPV4:
	case RECORD_IPV6:
		read_ip_summary(record, type == RECORD_IPV6 ? 6 : 4, traffic);
		break;
	case RECORD_EGRESS_QUEUE:
		traffic->queue = read_number(record, traffic, HAS_QUEUE);
		break;
	case RECORD_TRANSIT_DELAY:
		traffic->transit_delay_ns = read_number(record, traffic, HAS_TRANSIT_DELAY);
		break;
	case RECORD_QUEUE_DEPTH:
		traffic->queue_depth_bytes = read_number(record, traffic, HAS_QUEUE_DEPTH);
		break;
	case RECORD_FUNCTION:
		read_kernel_text(record, &traffic->drop_place);
		break;
	case RECORD_LINUX_REASON:
		read_kernel_text(record, &traffic->drop_cause);
		break;
	case RECORD_TRAP:
		read_trap(record, traffic);
		break;
	default:
		break;
	}
}
