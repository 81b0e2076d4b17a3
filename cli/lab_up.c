/* `faultline lab up`: from options to a Clos topology, and from that to a lab. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/lab.h"
#include "cli/topology_input.h"
#include "common/base/text.h"
#include "lab/clos.h"
#include "lab/netns/containers.h"
#include "lab/netns/folder.h"
#include "lab/netns/lab.h"
#include "lab/netns/shaping.h"

#define MTU_MIN 576
#define IPV6_MTU_MIN 1280

/* Gives the place of the option's value in a NULL-ended list, or 0 if it is absent. */
static int read_choice(const struct invocation *invocation, const char *name,
                       const char *const *choices, unsigned *place, struct error *error)
{
	const char *text = command_value(invocation, name);
	char list[128] = "";

	for (*place = 0; choices[*place]; ++*place) {
		if (!text || strcmp(text, choices[*place]) == 0)
			return 0;
		text_append(list, sizeof(list), "%s%s", *place ? ", " : "", choices[*place]);
	}
	return error_set(error, EINVAL, "--%s takes one of %s, not \"%s\"", name, list, text);
}

static int read_clos(const struct invocation *invocation, struct clos *clos, struct error *error)
{
	const struct {
		const char *name;
		uint32_t *value;
	} sizes[] = {
		{"planes", &clos->planes}, {"pods", &clos->pods},   {"leaves", &clos->leaves},
		{"spines", &clos->spines}, {"cores", &clos->cores}, {"parallel", &clos->parallel},
		{"hosts", &clos->hosts},   {"rails", &clos->rails},
	};
	uint32_t tiers = 3;

	*clos = CLOS_DEFAULT;
	if (command_uint(invocation, "tiers", 2, 3, &tiers, error))
		return -EINVAL;
	if (tiers == 2) {
		clos->leaves *= clos->pods;
		clos->pods = 1;
		clos->cores = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (command_uint(invocation, sizes[i].name, 1, LAB_NODES_MAX, sizes[i].value,
		                 error))
			return -EINVAL;
	if (tiers == 2 && (clos->cores || clos->pods > 1))
		return error_set(error, EINVAL,
		                 "two tiers have one pod and no cores; use --tiers 3");
	if (!command_value(invocation, "rails") && clos->leaves % clos->rails)
		clos->rails = 1;
	return 0;
}

static int read_fabric(const struct invocation *invocation, struct fabric_options *options,
                       struct error *error)
{
	static const char *const format_names[] = {"erspan2", "erspan1", "erspan3",
	                                           "gre",     "nvidia",  NULL};
	static const enum mirror_format formats[] = {MIRROR_ERSPAN2, MIRROR_ERSPAN1, MIRROR_ERSPAN3,
	                                             MIRROR_GRE, MIRROR_NVIDIA};
	static const char *const hashes[] = {"outer", "inner", NULL};
	static const char *const host_routes[] = {"per-nic", "default", NULL};
	unsigned format, hash, routes;

	if (read_choice(invocation, "mirror", format_names, &format, error) ||
	    read_choice(invocation, "hash", hashes, &hash, error) ||
	    read_choice(invocation, "host-routes", host_routes, &routes, error))
		return -EINVAL;
	*options =
		(struct fabric_options){.format = formats[format],
	                                .hash_inner = hash,
	                                .one_default_route = routes,
	                                .rp_filter = command_value(invocation, "rp-filter"),
	                                .sources = command_value(invocation, "sources"),
	                                .ipv6 = command_value(invocation, "ipv6"),
	                                .ipv4_mirrors = command_value(invocation, "ipv4-mirrors")};
	if (options->ipv4_mirrors && !options->ipv6)
		return error_set(error, EINVAL,
		                 "--ipv4-mirrors needs --ipv6; without it, all is IPv4");
	if (options->rp_filter && options->ipv6)
		return error_set(error, EINVAL,
		                 "Linux has no rp_filter for IPv6; leave out --rp-filter");
	if (command_uint(invocation, "containers", 1, LAB_HOST_CONTAINERS_MAX, &options->containers,
	                 error) ||
	    command_uint(invocation, "link-mbps", 1, SHAPING_MBPS_MAX, &options->link_mbps, error))
		return -EINVAL;
	return command_uint(invocation, "mtu", options->ipv6 ? IPV6_MTU_MIN : MTU_MIN,
	                    PROBE_MTU_MAX, &options->mtu, error);
}

static json_t *find_switch(json_t *switches, const char *name, size_t length)
{
	json_t *object;
	size_t i;

	json_array_foreach(switches, i, object) {
		const char *own = json_string_value(json_object_get(object, "name"));

		if (strlen(own) == length && strncmp(own, name, length) == 0)
			return object;
	}
	return NULL;
}

/* Merges a JSON object into each switch that an option lists. */
static int amend_listed(const struct invocation *invocation, const char *option, json_t *switches,
                        const char *amendment, struct error *error)
{
	for (const char *name = command_value(invocation, option); name;) {
		size_t length = strcspn(name, ",");
		json_t *object = find_switch(switches, name, length);

		if (!object)
			return error_set(error, EINVAL,
			                 "--%s: there is no switch \"%.*s\"; they are named leaf0, "
			                 "spine0, core0 and so on",
			                 option, (int)length, name);
		if (json_object_update_new(object, json_loads(amendment, 0, NULL)))
			return error_set(error, ENOMEM, "out of memory");
		name = name[length] ? name + length + 1 : NULL;
	}
	return 0;
}

/* The topology says what each switch can do, to the lab as to Faultline. */
static int describe_switches(const struct invocation *invocation, json_t *topology,
                             struct error *error)
{
	json_t *switches = json_object_get(topology, "switches"), *object;
	size_t i;

	json_array_foreach(switches, i, object)
		if (command_value(invocation, "mirror-egress") &&
		    json_object_set_new(object, "mirror", json_pack("{ss}", "direction", "egress")))
			return error_set(error, ENOMEM, "out of memory");

	int status = amend_listed(invocation, "no-decap", switches, "{\"decap\": false}", error);

	return status ? status
	              : amend_listed(invocation, "no-mirror", switches,
	                             "{\"mirror\": {\"format\": \"none\"}}", error);
}

static json_t *read_own_fabric(const struct invocation *invocation, struct error *error)
{
	static const char *const sizes[] = {"tiers",    "pods",  "leaves", "spines", "cores",
	                                    "parallel", "hosts", "rails",  "planes", "servers"};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (command_value(invocation, sizes[i])) {
			error_format(error, "--topology gives the fabric; leave out --%s",
			             sizes[i]);
			return NULL;
		}
	}
	return topology_input_for_lab(command_value(invocation, "topology"), error);
}

static int read_request(const struct invocation *invocation, struct lab_request *request,
                        struct error *error)
{
	struct lab_settings *settings = &request->settings;
	uint32_t owner = 0, n_servers = 1;
	struct clos clos;

	if (read_clos(invocation, &clos, error) ||
	    read_fabric(invocation, &request->fabric, error) ||
	    command_uint(invocation, "rate", 1, 1000000, &settings->rate, error) ||
	    command_uint(invocation, "clear-after", 1, 3600, &settings->clear_after_s, error) ||
	    command_uint(invocation, "servers", 1, SEATS_MAX, &n_servers, error) ||
	    command_uint(invocation, "owner", 1, INT32_MAX, &owner, error))
		return -EINVAL;
	request->owner = (pid_t)owner;
	request->topology = command_value(invocation, "topology")
	                            ? read_own_fabric(invocation, error)
	                            : clos_topology_with_servers(&clos, n_servers, error);
	return request->topology ? describe_switches(invocation, request->topology, error)
	                         : -EINVAL;
}

static size_t count(const json_t *topology, const char *key)
{
	return json_array_size(json_object_get(topology, key));
}

static void announce(const json_t *topology, const char *folder)
{
	static const char *const servers[] = {"a probe server", "two probe servers",
	                                      "three probe servers"};
	size_t n_servers = 0, i;
	json_t *host;

	json_array_foreach(json_object_get(topology, "hosts"), i, host)
		n_servers += json_object_get(host, "role") != NULL;

	size_t n_switches = count(topology, "switches"),
	       n_hosts = count(topology, "hosts") - n_servers;

	printf("The lab is up: %zu switch%s, %zu host%s, %s and %zu cables.\n"
	       "Its configuration is %s/" FOLDER_CONFIG "\n",
	       n_switches, n_switches == 1 ? "" : "es", n_hosts, n_hosts == 1 ? "" : "s",
	       servers[CLAMP(n_servers, 1, SEATS_MAX) - 1], count(topology, "links"), folder);
}

static enum exit_status run_up(const struct invocation *invocation)
{
	struct lab_request request = {.settings = {.rate = 2000, .clear_after_s = 10}};
	struct error error;
	int status = read_request(invocation, &request, &error);

	if (status == 0)
		status = lab_up(lab_dir(invocation), &request, &error);
	if (status == 0)
		announce(request.topology, lab_dir(invocation));
	json_decref(request.topology);
	return lab_finish(status, &error);
}

static const struct command_option options[] = {
	LAB_DIR_OPTION,
	{"topology", 0, "FILE", "Build this fabric, in any format of `topology import`"},
	{"tiers", 0, "2|3", "Tiers of switches (default 3)"},
	{"pods", 0, "N", "Pods in a plane (default 2; two tiers have 1)"},
	{"leaves", 0, "N", "Leaves in a pod (default 2, or 4 with two tiers)"},
	{"spines", 0, "N", "Spines in a pod (default 2)"},
	{"cores", 0, "N", "Cores above each spine (default 1)"},
	{"parallel", 0, "N", "Cables between two neighbouring switches (default 2)"},
	{"hosts", 0, "N", "Hosts on a leaf (default 2)"},
	{"rails", 0, "N", "A host's NICs in a plane (default 2, or 1 with odd leaves)"},
	{"planes", 0, "N", "Separate fabrics (default 1)"},
	{"servers", 0, "N",
         "Probe servers, each with its own mirror sessions (default 1, at most 3)"},
	{"ipv6", 0, NULL, "An IPv6-only fabric"},
	{"ipv4-mirrors", 0, NULL, "With --ipv6: the switches send their copies over IPv4"},
	{"mirror", 0, "FORMAT", "erspan1, erspan2 (default), erspan3, gre or nvidia"},
	{"mirror-egress", 0, NULL, "Mirror packets as they leave, not as they arrive"},
	{"no-mirror", 0, "SWITCH,...", "Switches that cannot mirror"},
	{"no-decap", 0, "SWITCH,...", "Switches that cannot end IP-in-IP"},
	{"hash", 0, "outer|inner", "Whether ECMP also looks inside tunnels (default outer)"},
	{"host-routes", 0, "KIND", "per-nic (default), or default for a single default route"},
	{"rp-filter", 0, NULL, "Strict reverse-path filtering on hosts"},
	{"mtu", 0, "BYTES", "The MTU of every link (default 1500)"},
	{"link-mbps", 0, "N", "Limit every link to N Mb/s, at most 10000; probes are exempt"},
	{"sources", 0, NULL, "Route a prefix of 64 addresses to the prober"},
	{"containers", 0, "N", "Containers on each host, named gpu01/c0 and so on"},
	{"rate", 0, "N", "Probes a second in the configuration (default 2000)"},
	{"clear-after", 0, "SECONDS", "clear_after_s in the configuration (default 10)"},
	{"owner", 0, "PID", "Remove the lab when this process ends"},
	{0},
};

const struct command lab_up_command = {
	.name = "lab up",
	.summary = "Build a Clos fabric, or your own, of network namespaces",
	.details = "Writes topology.json and faultline.json into DIR. Needs root. The lab has no "
		   "link\n"
		   "to this machine's network.",
	.options = options,
	.run = run_up,
};
