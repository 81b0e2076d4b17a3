#include "lab/clos.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/model/plane.h"

#define FIRST_PORT_INDEX 100

/* Switches are numbered leaves first, then spines, then cores, across all planes. */
struct builder {
	const struct clos *clos;
	json_t *switches, *hosts, *links;
	uint32_t first_spine, first_core;
	bool failed;
};

static void append(struct builder *builder, json_t *array, json_t *value)
{
	builder->failed |= json_array_append_new(array, value) != 0;
}

static void add_switches(struct builder *builder, const char *role, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t address = CLOS_FIRST_SWITCH_ADDRESS + json_array_size(builder->switches);
		char text[IPV4_TEXT_SIZE];

		append(builder, builder->switches,
		       json_pack("{so ss ss sb s[]}", "name", json_sprintf("%s%u", role, i), "role",
		                 role, "address", text_from_ipv4(address, text), "decap", true,
		                 "ports"));
	}
}

/* Gives a switch one more port, and returns it as "switch:port". */
static json_t *add_port(struct builder *builder, uint32_t number)
{
	json_t *owner = json_array_get(builder->switches, number);
	json_t *ports = json_object_get(owner, "ports");
	int port = (int)json_array_size(ports) + 1;

	append(builder, ports,
	       json_pack("{so si}", "name", json_sprintf("swp%d", port), "index",
	                 FIRST_PORT_INDEX + port));
	if (builder->failed)
		return NULL;
	return json_sprintf("%s:swp%d", json_string_value(json_object_get(owner, "name")), port);
}

static void add_cable(struct builder *builder, uint32_t number, json_t *far_port)
{
	append(builder, builder->links,
	       json_pack("{so so}", "a", add_port(builder, number), "b", far_port));
}

static void join(struct builder *builder, uint32_t lower, uint32_t upper)
{
	for (uint32_t i = 0; i < builder->clos->parallel; i++)
		add_cable(builder, lower, add_port(builder, upper));
}

static void cable_pod(struct builder *builder, uint32_t pod)
{
	const struct clos *clos = builder->clos;

	for (uint32_t i = 0; i < clos->spines; i++) {
		uint32_t spine = builder->first_spine + pod * clos->spines + i;
		uint32_t group = pod / clos->pods * clos->spines + i;

		for (uint32_t leaf = 0; leaf < clos->leaves; leaf++)
			join(builder, pod * clos->leaves + leaf, spine);
		for (uint32_t core = 0; core < clos->cores; core++)
			join(builder, spine, builder->first_core + group * clos->cores + core);
	}
}

static void add_nic(struct builder *builder, const char *host, json_t *nics, const char *kind,
                    uint32_t number, uint32_t address, uint32_t leaf)
{
	char text[IPV4_TEXT_SIZE];

	append(builder, nics,
	       json_pack("{so ss}", "name", json_sprintf("%s%u", kind, number), "address",
	                 text_from_ipv4(address, text)));
	add_cable(builder, leaf, json_sprintf("%s:%s%u", host, kind, number));
}

static void add_gpu_host(struct builder *builder, uint32_t number, int digits)
{
	const struct clos *clos = builder->clos;
	uint32_t n_nics = clos->planes * clos->rails;
	json_t *nics = json_array();
	char name[32];

	snprintf(name, sizeof(name), "gpu%0*u", digits, number + 1);
	for (uint32_t i = 0; i < n_nics; i++)
		add_nic(builder, name, nics, "eth", i,
		        CLOS_FIRST_NIC_ADDRESS + 4 * (number * n_nics + i),
		        i / clos->rails * clos->pods * clos->leaves +
		                number / clos->hosts * clos->rails + i % clos->rails);
	append(builder, builder->hosts, json_pack("{ss so}", "name", name, "nics", nics));
}

static void add_probe_server(struct builder *builder, uint32_t server, uint32_t n_servers)
{
	const struct clos *clos = builder->clos;
	uint32_t n_leaves = clos->pods * clos->leaves;
	json_t *nics = json_array();
	char name[32] = "probe";

	if (server)
		snprintf(name, sizeof(name), "probe%u", server + 1);
	for (uint32_t plane = 0; plane < clos->planes; plane++) {
		uint32_t number = server * clos->planes + plane;
		uint32_t address = CLOS_FIRST_PROBE_ADDRESS + (number << 9);
		uint32_t leaf = plane * n_leaves + server * n_leaves / n_servers;

		add_nic(builder, name, nics, "probe", number, address, leaf);
		add_nic(builder, name, nics, "mirror", number, address + 256, leaf);
	}
	append(builder, builder->hosts,
	       json_pack("{ss ss so}", "name", name, "role", "probe-server", "nics", nics));
}

static const char *complaint(const struct clos *clos, uint32_t n_servers)
{
	double pods = (double)clos->planes * clos->pods;
	double uplinks =
		pods * clos->spines * ((double)clos->leaves + clos->cores) * clos->parallel;
	double switches = pods * ((double)clos->leaves + clos->spines) +
	                  (double)clos->planes * clos->spines * clos->cores;
	double nics = pods * clos->leaves * clos->hosts;

	if (nics == 0 || uplinks == 0 || clos->rails == 0)
		return "every size but the number of cores must be at least 1";
	if (clos->planes > PLANES_MAX)
		return "there are more than 16 planes";
	if (n_servers == 0 || n_servers > SEATS_MAX)
		return "a plane takes one, two or three probe servers";
	if (n_servers * clos->planes > PLANES_MAX)
		return "the probe servers would have more than 16 planes in all";
	if ((uint64_t)clos->planes * clos->rails > TOPOLOGY_HOST_NICS_MAX)
		return "a host would have more than 64 NICs; use fewer rails";
	if (clos->leaves % clos->rails)
		return "the leaves of a pod must be a multiple of the rails";
	if (clos->cores == 0 && clos->pods > 1)
		return "several pods need cores to join them";
	if (nics > CLOS_NICS_MAX || switches > TOPOLOGY_SWITCHES_MAX ||
	    uplinks + nics + 2 * clos->planes * n_servers > TOPOLOGY_CABLES_MAX)
		return "the fabric exceeds 262,144 NICs, 60,000 switches or 1,000,000 cables";
	return NULL;
}

json_t *clos_topology(const struct clos *clos, struct error *error)
{
	return clos_topology_with_servers(clos, 1, error);
}

json_t *clos_topology_with_servers(const struct clos *clos, uint32_t n_servers, struct error *error)
{
	if (complaint(clos, n_servers)) {
		error_format(error, "%s", complaint(clos, n_servers));
		return NULL;
	}

	uint32_t pods = clos->planes * clos->pods;
	uint32_t n_hosts = clos->pods * clos->leaves / clos->rails * clos->hosts;
	int digits = snprintf(NULL, 0, "%02u", n_hosts);
	struct builder builder = {.clos = clos,
	                          .switches = json_array(),
	                          .hosts = json_array(),
	                          .links = json_array(),
	                          .first_spine = pods * clos->leaves,
	                          .first_core = pods * (clos->leaves + clos->spines)};

	add_switches(&builder, "leaf", pods * clos->leaves);
	add_switches(&builder, "spine", pods * clos->spines);
	add_switches(&builder, "core", clos->planes * clos->spines * clos->cores);
	for (uint32_t pod = 0; pod < pods; pod++)
		cable_pod(&builder, pod);
	for (uint32_t host = 0; host < n_hosts; host++)
		add_gpu_host(&builder, host, digits);
	for (uint32_t server = 0; server < n_servers; server++)
		add_probe_server(&builder, server, n_servers);

	json_t *root = json_pack("{si so so so}", "version", 1, "switches", builder.switches,
	                         "hosts", builder.hosts, "links", builder.links);

	if (root && !builder.failed)
		return root;
	json_decref(root);
	error_format(error, "out of memory");
	return NULL;
}
