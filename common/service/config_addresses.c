#include "common/service/config_addresses.h"

#include <stdlib.h>

#define SOURCES_HOST_BITS_MAX 16
#define OVERLAY_LENGTH_MIN 8

static uint32_t read_gateway(const struct field *entry)
{
	const char *text = field_get_string(entry, "gateway");
	uint32_t gateway;

	if (text && address_parse(text, &gateway) == 0 && address_is_link_local(gateway))
		return gateway;
	if (text && strchr(text, '%'))
		field_fail_at(
			entry, "gateway",
			"\"%.64s\" names an interface, which \"port\" already does; leave out "
			"the %% and what follows",
			text);
	return field_get_address(entry, "gateway");
}

void config_read_port_addresses(const struct field *entry, struct port_config *port)
{
	const char *text = field_get_string(entry, "address");
	char gateway[ADDRESS_TEXT_SIZE];
	unsigned length;

	if (!text)
		return;
	if (address_parse_prefix(text, &port->address, &length) ||
	    (length == 32 && !address_is_ipv6(port->address))) {
		field_fail_at(
			entry, "address",
			"\"%.64s\" is not an IPv4 address with a prefix length from 1 to 31, or "
			"an IPv6 one with its length; write it like 198.19.250.2/24 or "
			"2001:db8:250::2/64",
			text);
		return;
	}
	port->gateway = read_gateway(entry);
	if (address_is_ipv6(port->address) && address_is_link_local(port->gateway))
		return;
	if (port->gateway == port->address ||
	    !address_same_prefix(port->gateway, port->address, length))
		field_fail_at(entry, "gateway",
		              "%s is not another address inside %s; give the switch's address on "
		              "this port's subnet%s",
		              address_text(port->gateway, gateway), text,
		              address_is_ipv6(port->address) ? ", or its link-local one" : "");
}

/* Of the plane's version. Returns false if the field is absent or has failed. */
static bool read_prefix(const struct field *field, const struct plane *plane, unsigned shortest,
                        const char *example, struct prefix *prefix)
{
	const char *text = field_string(field);

	if (!text)
		return false;
	if (address_parse_prefix(text, &prefix->first, &prefix->length) == 0 &&
	    address_is_ipv6(prefix->first) == plane->ipv6 && prefix->length >= shortest &&
	    address_begins_prefix(prefix->first, prefix->length) &&
	    address_is_routable(prefix->first))
		return true;
	field_fail(
		field,
		"\"%.64s\" is not a unicast prefix of length %u to %u with its host bits zero, in "
		"the prober's IP version; write it like %s",
		text, shortest, plane->ipv6 ? 128 : 32, example);
	return false;
}

static void read_overlays(const struct field *prober, struct plane *plane)
{
	struct field list = field_member(prober, "overlay_prefixes");

	for (size_t i = 0; i < field_array(&list, PLANE_OVERLAYS_MAX); i++) {
		struct field element = field_element(&list, i);

		plane->n_overlays += read_prefix(
			&element, plane, OVERLAY_LENGTH_MIN,
			plane->ipv6 ? "2001:db8:244::/48" : "10.244.0.0/16", &plane->overlays[i]);
	}
}

/* A device other than the prober whose address is among the plane's sources, or NONE. */
static uint32_t device_among_sources(const struct topology *topology, const struct plane *plane)
{
	for (uint32_t id = 0; id < topology->n_switches; id++)
		if (plane_has_source(plane, topology->nodes[id].address) ||
		    plane_has_source(plane, topology->nodes[id].mirror_source))
			return id;
	for (uint32_t id = 0; id < topology->n_nics; id++)
		if (id != plane->prober_nic && plane_has_source(plane, topology->nics[id].address))
			return topology->nics[id].host;
	return NONE;
}

static void read_sources(const struct field *prober, const struct topology *topology,
                         struct plane *plane)
{
	struct field field = field_member(prober, "sources");
	unsigned bits = address_bits(plane->first_source);
	struct prefix prefix;

	if (!read_prefix(&field, plane, bits - SOURCES_HOST_BITS_MAX,
	                 plane->ipv6 ? "2001:db8:252::/123" : "198.19.252.0/27", &prefix))
		return;
	plane->first_source = prefix.first;
	plane->n_sources = 1U << (bits - prefix.length);

	uint32_t node = device_among_sources(topology, plane);

	if (node != NONE)
		field_fail(&field,
		           "%s holds an address of %s; give a prefix that only the prober uses",
		           field_string(&field), topology->nodes[node].name);
}

static void read_bounce_source(const struct field *prober, const struct topology *topology,
                               struct plane *plane)
{
	uint32_t own = topology->nics[plane->prober_nic].address;
	uint32_t given = field_get_address(prober, "bounce_source");
	bool taken = intmap_get(&topology->nic_by_address, given) != NONE ||
	             intmap_get(&topology->switch_by_address, given) != NONE;

	if (given && given != plane->bounce_source &&
	    (taken || address_version(given) != address_version(own)))
		field_fail_at(prober, "bounce_source",
		              "give an IPv%u address that no device of the topology has",
		              address_version(own));
	if (given)
		plane->bounce_source = given;
	if (address_version(plane->bounce_source) != address_version(own))
		field_fail(prober,
		           "bounces need a second IPv%u address as their source, and the "
		           "collector's is IPv%u; give an unused one of the prober's subnet as "
		           "\"bounce_source\"",
		           address_version(own), address_version(plane->bounce_source));
}

void config_read_probe_addresses(const struct field *prober, const struct topology *topology,
                                 struct plane *plane)
{
	read_sources(prober, topology, plane);
	read_bounce_source(prober, topology, plane);
	read_overlays(prober, plane);
}

static void check_switch(const struct field *prober, const struct field *collector,
                         const struct node *node, unsigned probes, unsigned copies)
{
	char text[ADDRESS_TEXT_SIZE];

	if (node->decap && address_version(node->address) != probes)
		field_fail_at(prober, "address",
		              "is IPv%u, but %s ends tunnels at %s; give the switch an IPv%u "
		              "\"address\", or take away its \"decap\"",
		              probes, node->name, address_text(node->address, text), probes);
	if (node->mirror.format != MIRROR_NONE && address_version(node->mirror_source) != copies)
		field_fail_at(
			collector, "address",
			"is IPv%u, but %s mirrors from %s; give the switch the IPv%u source of "
			"its session, as \"mirror\": {\"source\": ADDRESS}",
			copies, node->name, address_text(node->mirror_source, text), copies);
}

static bool is_target(const struct topology *topology, const struct plane *plane,
                      const bool *reached, uint32_t nic)
{
	uint32_t leaf = topology_nic_switch(topology, nic), host = topology->nics[nic].host;

	return leaf != NONE && reached[leaf] && !topology->nodes[host].probe_server &&
	       host != topology->nics[plane->prober_nic].host &&
	       host != topology->nics[plane->collector_nic].host;
}

void config_check_versions(const struct field *prober, const struct field *collector,
                           const struct topology *topology, const struct plane *plane)
{
	unsigned probes = address_version(topology->nics[plane->prober_nic].address);
	unsigned copies = address_version(topology->nics[plane->collector_nic].address);
	char name[PORT_TEXT_SIZE], text[ADDRESS_TEXT_SIZE];
	bool *reached = plane_switches(plane, topology);

	if (!reached) {
		field_fail(prober, "out of memory");
		return;
	}
	for (uint32_t id = 0; id < topology->n_nics && !field_failed(prober); id++)
		if (is_target(topology, plane, reached, id) &&
		    address_version(topology->nics[id].address) != probes)
			field_fail_at(
				prober, "address",
				"is IPv%u, but %s has %s; a plane is probed in one version, so "
				"give each of its NICs an IPv%u address",
				probes, topology_nic_name(topology, id, name),
				address_text(topology->nics[id].address, text), probes);
	for (uint32_t id = 0; id < topology->n_switches && !field_failed(prober); id++)
		if (reached[id])
			check_switch(prober, collector, &topology->nodes[id], probes, copies);
	free(reached);
}
