#include "common/telemetry/sflow.h"

#include "common/telemetry/sflow_samples.h"
#include "common/telemetry/xdr.h"

enum address_type {
	ADDRESS_UNKNOWN,
	ADDRESS_IPV4,
	ADDRESS_IPV6
};

enum sample_type {
	SAMPLE_FLOW = 1,
	SAMPLE_COUNTERS,
	SAMPLE_FLOW_EXPANDED,
	SAMPLE_COUNTERS_EXPANDED,
	SAMPLE_DROP,
};

struct reader {
	const struct telemetry_sink *sink;
	struct telemetry_losses *losses;
	struct telemetry_origin origin;
};

static bool read_header(struct cursor *datagram, struct telemetry_origin *origin)
{
	uint32_t version = cursor_be32(datagram);
	uint32_t type = cursor_be32(datagram);

	if (version != SFLOW_VERSION || type > ADDRESS_IPV6)
		return false;
	origin->exporter = origin->arrival.sender;
	if (type != ADDRESS_UNKNOWN) {
		const uint8_t *agent = cursor_take(datagram, type == ADDRESS_IPV6 ? 16 : 4);

		if (!agent)
			return false;
		origin->exporter = ip_address_of(type == ADDRESS_IPV6 ? 6 : 4, agent);
	}
	origin->domain = cursor_be32(datagram);
	origin->sequence = cursor_be32(datagram);
	origin->uptime_ms = cursor_be32(datagram);
	return !datagram->overrun;
}

static bool is_known(uint32_t type)
{
	return type >= SAMPLE_FLOW && type <= SAMPLE_DROP;
}

/* Whether a known sample holds all the records that it announces. Spare bytes may follow them. */
static bool holds_its_records(const struct xdr_item *sample)
{
	static const uint8_t head_words[] = {[SAMPLE_FLOW] = 7,
	                                     [SAMPLE_COUNTERS] = 2,
	                                     [SAMPLE_FLOW_EXPANDED] = 10,
	                                     [SAMPLE_COUNTERS_EXPANDED] = 3,
	                                     [SAMPLE_DROP] = 7};
	struct cursor body = sample->body;

	cursor_skip(&body, 4 * head_words[sample->type]);
	for (uint32_t left = cursor_be32(&body); left && !body.overrun; left--)
		xdr_item(&body);
	return !body.overrun;
}

/* It is sFlow if one standard sample adds up, or if the samples end just where the datagram does.
 */
static bool is_sflow(struct cursor samples, uint32_t count)
{
	for (; count; count--) {
		struct xdr_item sample = xdr_item(&samples);

		if (is_known(sample.type) && holds_its_records(&sample))
			return true;
		if (!sample.whole || sample.type == 0)
			return false;
	}
	return samples.left == 0;
}

static void read_traffic(struct reader *reader, uint32_t type, struct cursor body)
{
	struct telemetry_traffic traffic = {.origin = &reader->origin,
	                                    .observed = observed_nothing(),
	                                    .has = HAS_PACKETS,
	                                    .packets = 1};

	if (type == SAMPLE_DROP)
		sflow_read_drop_head(&body, &traffic);
	else
		sflow_read_flow_head(&body, type == SAMPLE_FLOW_EXPANDED, &traffic);
	for (uint32_t left = cursor_be32(&body); left; left--) {
		struct xdr_item record = xdr_item(&body);

		sflow_read_flow_record(record.type, &record.body, &traffic);
		reader->losses->counts[LOSS_RECORD_MALFORMED] += record.body.overrun;
	}
	if (reader->sink->traffic)
		reader->sink->traffic(reader->sink->context, &traffic);
}

static void read_counters(struct reader *reader, uint32_t type, struct cursor body)
{
	struct telemetry_counters counters = {.origin = &reader->origin};

	sflow_read_counters_head(&body, type == SAMPLE_COUNTERS_EXPANDED, &counters);
	for (uint32_t left = cursor_be32(&body); left; left--) {
		struct xdr_item record = xdr_item(&body);

		sflow_read_counter_record(record.type, &record.body, &counters, reader->losses);
		reader->losses->counts[LOSS_RECORD_MALFORMED] += record.body.overrun;
	}
	if (reader->sink->counters)
		reader->sink->counters(reader->sink->context, &counters);
}

static void read_sample(struct reader *reader, const struct xdr_item *sample, bool cut)
{
	if (sample->whole && !is_known(sample->type))
		reader->losses->counts[LOSS_SAMPLE_UNKNOWN]++;
	else if (!is_known(sample->type) || !holds_its_records(sample))
		reader->losses->counts[LOSS_SAMPLE_MALFORMED] += sample->whole || !cut;
	else if (sample->type == SAMPLE_COUNTERS || sample->type == SAMPLE_COUNTERS_EXPANDED)
		read_counters(reader, sample->type, sample->body);
	else
		read_traffic(reader, sample->type, sample->body);
}

bool sflow_read(const struct telemetry_sink *sink, struct telemetry_losses *losses,
                struct sequences *sequences, const struct telemetry_arrival *arrival,
                struct cursor datagram, bool cut)
{
	struct reader reader = {sink, losses, {.arrival = *arrival, .format = TELEMETRY_SFLOW5}};

	if (!read_header(&datagram, &reader.origin))
		return false;

	uint32_t count = cursor_be32(&datagram);

	if (datagram.overrun || !is_sflow(datagram, count))
		return false;
	sequences_note(sequences, &reader.origin, 1);
	for (; count && !datagram.overrun; count--) {
		struct xdr_item sample = xdr_item(&datagram);

		read_sample(&reader, &sample, cut);
	}
	return true;
}
