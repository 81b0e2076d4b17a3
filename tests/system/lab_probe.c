/*
 * Plays prober and collector on a lab's probe server, and prints what came back as JSON. Without
 * --to, the probes are bounces. Options: --to NIC, --via SWITCH (once or twice) and --source, all
 * addresses; --capture FILE for the mirror copies; --plane, --count, --dscp, --payload BYTES and
 * --pattern NUMBER.
 */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/service/clock.h"
#include "common/service/config.h"
#include "common/wire/neighbour.h"

#define FIRST_SOURCE_PORT 20000
#define QUIET_MS 100
#define GATEWAY_PATIENCE_NS (5 * NS_PER_S)
#define FRAME_MAX 65535
#define PAYLOAD_BYTES_MAX (PROBE_MTU_MAX - (PROBE_TUNNELS_MAX + 1) * IPV4_BYTES - TCP_BYTES)

enum {
	PROBER,
	COLLECTOR,
	PORTS
};

struct options {
	const char *config, *capture;
	unsigned plane, count, payload_bytes;
	struct probe_template template;
	struct probe_variant variant;
};

struct server {
	struct pollfd sockets[PORTS];
	struct neighbour neighbours[PORTS];
	struct probe_identity identity;
	pcap_dumper_t *capture;
	json_t *copies; /* counts, by the switch's address */
	unsigned answered, damaged;
	uint64_t answered_ns;
};

static uint32_t parse_address(const char *text)
{
	struct in_addr address;

	if (inet_pton(AF_INET, text, &address) != 1)
		errx(2, "\"%s\" is no IPv4 address", text);
	return ntohl(address.s_addr);
}

static unsigned parse_number(const char *text, unsigned max)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (end == text || *end || number > max)
		errx(2, "\"%s\" is no number from 0 to %u", text, max);
	return number;
}

static void set_option(struct options *options, int letter, const char *value)
{
	struct probe_template *probe = &options->template;

	if (letter == 't')
		probe->destination = parse_address(value);
	else if (letter == 'v' && probe->n_tunnels < PROBE_TUNNELS_MAX)
		probe->tunnel_ends[probe->n_tunnels++] = parse_address(value);
	else if (letter == 's')
		probe->tunnel_source = parse_address(value);
	else if (letter == 'w')
		options->capture = value;
	else if (letter == 'p')
		options->plane = parse_number(value, PLANES_MAX - 1);
	else if (letter == 'n')
		options->count = parse_number(value, 1000);
	else if (letter == 'b')
		options->payload_bytes = parse_number(value, PAYLOAD_BYTES_MAX);
	else if (letter == 'd')
		options->variant.dscp = parse_number(value, 63);
	else if (letter == 'f')
		options->variant.pattern = parse_number(value, PROBE_PATTERNS - 1);
	else
		errx(2, "wrong usage; see the top of lab_probe.c");
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {{"to", 1, NULL, 't'},      {"via", 1, NULL, 'v'},
	                                      {"source", 1, NULL, 's'},  {"capture", 1, NULL, 'w'},
	                                      {"plane", 1, NULL, 'p'},   {"count", 1, NULL, 'n'},
	                                      {"payload", 1, NULL, 'b'}, {"dscp", 1, NULL, 'd'},
	                                      {"pattern", 1, NULL, 'f'}, {0}};
	struct options options = {.count = 100, .variant.dscp = 5};
	int letter;

	while ((letter = getopt_long(argc, argv, "", known, NULL)) != -1)
		set_option(&options, letter, optarg);
	if (optind != argc - 1 || !options.capture)
		errx(2, "usage: lab_probe CONFIG --capture FILE [OPTION...]");
	options.config = argv[optind];
	options.variant.ip_bytes =
		(options.template.n_tunnels + 1) * IPV4_BYTES + TCP_BYTES + options.payload_bytes;
	return options;
}

static void open_port(struct server *server, unsigned port, const struct port_config *config)
{
	struct sockaddr_ll link = {.sll_family = AF_PACKET,
	                           .sll_protocol = htons(ETH_P_ALL),
	                           .sll_ifindex = (int)if_nametoindex(config->device)};
	socklen_t link_bytes = sizeof(link);
	int fd = socket(AF_PACKET, SOCK_RAW, 0), room = 1 << 24;

	if (fd < 0 || !link.sll_ifindex ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(fd, (struct sockaddr *)&link, link_bytes) ||
	    getsockname(fd, (struct sockaddr *)&link, &link_bytes))
		err(1, "%s", config->device);
	server->sockets[port] = (struct pollfd){.fd = fd, .events = POLLIN};
	server->neighbours[port] =
		(struct neighbour){.address = config->address, .gateway = config->gateway};
	memcpy(server->neighbours[port].mac.bytes, link.sll_addr, MAC_BYTES);
}

static void transmit(const struct server *server, unsigned port, const uint8_t *frame, size_t bytes)
{
	if (send(server->sockets[port].fd, frame, bytes, 0) < 0)
		err(1, "cannot send");
}

static void note_copy(struct server *server, const uint8_t *frame, size_t bytes)
{
	struct cursor cursor = cursor_over(frame, bytes);
	char exporter[IPV4_TEXT_SIZE];
	struct ip_header ip;

	if (packet_read_frame(&cursor, &ip))
		return;
	text_from_ipv4(load_be32(ip.source), exporter);
	json_object_set_new(
		server->copies, exporter,
		json_integer(json_integer_value(json_object_get(server->copies, exporter)) + 1));
	pcap_dump((u_char *)server->capture, &(struct pcap_pkthdr){.caplen = bytes, .len = bytes},
	          frame);
}

static void note_answer(struct server *server, const uint8_t *frame, size_t bytes)
{
	struct cursor cursor = cursor_over(frame, bytes);
	struct ethernet ethernet;
	struct probe_view view;

	if (packet_read_ethernet(&cursor, &ethernet) ||
	    probe_read(&cursor, &server->identity, &view))
		return;
	server->answered++;
	server->damaged += view.damaged;
	server->answered_ns = clock_now_ns();
}

static void receive(struct server *server, unsigned port)
{
	uint8_t frame[FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];
	ssize_t bytes = recv(server->sockets[port].fd, frame, sizeof(frame), 0);

	if (bytes < 0)
		err(1, "cannot receive");
	if (neighbour_is_frame(frame, bytes)) {
		if (neighbour_receive(&server->neighbours[port], frame, bytes, answer))
			transmit(server, port, answer, ETHERNET_MIN_BYTES);
	} else if (port == COLLECTOR) {
		note_copy(server, frame, bytes);
	} else {
		note_answer(server, frame, bytes);
	}
}

static void receive_until_quiet(struct server *server, int quiet_ms)
{
	while (poll(server->sockets, PORTS, quiet_ms) > 0)
		for (unsigned port = 0; port < PORTS; port++)
			if (server->sockets[port].revents)
				receive(server, port);
}

static void resolve_gateway(struct server *server)
{
	uint64_t deadline_ns = clock_now_ns() + GATEWAY_PATIENCE_NS;
	uint8_t request[NEIGHBOUR_FRAME_MAX];

	while (!server->neighbours[PROBER].resolved) {
		if (clock_now_ns() > deadline_ns)
			errx(1, "the gateway does not answer");
		for (unsigned port = 0; port < PORTS; port++)
			if (neighbour_poll(&server->neighbours[port], clock_now_ns(), request))
				transmit(server, port, request, ETHERNET_MIN_BYTES);
		receive_until_quiet(server, 10);
	}
}

static void send_probes(struct server *server, const struct options *options)
{
	const struct neighbour *prober = &server->neighbours[PROBER];
	struct probe_template probe = options->template;
	uint8_t ethernet[ETHERNET_BYTES], frame[PROBE_FRAME_MAX];

	probe.source = probe.destination ? prober->address : server->neighbours[COLLECTOR].address;
	probe.destination = probe.destination ?: prober->address;
	probe.tunnel_source = probe.tunnel_source ?: prober->address;
	probe.destination_port = server->identity.port;
	packet_write_ethernet(ethernet, &prober->gateway_mac, &prober->mac, ETHER_IPV4);
	for (unsigned i = 0; i < options->count; i++) {
		probe.source_port = FIRST_SOURCE_PORT + i;
		transmit(server, PROBER, frame,
		         probe_write(frame, ethernet, &probe, options->variant, i));
		receive_until_quiet(server, 0);
	}
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct error error;
	struct config *config = config_load(options.config, &error);
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, FRAME_MAX);

	if (!config || options.plane >= config->n_planes)
		errx(2, "%s", config ? "no such plane" : error.text);

	struct server server = {
		.identity = plane_identity(&config->planes[options.plane], config->topology),
		.capture = pcap_dump_open(pcap, options.capture),
		.copies = json_object()};

	if (!server.capture)
		errx(1, "%s", pcap_geterr(pcap));
	open_port(&server, PROBER, &config->prober.ports[options.plane]);
	open_port(&server, COLLECTOR, &config->collector.ports[options.plane]);
	resolve_gateway(&server);

	uint64_t start_ns = clock_now_ns();

	send_probes(&server, &options);
	receive_until_quiet(&server, QUIET_MS);
	pcap_dump_close(server.capture);
	pcap_close(pcap);
	config_free(config);

	json_t *result = json_pack("{si si so sf}", "answered", server.answered, "damaged",
	                           server.damaged, "copies", server.copies, "ms",
	                           (double)elapsed_ns(server.answered_ns, start_ns) / NS_PER_MS);
	int failed = json_dumpf(result, stdout, 0);

	json_decref(result);
	return failed ? 1 : 0;
}
