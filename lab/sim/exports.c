#include "lab/sim/exports.h"

#include <stdio.h>

#include "common/base/address.h"
#include "common/wire/cursor.h"

#define UNAVAILABLE UINT32_MAX
#define SAMPLING_RATE 65536
#define ETHERNET_TYPE 6
#define FULL_DUPLEX 1
#define HEADER_ETHERNET 1
#define FCS_BYTES 4

enum sflow_tag {
	SAMPLE_FLOW_EXPANDED = 3,
	SAMPLE_COUNTERS_EXPANDED = 4,
	SAMPLE_DROP = 5,
	COUNTERS_INTERFACE = 1,
	COUNTERS_ETHERNET = 2,
	COUNTERS_PFC = 11,
	FLOW_HEADER = 1,
	FLOW_QUEUE_DEPTH = 1040,
};

static uint8_t *put_words(uint8_t *at, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++, at += 4)
		store_be32(at, words[i]);
	return at;
}

#define PUT(at, ...) \
	put_words(at, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / 4)
#define WIDE(value) (uint32_t)((value) >> 32), (uint32_t)(value)

/* Writes the header of a datagram with one sample, and returns where the sample's body goes. */
static uint8_t *begin(uint8_t *datagram, const struct export_agent *agent, enum sflow_tag sample)
{
	uint8_t *at = address_is_ipv6(agent->address)
	                      ? mempcpy(PUT(datagram, 5, 2), address_ipv6(agent->address),
	                                IPV6_ADDRESS_BYTES)
	                      : PUT(datagram, 5, 1, agent->address);

	return PUT(at, 0, agent->sequence, agent->uptime_ms, 1, sample, 0);
}

static size_t finish(const uint8_t *datagram, uint8_t *body, const uint8_t *end)
{
	store_be32(body - 4, end - body);
	return end - datagram;
}

size_t export_sflow_counters(uint8_t *datagram, const struct export_agent *agent,
                             const struct export_port *port)
{
	const uint64_t *in = port->in, *out = port->out;
	uint8_t *body = begin(datagram, agent, SAMPLE_COUNTERS_EXPANDED);
	uint8_t *at = PUT(body, port->sequence, 0, port->index, 3);

	at = PUT(at, COUNTERS_INTERFACE, 88, port->index, ETHERNET_TYPE, WIDE(TRAFFIC_SPEED_BPS),
	         FULL_DUPLEX, port->down ? 1 : 3);
	at = PUT(at, WIDE(in[TOTAL_RECEIVED] * TRAFFIC_PACKET_BYTES), in[TOTAL_RECEIVED], 0, 0, 0,
	         in[TOTAL_CRC_ERRORS], UNAVAILABLE);
	at = PUT(at, WIDE(out[TOTAL_SENT] * TRAFFIC_PACKET_BYTES), out[TOTAL_SENT], 0, 0,
	         out[TOTAL_DISCARDS], 0, 0);
	at = PUT(at, COUNTERS_ETHERNET, 52, 0, in[TOTAL_CRC_ERRORS], 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
	         0);
	at = PUT(at, COUNTERS_PFC, 20, in[TOTAL_PAUSES], out[TOTAL_PAUSES],
	         agent->pause_duration ? (uint32_t)out[TOTAL_PAUSED_US] : UNAVAILABLE, UNAVAILABLE,
	         UNAVAILABLE);
	return finish(datagram, body, at);
}

size_t export_sflow_queue(uint8_t *datagram, const struct export_agent *agent,
                          const struct export_port *port)
{
	uint8_t *body = begin(datagram, agent, SAMPLE_FLOW_EXPANDED);
	uint8_t *at = PUT(body, agent->sequence, 0, port->index, SAMPLING_RATE,
	                  port->out[TOTAL_SENT], 0, 0, 0, 0, port->index, 1);

	return finish(datagram, body, PUT(at, FLOW_QUEUE_DEPTH, 4, port->queue_bytes));
}

size_t export_sflow_packet(uint8_t *datagram, const struct export_agent *agent,
                           const struct export_packet *packet)
{
	uint32_t padded = (packet->header_bytes + 3) & ~3U;
	uint8_t *body = begin(datagram, agent, SAMPLE_FLOW_EXPANDED);
	uint8_t *at = PUT(body, agent->sequence, 0, packet->index, packet->rate,
	                  agent->sequence * packet->rate, 0, 0, packet->index, 0, 0, 1);

	at = PUT(at, FLOW_HEADER, 16 + padded, HEADER_ETHERNET, packet->frame_bytes + FCS_BYTES,
	         FCS_BYTES, packet->header_bytes);
	memset(at, 0, padded);
	memcpy(at, packet->header, packet->header_bytes);
	return finish(datagram, body, at + padded);
}

size_t export_sflow_drop(uint8_t *datagram, const struct export_agent *agent,
                         const struct export_port *port, enum export_drop reason)
{
	uint8_t *body = begin(datagram, agent, SAMPLE_DROP);

	return finish(datagram, body,
	              PUT(body, agent->sequence, 0, port->index, 0, 0, port->index, reason, 0));
}

/* A name as the inside of a JSON string. */
static bool escape(const char *name, char escaped[2 * NAME_MAX_BYTES + 3])
{
	json_t *string = json_string(name);
	size_t length = json_dumpb(string, escaped, 2 * NAME_MAX_BYTES + 3, JSON_ENCODE_ANY);

	json_decref(string);
	if (length < 2 || length > 2 * NAME_MAX_BYTES + 3)
		return false;
	memmove(escaped, escaped + 1, length - 2);
	escaped[length - 2] = '\0';
	return true;
}

size_t export_gnmic_event(char *text, const struct export_agent *agent,
                          const struct export_port *port)
{
	const uint64_t *in = port->in, *out = port->out;
	const struct {
		const char *name;
		uint64_t value;
	} leaves[] = {{"SAI_PORT_STAT_IF_IN_UCAST_PKTS", in[TOTAL_RECEIVED]},
	              {"SAI_PORT_STAT_IF_OUT_UCAST_PKTS", out[TOTAL_SENT]},
	              {"SAI_PORT_STAT_IF_OUT_OCTETS", out[TOTAL_SENT] * TRAFFIC_PACKET_BYTES},
	              {"SAI_PORT_STAT_IF_IN_OCTETS", in[TOTAL_RECEIVED] * TRAFFIC_PACKET_BYTES},
	              {"SAI_PORT_STAT_IF_OUT_DISCARDS", out[TOTAL_DISCARDS]},
	              {"SAI_PORT_STAT_DOT3_STATS_FCS_ERRORS", in[TOTAL_CRC_ERRORS]},
	              {"SAI_PORT_STAT_IF_IN_FEC_CORRECTABLE_FRAMES", in[TOTAL_CORRECTED]},
	              {"SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES", in[TOTAL_UNCORRECTABLE]},
	              {"SAI_PORT_STAT_PFC_3_RX_PKTS", out[TOTAL_PAUSES]},
	              {"SAI_PORT_STAT_PFC_3_TX_PKTS", in[TOTAL_PAUSES]},
	              {"SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS", out[TOTAL_MARKS]},
	              {"SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES", port->queue_bytes},
	              {"flap_count", out[TOTAL_TRANSITIONS]},
	              {"SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US", out[TOTAL_PAUSED_US]}};
	char device[2 * NAME_MAX_BYTES + 3], name[2 * NAME_MAX_BYTES + 3], *at = text;

	if (!escape(agent->name, device) || !escape(port->name, name))
		return 0;
	at += sprintf(
		at,
		"{\"name\":\"ports\",\"timestamp\":%lu,\"tags\":{\"source\":\"%s\"},\"values\":{",
		agent->clock_ns, device);
	for (size_t i = 0; i < ARRAY_SIZE(leaves) - !agent->pause_duration; i++)
		at += sprintf(at, "\"/COUNTERS/%s/%s\":\"%lu\",", name, leaves[i].name,
		              leaves[i].value);
	at += sprintf(at, "\"/PORT_TABLE/%s/oper_status\":\"%s\"}}", name,
	              port->down ? "down" : "up");
	return at - text;
}
