#include "cli/switches/estimate.h"

#include <stdio.h>

#include "common/model/routes.h"

#define FRAMING_BYTES 38  /* Ethernet's header, checksum, preamble and gap */
#define WRAPPING_BYTES 40 /* GRE, the longest vendor's header, and the copied Ethernet header */
#define TCP_BYTES 20
#define LARGE_ONE_IN 16
#define PROBE_LEGS 3 /* into the tunnel, on to the host, and back */
#define CNP_BYTES 40 /* from UDP on; an ACK or a NAK has 28 */
#define DATA_FRAME_BYTES 4200
#define SAMPLE_BYTES 240 /* with 128 of the packet, and its share of the datagram */
#define COUNTER_SAMPLE_BYTES 300
#define GNMI_VALUE_BYTES 70

static uint32_t ip_bytes(bool ipv6)
{
	return ipv6 ? 40 : 20;
}

static uint32_t wrapped(uint32_t packet_bytes, bool ipv6)
{
	return FRAMING_BYTES + ip_bytes(ipv6) + WRAPPING_BYTES + packet_bytes;
}

uint32_t estimate_copy_bytes(const struct plane *plane, const struct topology *topology)
{
	uint32_t small = 2 * ip_bytes(address_is_ipv6(topology->nics[plane->prober_nic].address)) +
	                 TCP_BYTES;

	return wrapped(small + plane->mtu * 3 / 4 / LARGE_ONE_IN,
	               address_is_ipv6(topology->nics[plane->collector_nic].address));
}

static void print_bandwidth(double bytes_per_s)
{
	static const char *const units[] = {"kb/s", "Mb/s", "Gb/s", "Tb/s"};
	double value = 8 * bytes_per_s / 1000;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	printf("%.*f %s", value < 10, value, units[unit]);
}

/* Each leg is taken to be as long as the mean way from the prober to a GPU's NIC. */
static double copies_per_probe(struct routes *routes, const struct topology *topology,
                               const struct plane *plane)
{
	const uint8_t *distances =
		routes_distances(routes, topology_nic_switch(topology, plane->prober_nic));
	double hops = 0, n_nics = 0;
	bool tunnels = false;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		tunnels |= distances[node] != ROUTES_UNREACHABLE && topology->nodes[node].decap;
	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		uint32_t leaf = topology_nic_switch(topology, nic);

		if (leaf != NONE && distances[leaf] != ROUTES_UNREACHABLE &&
		    !topology->nodes[topology->nics[nic].host].probe_server) {
			hops += distances[leaf];
			n_nics++;
		}
	}
	/* The switch that ends a tunnel copies the probe once, for two legs. */
	return (tunnels ? PROBE_LEGS : 2) * (n_nics ? hops / n_nics : 1) + 2;
}

void estimate_print_probes(const struct survey *survey, const char *mark)
{
	const struct topology *topology = survey->config->topology;
	struct routes *routes = routes_new(topology);

	for (unsigned i = 0; routes && i < survey->config->n_planes; i++) {
		const struct plane *plane = &survey->config->planes[i];
		char address[SETUP_TEXT_SIZE];

		address_text(topology->nics[plane->collector_nic].address, address);

		double copies = copies_per_probe(routes, topology, plane);
		double bytes = copies * estimate_copy_bytes(plane, topology);

		printf("%s Probes: about %.0f copies a second from all switches to %s, or ", mark,
		       copies * plane->rate, address);
		print_bandwidth(bytes * plane->rate);
		fputs("; at max_rate, ", stdout);
		print_bandwidth(bytes * plane->max_rate);
		puts(".");
	}
	routes_free(routes);
}

void estimate_print_sflow(uint32_t n_switches, uint32_t n_ports, const struct setup_wishes *wishes,
                          const char *mark)
{
	double samples =
		n_ports * (wishes->port_gbps * 1e9 / 8 / DATA_FRAME_BYTES) / wishes->sflow_one_in;

	printf("%s sFlow: about %.0f samples a second from %u switch%s, or ", mark, samples,
	       n_switches, n_switches == 1 ? "" : "es");
	print_bandwidth(samples * SAMPLE_BYTES +
	                (double)n_ports * COUNTER_SAMPLE_BYTES / SETUP_POLL_S);
	printf(", with %u ports of %u Gb/s full of 4 KB packets.\n", n_ports, wishes->port_gbps);
}

void estimate_print_roce(uint32_t n_leaves, const struct setup_wishes *wishes, bool ipv6,
                         const char *mark)
{
	printf("%s RoCE: at most %u copies a second from each of %u leaves, or ", mark,
	       wishes->roce_cap, n_leaves);
	print_bandwidth((double)n_leaves * wishes->roce_cap *
	                wrapped(ip_bytes(ipv6) + CNP_BYTES, ipv6));
	puts(" in all.");
}

void estimate_print_gnmi(uint32_t n_ports, uint32_t values_per_port, const char *mark)
{
	printf("%s gNMI: about ", mark);
	print_bandwidth((double)n_ports * values_per_port * GNMI_VALUE_BYTES / SETUP_POLL_S);
	printf(" for %u cabled ports, at about %u values each.\n", n_ports, values_per_port);
}
