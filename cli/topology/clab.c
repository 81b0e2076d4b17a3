/* containerlab's topology files. Nothing in them is run, and the environment is not read. */
#include <ctype.h>

#include "cli/topology/formats.h"
#include "cli/topology/yaml_tree.h"
#include "common/base/text.h"

#define SONIC_LANES 4

/* Replaces ${NAME:=default} with its default, and ${NAME} with $NAME, in place. */
static void apply_defaults(char *text)
{
	char *to = text;

	for (const char *from = text; *from;) {
		const char *end =
			from[0] == '$' && from[1] == '{' ? strpbrk(from + 2, "${}\n") : NULL;

		if (!end || *end != '}') {
			*to++ = *from++;
			continue;
		}

		const char *value = from + 2;

		while (isalnum((unsigned char)*value) || *value == '_')
			value++;
		value += *value == ':';
		if (*value == '=' || *value == '-') {
			value++;
		} else {
			*to++ = '$';
			value = from + 2;
		}
		memmove(to, value, end - value);
		to += end - value;
		from = end + 1;
	}
	*to = '\0';
}

static bool is_node(struct census *census, const char *name)
{
	if (strchr(name, '$'))
		census_fail(census,
		            "a name holds a variable with no default; run envsubst on the file");
	return !name_among(name, "host mgmt-net macvlan");
}

/* Returns false for an end that is not on a node. */
static bool read_endpoint(struct census *census, json_t *link, size_t side, struct end *end)
{
	static const char *const families[] = {"ipv4", "ipv6"};
	json_t *endpoint = json_array_get(json_object_get(link, "endpoints"), side);
	const char *brief = json_string_value(endpoint);
	char node[NAME_SIZE];

	if (brief)
		snprintf(node, sizeof(node), "%.*s", (int)strcspn(brief, ":"), brief);
	if (!is_node(census, brief ? node : text_at(endpoint, "node")))
		return false;
	*end = brief ? census_end_joined(census, brief)
	             : census_end(census, text_at(endpoint, "node"),
	                          text_at(endpoint, "interface"));
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		census_address(census, end->device, end->port, text_at(endpoint, families[i]));
		census_address(census, end->device, end->port,
		               text_of(json_array_get(json_object_get(link, families[i]), side)));
	}
	return true;
}

static void read_link(struct census *census, json_t *link)
{
	bool veth = !*text_at(link, "type") || strncmp(text_at(link, "type"), "veth", 4) == 0;
	struct claim claim = {0};

	if (veth && json_array_size(json_object_get(link, "endpoints")) != 2)
		census_fail(census, "a link needs two \"endpoints\"");
	else if (veth && read_endpoint(census, link, 0, &claim.ends[0]) &&
	         read_endpoint(census, link, 1, &claim.ends[1]))
		census_claim(census, claim);
	else
		census_skip(census, "links that do not join two nodes");
}

/* A node inherits from its group, its kind and the defaults. `label` picks one from a mapping. */
static const char *setting(json_t *topology, json_t *node, const char *key, const char *label)
{
	json_t *defaults = json_object_get(topology, "defaults");
	json_t *group =
		json_object_get(json_object_get(topology, "groups"), text_at(node, "group"));
	const char *kind = json_string_value(json_object_get(node, "kind") ?:
	                                     json_object_get(group, "kind") ?:
	                                     json_object_get(defaults, "kind"));
	json_t *sources[] = {node, group,
	                     json_object_get(json_object_get(topology, "kinds"), kind ?: ""),
	                     defaults};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		json_t *value = json_object_get(sources[i], key);
		const char *text = label ? text_at(value, label) : text_of(value);

		if (*text)
			return text;
	}
	return "";
}

static int platform_weight(const char *kind, const char *image)
{
	static const char *const routers[] = {"frr", "sonic", "cumulus", "bird", "vyos"};

	if (*kind && !name_among(kind, "linux ext-container k8s-kind generic_vm host"))
		return WEIGHT_PLATFORM;
	for (size_t i = 0; i < ARRAY_SIZE(routers); i++)
		if (strcasestr(image, routers[i]))
			return WEIGHT_PLATFORM;
	return strcasestr(image, "multitool") || strcasestr(image, "iperf") ? -WEIGHT_PLATFORM : 0;
}

/* A container's ethN has another name in its network operating system. */
static void alias_ports(struct census *census, json_t *topology, uint32_t first_claim)
{
	json_t *nodes = json_object_get(topology, "nodes");

	for (uint32_t i = 2 * first_claim; i < 2 * census->n_claims; i++) {
		struct end end = census->claims[i / 2].ends[i % 2];
		char alias[NAME_SIZE];
		uint64_t number;

		if (strncmp(end.port, "eth", 3) != 0 ||
		    text_to_uint(end.port + 3, 1, 4096, &number))
			continue;

		json_t *node = json_object_get(nodes, census->devices[end.device].name);
		const char *kind = setting(topology, node, "kind", NULL);

		if (strstr(kind, "sonic") ||
		    strstr(setting(topology, node, "image", NULL), "sonic"))
			snprintf(alias, sizeof(alias), "Ethernet%u",
			         SONIC_LANES * ((unsigned)number - 1));
		else if (strstr(kind, "eos"))
			snprintf(alias, sizeof(alias), "Ethernet%u", (unsigned)number);
		else
			continue;
		census_detail(census, end, DETAIL_INNER_NAME, alias, 0);
	}
}

static void read_node(struct census *census, json_t *root, const char *name, json_t *node)
{
	json_t *topology = json_object_get(root, "topology");
	uint32_t device = is_node(census, name) ? census_device(census, name) : NONE;
	char container[NAME_SIZE];

	if (device == NONE)
		return;
	census_list(census, device);
	census_role(census, device, setting(topology, node, "labels", "role"));
	census_role(census, device, setting(topology, node, "group", NULL));
	census_weigh(census, device,
	             platform_weight(setting(topology, node, "kind", NULL),
	                             setting(topology, node, "image", NULL)));
	if (snprintf(container, sizeof(container), "clab-%s-%s", text_at(root, "name"), name) <
	            NAME_SIZE &&
	    text_is_printable(container))
		census_join(census, device, census_device(census, container));
}

static bool is_template(const char *text)
{
	for (const char *at = text; (at = strstr(at, "{{")); at += 2) {
		const char *word = at + 2 + strspn(at + 2, "- ");

		if (strncmp(word, "range ", 6) == 0 || strncmp(word, "if ", 3) == 0)
			return true;
	}
	return false;
}

void clab_read(struct census *census, char *text)
{
	static const struct yaml_stream links = {"links", 2, read_link};
	uint32_t first_claim = census->n_claims;
	const char *name;
	json_t *node;

	apply_defaults(text);

	json_t *root = yaml_tree(census, text, &links),
	       *topology = json_object_get(root, "topology");

	if (!root && is_template(text)) {
		census->failed = false;
		census_fail(census,
		            "this is a Go template; import the file that containerlab renders");
	}
	if (!json_is_object(json_object_get(topology, "nodes")))
		census_fail(census, "containerlab's \"nodes\" are missing under \"topology\"");
	json_object_foreach(json_object_get(topology, "nodes"), name, node)
		read_node(census, root, name, node);
	if (!census->failed)
		alias_ports(census, topology, first_claim);
	json_decref(root);
}
