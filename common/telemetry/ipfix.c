#include "common/telemetry/ipfix.h"

#include "common/base/units.h"
#include "common/telemetry/exported.h"

#define IPFIX_HEADER_BYTES 16
#define SET_HEADER_BYTES 4
#define SPECIFIER_BYTES 4
#define FIRST_DATA_ID 256

struct message {
	struct telemetry_origin origin;
	uint32_t export_s;
	struct cursor sets;
	size_t missing_bytes; /* of its sets, which the capture lacks */
};

struct set {
	uint16_t id;
	struct cursor body;
	bool cut;
};

enum set_result {
	SET_READ,
	SET_END,
	SET_MALFORMED
};

/* The length without the zeros at its end. */
static size_t unpadded_bytes(const struct cursor *cursor)
{
	size_t length = cursor->left;

	while (length && cursor->at[length - 1] == 0)
		length--;
	return length;
}

/* The id of the options templates' sets is the next. */
static uint16_t template_set_id(enum telemetry_format format)
{
	return format == TELEMETRY_IPFIX ? 2 : 0;
}

static bool is_template_set(enum telemetry_format format, uint16_t id)
{
	return (id & ~1) == template_set_id(format);
}

/* Some exporters fill the datagram with zeros after the last set. */
static enum set_result next_set(struct message *message, struct set *set)
{
	struct cursor *sets = &message->sets, rest = *sets;

	set->id = cursor_be16(sets);

	size_t length = cursor_be16(sets);

	if (sets->overrun && message->missing_bytes)
		return SET_END;
	if (length < SET_HEADER_BYTES)
		return unpadded_bytes(&rest) ? SET_MALFORMED : SET_END;
	if (length > rest.left + message->missing_bytes)
		return SET_MALFORMED;
	set->cut = length > rest.left;
	set->body = *sets;
	cursor_limit(&set->body, length - SET_HEADER_BYTES);
	cursor_skip(sets, set->body.left);
	return SET_READ;
}

/* Consumes the whole message. *sent_bytes is what was sent from the cursor on. */
static bool read_header(struct cursor *datagram, size_t *sent_bytes, struct message *message)
{
	size_t before = datagram->left;
	uint16_t version = cursor_be16(datagram);
	size_t length = cursor_be16(datagram); /* NetFlow's is a count, and often wrong */

	if (version == NETFLOW_VERSION) {
		message->origin.uptime_ms = cursor_be32(datagram);
		length = *sent_bytes;
	} else if (version != IPFIX_VERSION || length < IPFIX_HEADER_BYTES ||
	           length > *sent_bytes) {
		return false;
	}
	message->origin.format = version == IPFIX_VERSION ? TELEMETRY_IPFIX : TELEMETRY_NETFLOW9;
	message->export_s = cursor_be32(datagram);
	message->origin.sequence = cursor_be32(datagram);
	message->origin.domain = cursor_be32(datagram);
	if (datagram->overrun)
		return false;

	size_t sets_bytes = length - (before - datagram->left);

	message->sets = *datagram;
	cursor_limit(&message->sets, sets_bytes);
	message->missing_bytes = sets_bytes - message->sets.left;
	cursor_skip(datagram, message->sets.left);
	*sent_bytes -= length;
	return true;
}

/*
 * It is an export if it has a set of a defined kind and its sets fill it exactly. A damaged one is
 * known by a set whose template we have.
 */
static bool is_export(const struct ipfix *ipfix, struct message message)
{
	const struct telemetry_origin *origin = &message.origin;
	enum set_result result;
	struct set set;
	bool defined = false;

	while ((result = next_set(&message, &set)) == SET_READ) {
		struct template_key key = template_key_of(origin, set.id);

		if (templates_find(ipfix->templates, &key, origin->arrival.now_ns))
			return true;
		defined |= set.id >= FIRST_DATA_ID || is_template_set(origin->format, set.id);
	}
	return defined && result == SET_END;
}

/* What is too short for a record is padding, and so are zeros, however many. Returns how many
 * sequence numbers the records used, or NONE if that is unsure. */
static uint32_t read_records(struct ipfix *ipfix, const struct layout *layout,
                             const struct data_set *set)
{
	struct cursor records = set->records;
	size_t zeros = records.left - unpadded_bytes(&records);
	struct telemetry_traffic flow;
	struct values values;
	uint32_t count = 0;

	for (; records.left >= layout->least_bytes && records.left > zeros; count++) {
		if (!layout_apply(layout, &records, &values)) {
			ipfix->losses->counts[LOSS_RECORD_MALFORMED] += !set->cut;
		} else if (layout->options) {
			options_learn(ipfix->options, &set->origin, &values, ipfix->losses);
		} else if (ipfix->sink.traffic) {
			exported_flow(&flow, &values, set, ipfix->options);
			ipfix->sink.traffic(ipfix->sink.context, &flow);
		}
	}
	/* Exporters differ on whether they number options, and a record of zeros would be numbered.
	 */
	return layout->options || records.left >= layout->least_bytes ? NONE : count;
}

static uint32_t read_data_set(struct ipfix *ipfix, const struct message *message,
                              const struct set *set)
{
	struct data_set data = {message->origin, message->export_s, set->id, set->cut, set->body};
	struct template_key key = template_key_of(&message->origin, set->id);
	const struct layout *layout =
		templates_find(ipfix->templates, &key, message->origin.arrival.now_ns);

	if (layout)
		return read_records(ipfix, layout, &data);
	backlog_add(ipfix->backlog, &data);
	return NONE;
}

static void learn(struct ipfix *ipfix, const struct telemetry_origin *origin,
                  const struct template_key *key, const struct layout *layout)
{
	bool awaited = !templates_find(ipfix->templates, key, origin->arrival.now_ns);
	const struct data_set *held;
	uint32_t position = 0;

	templates_put(ipfix->templates, key, layout, origin->arrival.now_ns);
	while (awaited && (held = backlog_take(ipfix->backlog, origin, key->id, &position)))
		read_records(ipfix, layout, held);
}

/* count is the word after the id. NetFlow's options templates give their sizes in bytes. */
static enum layout_result read_layout(struct layout *layout, struct cursor *body,
                                      enum telemetry_format format, unsigned count)
{
	unsigned second = layout->options ? cursor_be16(body) : 0;

	if (layout->options && format == TELEMETRY_NETFLOW9)
		return layout_read(layout, body, format, (count + second) / SPECIFIER_BYTES,
		                   count / SPECIFIER_BYTES);
	return layout_read(layout, body, format, count, second);
}

static void read_template(struct ipfix *ipfix, const struct telemetry_origin *origin,
                          struct set *set)
{
	struct layout layout = {.options = set->id != template_set_id(origin->format)};
	struct template_key key = template_key_of(origin, cursor_be16(&set->body));
	unsigned count = cursor_be16(&set->body);

	if (count == 0 && origin->format == TELEMETRY_IPFIX) {
		if (key.id == set->id)
			templates_withdraw_all(ipfix->templates, &key, layout.options);
		else
			templates_withdraw(ipfix->templates, &key);
		return;
	}

	enum layout_result result = read_layout(&layout, &set->body, origin->format, count);

	if (result == LAYOUT_READ && key.id >= FIRST_DATA_ID) {
		learn(ipfix, origin, &key, &layout);
	} else if (!(set->cut && set->body.overrun)) {
		/* The id's earlier template would misread the data that follows this one. */
		templates_withdraw(ipfix->templates, &key);
		ipfix->losses->counts[result == LAYOUT_TOO_WIDE ? LOSS_TEMPLATE_TOO_WIDE
		                                                : LOSS_TEMPLATE_MALFORMED]++;
	}
}

static void read_template_set(struct ipfix *ipfix, const struct message *message, struct set *set)
{
	size_t zeros = set->body.left - unpadded_bytes(&set->body);

	while (set->body.left >= SPECIFIER_BYTES && set->body.left > zeros)
		read_template(ipfix, &message->origin, set);
}

static void read_sets(struct ipfix *ipfix, struct message *message)
{
	enum set_result result;
	struct set set;
	uint64_t records = 0;

	while ((result = next_set(message, &set)) == SET_READ) {
		if (set.id >= FIRST_DATA_ID)
			records += read_data_set(ipfix, message, &set);
		else if (is_template_set(message->origin.format, set.id))
			read_template_set(ipfix, message, &set);
		else
			ipfix->losses->counts[LOSS_SET_UNKNOWN]++;
	}
	ipfix->losses->counts[LOSS_SET_MALFORMED] += result == SET_MALFORMED;
	if (result == SET_MALFORMED || message->missing_bytes)
		records = NONE;
	sequences_note(ipfix->sequences, &message->origin,
	               message->origin.format == TELEMETRY_IPFIX ? MIN_OF(records, NONE) : 1);
}

bool ipfix_read(struct ipfix *ipfix, const struct telemetry_arrival *arrival,
                struct cursor datagram, size_t sent_bytes)
{
	struct message message = {.origin = {.arrival = *arrival, .exporter = arrival->sender}};
	bool recognized = false;

	/* IPFIX messages state their length, so one datagram can carry several. */
	while (read_header(&datagram, &sent_bytes, &message) &&
	       (recognized || is_export(ipfix, message))) {
		recognized = true;
		templates_expire(ipfix->templates, arrival->now_ns);
		backlog_expire(ipfix->backlog, arrival->now_ns);
		read_sets(ipfix, &message);
	}
	return recognized;
}
