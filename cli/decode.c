/* `faultline decode`: the mirror copies and the telemetry in a capture, one record a line. */
#include <inttypes.h>

#include "cli/capture.h"
#include "cli/commands.h"
#include "cli/decode_line.h"
#include "common/telemetry/reassembly.h"
#include "common/telemetry/telemetry.h"

struct decoder {
	const struct topology *topology; /* or NULL */
	bool json;
	struct reassembly *reassembly;
	struct telemetry *telemetry;
	uint64_t n_lines, n_strangers, n_others;
	uint64_t skipped[DROP_COUNT];
	struct telemetry_losses losses;
};

static uint32_t find_exporter(const struct topology *topology, const struct ip_address *address)
{
	return topology ? topology_switch_at(topology, address->version, address->bytes) : NONE;
}

/* index is that of the port that the line is about, if has_index. */
static void print_line(struct decoder *decoder, struct decode_line *line, bool has_index,
                       uint32_t index)
{
	const struct topology *topology = decoder->topology;
	uint32_t node = find_exporter(topology, &line->exporter);

	if (node != NONE) {
		uint32_t link = has_index ? topology_link_by_index(topology, node, index) : NONE;

		line->switch_name = topology->nodes[node].name;
		line->port_name = link == NONE ? NULL : topology->links[link].port;
	}
	if (decoder->json)
		decode_print_json(line);
	else
		decode_print_text(line, decoder->n_lines == 0);
	decoder->n_lines++;
}

static struct decode_line line_from(const struct telemetry_origin *origin, const char *type)
{
	return (struct decode_line){.frame = origin->arrival.tag,
	                            .unix_ns = origin->arrival.now_ns,
	                            .type = type,
	                            .format = telemetry_format_name(origin->format),
	                            .exporter = origin->exporter};
}

static void print_traffic(void *decoder, const struct telemetry_traffic *traffic)
{
	static const char *const types[] = {
		[TRAFFIC_SAMPLE] = "sample", [TRAFFIC_FLOW] = "flow", [TRAFFIC_DROP] = "drop"};
	struct decode_line line = line_from(traffic->origin, types[traffic->kind]);

	line.traffic = traffic;
	print_line(decoder, &line, traffic->in_index, traffic->in_index);
}

static void print_counters(void *decoder, const struct telemetry_counters *counters)
{
	struct decode_line line = line_from(counters->origin, "counters");

	line.counters = counters;
	print_line(decoder, &line, counters->index, counters->index);
}

static enum drop read_copy(struct mirror_copy *copy, struct cursor gre, uint32_t sent_bytes,
                           const struct mirror_profile *profile)
{
	static const enum first_layer layers[] = {[MIRROR_PAYLOAD_ETHERNET] = LAYER_ETHERNET,
	                                          [MIRROR_PAYLOAD_IP] = LAYER_IP,
	                                          [MIRROR_PAYLOAD_OTHER] = LAYER_OTHER};
	const uint8_t *start = gre.at;
	enum drop drop = mirror_read(&gre, profile, &copy->mirror);

	if (drop)
		return drop;
	copy->bytes = sent_bytes - (gre.at - start);
	observed_read(&copy->observed, gre, layers[copy->mirror.payload]);
	/* Only ERSPAN II and III have a flag for this; the lengths tell in every format. */
	copy->truncated = copy->mirror.truncated || copy->observed.claimed_bytes > copy->bytes;
	return DROP_NONE;
}

static enum drop decode_copy(struct decoder *decoder, const struct capture_packet *packet,
                             const struct ip_header *outer, struct cursor gre)
{
	static const struct mirror_profile automatic;
	struct mirror_copy copy;
	struct decode_line line = {.frame = packet->frame,
	                           .unix_ns = packet->unix_ns,
	                           .type = "mirror",
	                           .exporter = ip_address_of(outer->version, outer->source),
	                           .copy = &copy};
	uint32_t node = find_exporter(decoder->topology, &line.exporter);
	enum drop drop =
		read_copy(&copy, gre, outer->payload_bytes,
	                  node == NONE ? &automatic : &decoder->topology->nodes[node].mirror);

	if (drop)
		return drop;
	line.format = mirror_format_name(copy.mirror.format);
	print_line(decoder, &line, copy.mirror.has_index, copy.mirror.index);
	decoder->n_strangers += decoder->topology && node == NONE;
	return DROP_NONE;
}

static enum drop decode_packet(struct decoder *decoder, const struct capture_packet *packet)
{
	struct cursor cursor = packet->payload;
	struct ip_header outer;
	enum drop drop = packet->drop;

	if (!drop)
		drop = reassembly_read_ip(decoder->reassembly, &cursor, packet->ether_type, &outer,
		                          packet->unix_ns);
	/* The reassembler accounts for the fragments that it took. */
	if (drop)
		return drop == DROP_IP_FRAGMENT ? DROP_NONE : drop;
	if (outer.protocol == IPPROTO_GRE)
		return decode_copy(decoder, packet, &outer, cursor);
	decoder->n_others += !telemetry_read_packet(decoder->telemetry, &outer, cursor,
	                                            packet->unix_ns, packet->frame);
	return DROP_NONE;
}

static void print_count(const char *verb, uint64_t count, const char *name, const char *help)
{
	if (count)
		fprintf(stderr, "faultline: %s %" PRIu64 " %s: %s\n", verb, count, name, help);
}

static void print_summary(const struct decoder *decoder)
{
	fflush(stdout);
	print_count("skipped", decoder->n_others, "other_traffic",
	            "The packet is no mirror copy, sFlow v5, IPFIX or NetFlow v9");
	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		print_count("skipped", decoder->skipped[drop], drop_name(drop), drop_help(drop));
	for (enum telemetry_loss loss = 0; loss < TELEMETRY_LOSS_COUNT; loss++)
		print_count("counted", decoder->losses.counts[loss], telemetry_loss_name(loss),
		            telemetry_loss_help(loss));
	print_count("the collector would ignore", decoder->n_strangers,
	            drop_name(DROP_UNKNOWN_EXPORTER), drop_help(DROP_UNKNOWN_EXPORTER));
	if (decoder->n_lines == 0)
		fprintf(stderr,
		        "faultline: the capture holds no mirror copy or telemetry record\n");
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
	reassembly_expire(decoder->reassembly, UINT64_MAX);
	telemetry_expire(decoder->telemetry, UINT64_MAX);
	print_summary(decoder);
	if (result == CAPTURE_CUT_OFF)
		return command_fail(EXIT_DONE, "warning: %s", error.text);
	return result == CAPTURE_DAMAGED ? command_fail(EXIT_USAGE, "%s", error.text) : EXIT_DONE;
}

static enum exit_status decode(struct decoder *decoder, const char *path)
{
	struct telemetry_sink sink = {print_traffic, print_counters, decoder};
	struct telemetry_limits limits = TELEMETRY_LIMITS;

	/* A capture is often joined from pieces, with the templates from another day. */
	limits.template_lifetime_ns = UINT64_MAX;
	decoder->telemetry = telemetry_new(&limits, &sink, &decoder->losses);
	decoder->reassembly = reassembly_new(REASSEMBLY_PACKETS, &decoder->losses);

	enum exit_status status = decoder->telemetry && decoder->reassembly
	                                  ? decode_file(decoder, path)
	                                  : command_fail(EXIT_FAILED, "out of memory");

	telemetry_free(decoder->telemetry);
	reassembly_free(decoder->reassembly);
	return status;
}

static enum exit_status run_decode(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "topology");
	struct error error;
	struct topology *topology = path ? topology_load(path, ADDRESSES_REQUIRED, &error) : NULL;
	struct decoder decoder = {.topology = topology, .json = command_value(invocation, "json")};

	if (path && !topology)
		return command_fail(EXIT_USAGE, "%s", error.text);

	enum exit_status status = decode(&decoder, invocation->operands[0]);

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
	.summary = "Show the mirror copies, sFlow, IPFIX and NetFlow in a capture",
	.details = "CAPTURE is a pcap or pcapng file, or - for standard input. Other packets are\n"
		   "counted by reason on standard error.",
	.options = options,
	.run = run_decode,
};
