#include "lab/netns/shaping.h"

#include <errno.h>
#include <netinet/in.h>

#include "common/wire/shadow.h"
#include "lab/netns/namespace.h"

#define QUEUE_MS 20
#define QUEUE_FRAMES_MIN 16
/* What a link may send at once, to make up for a late timer. */
#define BURST_MS 4
#define BURST_FRAMES_MIN 2
#define BYTES_PER_MS_AT_1_MBPS 125
/* HTB sends at once whatever is classified as the qdisc itself. */
#define BYPASS "flowid 1:0"
#define LIMITED_CLASS "1:1"

bool shaping_limits(const struct fabric *fabric, uint32_t link)
{
	const struct link *ends = &fabric->topology->links[link];

	return fabric->options.link_mbps && !fabric_is_server(fabric, ends->from) &&
	       !fabric_is_server(fabric, ends->to);
}

/* What the link carries in that time, or that many frames if they are more. */
static uint32_t allowance_bytes(const struct fabric *fabric, uint32_t ms, uint32_t frames)
{
	return MAX_OF(fabric->options.link_mbps * BYTES_PER_MS_AT_1_MBPS * ms,
	              frames * (fabric_mtu(fabric) + ETHERNET_BYTES));
}

uint64_t shaping_queue_ns(const struct fabric *fabric)
{
	if (!fabric->options.link_mbps)
		return 0;
	return allowance_bytes(fabric, QUEUE_MS, QUEUE_FRAMES_MIN) * NS_PER_MS /
	       (fabric->options.link_mbps * BYTES_PER_MS_AT_1_MBPS);
}

static void write_class(FILE *batch, const struct fabric *fabric, const char *interface,
                        bool congested)
{
	uint32_t kbps =
		fabric->options.link_mbps * 1000 / (congested ? SHAPING_CONGESTED_PARTS : 1);
	uint32_t burst = allowance_bytes(fabric, BURST_MS, BURST_FRAMES_MIN);

	fprintf(batch,
	        "class replace dev %s parent 1: classid " LIMITED_CLASS
	        " htb rate %ukbit burst %u cburst %u quantum %u\n",
	        interface, kbps, burst, burst, LAB_FRAME_MAX);
}

/* Each IP version needs a priority of its own. */
static void begin_filter(FILE *batch, const char *interface, unsigned version)
{
	fprintf(batch, "filter add dev %s parent 1: prio %u protocol %s u32", interface, version,
	        version == 6 ? "ipv6" : "ip");
}

static void begin_protocol_filter(FILE *batch, const char *interface, unsigned version,
                                  unsigned protocol)
{
	begin_filter(batch, interface, version);
	fprintf(batch, " match %s protocol %u 0xff", version == 6 ? "ip6" : "ip", protocol);
}

static void exempt_prefix(FILE *batch, const char *interface, unsigned version, uint32_t address,
                          unsigned length)
{
	static const char *const ends[] = {"src", "dst"};
	char prefix[FABRIC_PREFIX_TEXT_SIZE];

	fabric_prefix_text(address, length, version, prefix);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		begin_filter(batch, interface, version);
		fprintf(batch, " match %s %s %s " BYPASS "\n", version == 6 ? "ip6" : "ip", ends[i],
		        prefix);
	}
}

static void exempt_prober(FILE *batch, const struct fabric *fabric, const char *interface,
                          uint32_t server, uint32_t plane)
{
	const struct nic *nic = &fabric->topology->nics[fabric_prober_nic(fabric, server, plane)];

	exempt_prefix(batch, interface, fabric_version(fabric), nic->address, 32);
	if (fabric->options.sources)
		exempt_prefix(batch, interface, fabric_version(fabric),
		              fabric_sources(server, plane), FABRIC_SOURCES_LENGTH);
}

/* Out of its tunnel, a shadow probe has a flow's addresses, and only its queue pair tells. */
static void exempt_shadows(FILE *batch, const char *interface, unsigned version)
{
	unsigned offset = (version == 6 ? IPV6_BYTES : IPV4_BYTES) + UDP_BYTES + 4;

	begin_protocol_filter(batch, interface, version, IPPROTO_UDP);
	fprintf(batch, " match u32 0x%x 0xffffff at %u " BYPASS "\n", SHADOW_QUEUE_PAIR, offset);
}

static void write_link(FILE *batch, const struct fabric *fabric, uint32_t link)
{
	char interface[IFNAMSIZ];

	fabric_interface(fabric, link, interface);
	fprintf(batch, "qdisc add dev %s root handle 1: htb default 1\n", interface);
	write_class(batch, fabric, interface, false);
	fprintf(batch, "qdisc add dev %s parent " LIMITED_CLASS " bfifo limit %u\n", interface,
	        allowance_bytes(fabric, QUEUE_MS, QUEUE_FRAMES_MIN));
	begin_protocol_filter(batch, interface, fabric_mirror_version(fabric), IPPROTO_GRE);
	fprintf(batch, " " BYPASS "\n");
	exempt_shadows(batch, interface, fabric_version(fabric));
	for (uint32_t server = 0; server < fabric->n_servers; server++)
		for (uint32_t plane = 0; plane < fabric->n_planes; plane++)
			exempt_prober(batch, fabric, interface, server, plane);
}

static FILE *begin_batch_on(const struct fabric *fabric, uint32_t node, struct error *error)
{
	return namespace_enter(fabric->namespaces[node], error) ? NULL : ip_batch_new(error);
}

static int shape_node(const struct fabric *fabric, uint32_t id, struct error *error)
{
	const struct node *node = &fabric->topology->nodes[id];
	FILE *batch = begin_batch_on(fabric, id, error);

	if (!batch)
		return -EIO;
	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (shaping_limits(fabric, link))
			write_link(batch, fabric, link);
	if (tc_batch_run(batch, error) == 0)
		return 0;
	error_prefix(error, "%s: cannot limit its links, which takes sch_htb and cls_u32",
	             node->name);
	return -EIO;
}

int shaping_install(const struct fabric *fabric, struct error *error)
{
	int status = 0;

	if (!fabric->options.link_mbps)
		return 0;
	for (uint32_t node = 0; node < fabric->topology->n_nodes && status == 0; node++)
		status = shape_node(fabric, node, error);
	return status;
}

int shaping_congest(const struct fabric *fabric, uint32_t link, bool congested, struct error *error)
{
	FILE *batch = begin_batch_on(fabric, fabric->topology->links[link].from, error);
	char interface[IFNAMSIZ];

	if (!batch)
		return -EIO;
	write_class(batch, fabric, fabric_interface(fabric, link, interface), congested);
	return tc_batch_run(batch, error);
}
