/* `faultline flows`: the flow records of the running system, or of a capture. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "cli/capture.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/flow_list.h"
#include "cli/flow_print.h"
#include "collector/flows/ingest.h"

#define OUTPUT_BUFFER_BYTES (256 << 10)

struct listing {
	const struct topology *topology; /* or NULL */
	bool json;
	struct table *table;
	uint64_t n_records, n_estimates;
	uint64_t unreadable[DROP_COUNT]; /* frames, by what is wrong with their link layer */
};

static void print_record(void *context, const struct flow_record *record)
{
	struct listing *listing = context;

	if (listing->json)
		flow_print_json(record, listing->topology, stdout);
	else
		flow_print_row(record, listing->topology, listing->table);
	listing->n_records++;
	listing->n_estimates += record->estimated;
}

static void tell(uint64_t count, const char *name, const char *help)
{
	if (count)
		fprintf(stderr, "faultline: %" PRIu64 " %s: %s\n", count, name, help);
}

static void print_summary(const struct listing *listing, const struct ingest_counters *ingested,
                          struct meter_counters metered)
{
	fflush(stdout);
	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		tell(listing->unreadable[drop] + ingested->skipped[drop], drop_name(drop),
		     drop_help(drop));
	for (enum telemetry_loss loss = 0; loss < TELEMETRY_LOSS_COUNT; loss++)
		tell(ingested->losses.counts[loss], telemetry_loss_name(loss),
		     telemetry_loss_help(loss));
	tell(metered.evicted, "evicted",
	     "The table was full, so a flow may have several lines; raise --max-flows");
	tell(metered.hops_refused, "hops_refused", "The flow's path had no room for the switch");
	tell(metered.exporters_evicted, "exporters_refused",
	     "The table of exporters was full, so one that was long silent gave way");
	tell(metered.forgotten_early, "forgotten_early",
	     "The packet was forgotten within 10 ms, so a later copy would count again");
	if (listing->n_estimates && !listing->json)
		fprintf(stderr, "faultline: ~ marks an estimate from samples or exported flows\n");
	if (listing->n_records == 0)
		fprintf(stderr, "faultline: the capture holds no IP traffic\n");
}

static enum exit_status read_capture(struct listing *listing, struct capture *capture,
                                     struct meter *meter, struct ingest *ingest)
{
	struct capture_packet packet;
	enum capture_result result;
	struct error error;
	uint64_t end_ns = 0;

	while ((result = capture_next(capture, &packet, &error)) == CAPTURE_PACKET) {
		end_ns = MAX_OF(end_ns, packet.unix_ns);
		if (packet.drop)
			listing->unreadable[packet.drop]++;
		else
			ingest_packet(ingest, packet.payload, packet.ether_type, packet.unix_ns);
	}
	ingest_expire(ingest, UINT64_MAX);
	meter_flush(meter, end_ns);
	if (!listing->json && listing->n_records && table_print(listing->table, stdout))
		return command_fail(EXIT_FAILED, "out of memory");
	print_summary(listing, ingest_counters(ingest), meter_counters(meter));
	if (result == CAPTURE_END)
		return EXIT_DONE;
	return result == CAPTURE_CUT_OFF ? command_fail(EXIT_DONE, "warning: %s", error.text)
	                                 : command_fail(EXIT_USAGE, "%s", error.text);
}

static enum exit_status list_flows(struct listing *listing, const char *path,
                                   const struct meter_config *config)
{
	static char output[OUTPUT_BUFFER_BYTES];
	struct error error;
	struct capture *capture = capture_open(path, &error);

	if (!capture)
		return command_fail(EXIT_USAGE, "%s", error.text);
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	listing->table = flow_print_new_table();

	struct meter *meter = meter_new(config);
	struct ingest *ingest = meter ? ingest_new(meter, listing->topology) : NULL;
	enum exit_status status =
		ingest ? read_capture(listing, capture, meter, ingest)
		       : command_fail(EXIT_FAILED, "out of memory; lower --max-flows");

	ingest_free(ingest);
	meter_free(meter);
	table_free(listing->table);
	capture_close(capture);
	return status;
}

static int read_ether_type(const struct invocation *invocation, const char *name, uint16_t *type,
                           struct error *error)
{
	const char *text = command_value(invocation, name);

	if (text && !csig_parse_type(text, type))
		return error_set(error, EINVAL,
		                 "--%s takes the tag's EtherType in hexadecimal, such as 0x88b5",
		                 name);
	return 0;
}

static int read_dscps(const struct invocation *invocation, uint64_t *dscps, struct error *error)
{
	const char *text = command_value(invocation, "trimmed-dscp");

	while (text) {
		char *end;
		unsigned long dscp = strtoul(text, &end, 10);

		if (end == text || dscp > 63 || (*end && *end != ','))
			return error_set(error, EINVAL,
			                 "--trimmed-dscp takes numbers from 0 to 63, such as 7,9");
		*dscps |= UINT64_C(1) << dscp;
		text = *end ? end + 1 : NULL;
	}
	return 0;
}

static int read_config(const struct invocation *invocation, struct meter_config *config,
                       struct error *error)
{
	struct flow_dialect *dialect = &config->dialect;
	uint32_t port = UET_PORT, protocol = 0;

	if (command_uint(invocation, "max-flows", 1, METER_FLOWS_MAX, &config->flows, error) ||
	    command_uint(invocation, "uet-port", 0, UINT16_MAX, &port, error) ||
	    command_uint(invocation, "uet-protocol", 0, UINT8_MAX, &protocol, error) ||
	    read_dscps(invocation, &dialect->trimmed_dscps, error) ||
	    read_ether_type(invocation, "csig-compact", &dialect->csig_compact_type, error) ||
	    read_ether_type(invocation, "csig-wide", &dialect->csig_wide_type, error))
		return -EINVAL;
	dialect->uet_port = port;
	dialect->uet_protocol = protocol;
	/* Any seed gives the same records. An unknown one keeps traffic from choosing its slots. */
	if (getrandom(&config->seed, sizeof(config->seed), GRND_NONBLOCK) < 0)
		config->seed = 0;
	return 0;
}

static enum exit_status run_capture(const struct invocation *invocation, const char *capture)
{
	const char *path = command_value(invocation, "topology");
	struct listing listing = {.json = command_value(invocation, "json")};
	struct meter_config config = {.flows = METER_FLOWS_DEFAULT,
	                              .recent = METER_RECENT_DEFAULT,
	                              .emit = print_record,
	                              .context = &listing};
	struct topology *topology = NULL;
	struct error error;

	if (read_config(invocation, &config, &error) ||
	    (path && !(topology = topology_load(path, ADDRESSES_REQUIRED, &error))))
		return command_fail(EXIT_USAGE, "%s", error.text);
	listing.topology = topology;

	enum exit_status status = list_flows(&listing, capture, &config);

	topology_free(topology);
	return status;
}

/* The first option that was given, from one name up to another or, for NULL, to the end. */
static const char *first_given(const struct invocation *invocation, const char *from,
                               const char *to)
{
	const struct command_option *option = invocation->command->options;

	while (strcmp(option->name, from) != 0)
		option++;
	for (; option->name && !(to && strcmp(option->name, to) == 0); option++)
		if (command_value(invocation, option->name))
			return option->name;
	return NULL;
}

static enum exit_status run_flows(const struct invocation *invocation)
{
	const char *capture = command_value(invocation, "pcap");
	const char *misplaced = capture ? first_given(invocation, "src", "pcap")
	                                : first_given(invocation, "pcap", NULL);

	if (misplaced)
		return command_fail(
			EXIT_USAGE, "--%s %s", misplaced,
			capture ? "applies to the running system; leave out either it or --pcap"
				: "needs --pcap; the running system follows its configuration");
	if (capture)
		return run_capture(invocation, capture);
	return client_run(invocation, &(struct query){.route = "flows", .print = flow_list_print});
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"src", 0, "ADDRESS", "Only flows from this address, or in a tunnel from it"},
	{"dst", 0, "ADDRESS", "Only flows to it"},
	{"address", 0, "ADDRESS", "Only flows from or to it"},
	{"nic", 0, "HOST:NIC", "Only flows from or to this NIC"},
	{"host", 0, "NAME", "Only flows from or to this host"},
	{"switch", 0, "NAME", "Only flows that this switch told of"},
	{"port", 0, "DEVICE:PORT", "Only flows known to cross this port's cable"},
	{"qp", 0, "N", "Only RoCEv2 flows to this queue pair"},
	{"source", 0, "FEED", "Only those counted from direct, mirror, sflow5, ipfix or netflow9"},
	{"sort", 0, "KEY",
         "bytes (default), packets, rate, retransmissions, naks, ecn_marks, cnps, last_seen"},
	CLIENT_PAGE_OPTIONS,
	/* From here on they are for a capture. */
	{"pcap", 0, "CAPTURE", "Read a pcap or pcapng file instead, or - for standard input"},
	{"topology", 0, "FILE", "Apply its mirror profiles, and name switches and ports"},
	{"max-flows", 0, "N", "Hold this many flows at once (default 1000000)"},
	{"uet-port", 0, "PORT", "Ultra Ethernet's UDP port (default 4793; 0 for none)"},
	{"uet-protocol", 0, "N", "Its protocol number, where it runs directly on IP"},
	{"trimmed-dscp", 0, "LIST", "The DSCPs that switches give to trimmed packets"},
	{"csig-compact", 0, "TYPE", "The EtherType of the 4-byte CSIG tag"},
	{"csig-wide", 0, "TYPE", "The EtherType of the 8-byte CSIG tag"},
	{0},
};

const struct command flows_command = {
	.name = "flows",
	.summary = "Show the live flows, or those in a capture",
	.details =
		"Counts direct traffic, mirror copies, and what sFlow, IPFIX and NetFlow tell of.\n"
		"A packet that several switches mirror counts once. Bytes are IP bytes.\n"
		"The options after --pcap need it. With it, --json prints one flow a line.",
	.options = options,
	.run = run_flows,
};
