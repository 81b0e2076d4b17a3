#include "lab/netns/config.h"

#include "lab/netns/containers.h"
#include "lab/netns/folder.h"

#define PROBE_DSCP 5
#define BROKER "127.0.0.1:9092"

static json_t *prefix(uint32_t address, unsigned length, unsigned version)
{
	char text[FABRIC_PREFIX_TEXT_SIZE];

	return json_string(fabric_prefix_text(address, length, version, text));
}

/* In IPv6 a prober has a link-local gateway and a collector a global one, so both are tried. */
static json_t *describe_port(const struct fabric *fabric, uint32_t id, bool probes)
{
	const struct nic *nic = &fabric->topology->nics[id];
	unsigned version = probes ? fabric_version(fabric) : fabric_mirror_version(fabric);
	char name[IFNAMSIZ], gateway[ADDRESS_TEXT_SIZE];

	(probes ? fabric_next_hop : fabric_address_text)(fabric_gateway(fabric, id), version,
	                                                 gateway);
	return json_pack("{ss so ss}", "port", fabric_interface(fabric, nic->uplink, name),
	                 "address", prefix(nic->address, FABRIC_PROBE_SUBNET_LENGTH, version),
	                 "gateway", gateway);
}

static json_t *describe_bounce_source(const struct fabric *fabric, uint32_t server, uint32_t plane)
{
	const struct nic *nic =
		&fabric->topology->nics[fabric_collector_nic(fabric, server, plane)];
	char text[ADDRESS_TEXT_SIZE];

	return fabric->options.ipv4_mirrors
	               ? json_string(fabric_address_text(nic->address, 6, text))
	               : NULL;
}

static json_t *describe_prober(const struct fabric *fabric, uint32_t server, uint32_t plane,
                               uint32_t rate)
{
	const struct fabric_options *options = &fabric->options;
	json_t *prober = describe_port(fabric, fabric_prober_nic(fabric, server, plane), true);
	json_t *mtu = options->mtu ? json_integer(options->mtu) : NULL;
	json_t *sources = options->sources ? prefix(fabric_sources(server, plane),
	                                            FABRIC_SOURCES_LENGTH, fabric_version(fabric))
	                                   : NULL;
	json_t *overlays =
		options->containers
			? json_pack("[o]", prefix(LAB_CONTAINERS_PREFIX, LAB_CONTAINERS_LENGTH,
	                                          fabric_version(fabric)))
			: NULL;

	if (json_object_update_new(prober,
	                           json_pack("{si si so* so* so* so*}", "dscp", PROBE_DSCP, "rate",
	                                     rate, "mtu", mtu, "sources", sources,
	                                     "overlay_prefixes", overlays, "bounce_source",
	                                     describe_bounce_source(fabric, server, plane))) == 0)
		return prober;
	json_decref(prober);
	return NULL;
}

/* Returns an object with the server's "prober" and "collector". */
static json_t *describe_services(const struct fabric *fabric, uint32_t server, uint32_t rate)
{
	json_t *probers = json_array(), *collectors = json_array(), *services = NULL;
	bool single = fabric->n_planes == 1;
	int failed = 0;

	for (uint32_t plane = 0; plane < fabric->n_planes; plane++) {
		failed |= json_array_append_new(probers,
		                                describe_prober(fabric, server, plane, rate));
		failed |= json_array_append_new(
			collectors,
			describe_port(fabric, fabric_collector_nic(fabric, server, plane), false));
	}
	if (!failed)
		services = json_pack("{sO sO}", "prober",
		                     single ? json_array_get(probers, 0) : probers, "collector",
		                     single ? json_array_get(collectors, 0) : collectors);
	json_decref(probers);
	json_decref(collectors);
	return services;
}

static json_t *describe_servers(const struct fabric *fabric, uint32_t rate)
{
	json_t *servers = json_array();
	int failed = 0;

	for (uint32_t i = 0; i < fabric->n_servers; i++) {
		json_t *server = json_pack("{ss}", "name",
		                           fabric->topology->nodes[fabric->probe_server + i].name);

		failed |= json_object_update_new(server, describe_services(fabric, i, rate));
		failed |= json_array_append_new(servers, server);
	}
	if (!failed)
		return json_pack("{so s{s{ss}}}", "servers", servers, "kafka", "properties",
		                 "bootstrap.servers", BROKER);
	json_decref(servers);
	return NULL;
}

static json_t *describe_steering(const struct fabric *fabric)
{
	uint32_t mbps = fabric->options.link_mbps;

	return mbps ? json_pack("{sf}", "link_gbps", mbps / 1000.0) : NULL;
}

json_t *lab_config(const struct fabric *fabric, const struct lab_settings *settings)
{
	json_t *config =
		json_pack("{ss ss s{ss} s{si} so*}", "topology", FOLDER_TOPOLOGY, "state_dir",
	                  "state", "api", "listen", "127.0.0.1:9470", "localizer", "clear_after_s",
	                  settings->clear_after_s, "steering", describe_steering(fabric));

	if (json_object_update_new(config,
	                           fabric->n_servers > 1
	                                   ? describe_servers(fabric, settings->rate)
	                                   : describe_services(fabric, 0, settings->rate)) == 0)
		return config;
	json_decref(config);
	return NULL;
}
