#include "common/telemetry/telemetry.h"

#include <stdlib.h>

#include "common/telemetry/ipfix.h"
#include "common/telemetry/sflow.h"

struct telemetry {
	struct ipfix ipfix; /* sFlow shares its sink, its losses and its sequences */
};

struct telemetry *telemetry_new(const struct telemetry_limits *limits,
                                const struct telemetry_sink *sink, struct telemetry_losses *losses)
{
	struct telemetry *telemetry = malloc(sizeof(*telemetry));

	if (!telemetry)
		return NULL;
	telemetry->ipfix = (struct ipfix){
		.sink = *sink,
		.losses = losses,
		.templates = templates_new(limits->templates, limits->template_lifetime_ns, losses),
		.options = options_new(limits->options),
		.sequences = sequences_new(limits->streams, losses),
		.backlog = backlog_new(limits->backlog_sets, limits->backlog_bytes,
	                               limits->backlog_wait_ns, losses)};
	if (telemetry->ipfix.templates && telemetry->ipfix.options && telemetry->ipfix.backlog &&
	    telemetry->ipfix.sequences)
		return telemetry;
	telemetry_free(telemetry);
	return NULL;
}

void telemetry_free(struct telemetry *telemetry)
{
	if (!telemetry)
		return;
	templates_free(telemetry->ipfix.templates);
	cache_free(telemetry->ipfix.options);
	backlog_free(telemetry->ipfix.backlog);
	sequences_free(telemetry->ipfix.sequences);
	free(telemetry);
}

bool telemetry_read(struct telemetry *telemetry, const struct telemetry_arrival *arrival,
                    struct cursor payload, size_t sent_bytes)
{
	struct ipfix *ipfix = &telemetry->ipfix;
	bool cut = payload.left < sent_bytes;

	cursor_limit(&payload, sent_bytes);
	if (!telemetry_may_start(payload.at, payload.left) ||
	    !(sflow_read(&ipfix->sink, ipfix->losses, ipfix->sequences, arrival, payload, cut) ||
	      ipfix_read(ipfix, arrival, payload, sent_bytes)))
		return false;
	ipfix->losses->counts[LOSS_DATAGRAM_CUT] += cut;
	return true;
}

bool telemetry_read_packet(struct telemetry *telemetry, const struct ip_header *ip,
                           struct cursor payload, uint64_t now_ns, uint64_t tag)
{
	if (ip->protocol != IPPROTO_UDP || ip->later_fragment)
		return false;

	const uint8_t *udp = cursor_take(&payload, UDP_BYTES);

	if (!udp)
		return false;

	struct telemetry_arrival arrival = {.sender = ip_address_of(ip->version, ip->source),
	                                    .sender_port = load_be16(udp),
	                                    .now_ns = now_ns,
	                                    .tag = tag};
	size_t length = load_be16(udp + 4);

	return length >= UDP_BYTES &&
	       telemetry_read(telemetry, &arrival, payload, length - UDP_BYTES);
}

void telemetry_expire(struct telemetry *telemetry, uint64_t now_ns)
{
	backlog_expire(telemetry->ipfix.backlog, now_ns);
	sequences_expire(telemetry->ipfix.sequences, now_ns);
}

uint32_t telemetry_sets_waiting(const struct telemetry *telemetry)
{
	return backlog_waiting(telemetry->ipfix.backlog);
}
