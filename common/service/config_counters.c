#include "common/service/config_counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/flows/places.h"
#include "common/service/config.h"
#include "common/service/config_values.h"

#define MAPPINGS_MAX 1024
#define ALIASES_EACH_MAX 16
#define SERIES_MAX (UINT32_C(1) << 27)
#define TOPIC_BYTES_MAX 249
#define TOPIC_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static void read_topic(const struct field *object, const struct config *config,
                       struct gnmi_input *input)
{
	const char *topic = field_get_string(object, "topic");
	struct field properties = field_member(object, "properties");

	if (topic &&
	    (!*topic || strlen(topic) > TOPIC_BYTES_MAX || topic[strspn(topic, TOPIC_LETTERS)]))
		field_fail_at(object, "topic",
		              "a topic's name is 1 to %d letters, digits, '.', '_' or '-'",
		              TOPIC_BYTES_MAX);
	snprintf(input->name, sizeof(input->name), "%s", topic ? topic : "");
	input->properties = properties.value ? config_read_properties(&properties)
	                                     : json_incref(config->kafka_properties);
	if (!input->properties)
		field_fail(object,
		           "no brokers are given; add \"properties\" with \"bootstrap.servers\"");
}

static void read_input(const struct field *object, const char *file, const struct config *config,
                       struct gnmi_input *input)
{
	static const char *const keys[] = {[GNMI_FILE] = "file",
	                                   [GNMI_PIPE] = "pipe",
	                                   [GNMI_KAFKA] = "topic",
	                                   "properties",
	                                   NULL};
	unsigned n_kinds = 0;

	if (!field_object(object, keys, 0))
		return;
	for (enum gnmi_input_kind kind = GNMI_FILE; kind <= GNMI_KAFKA; kind++) {
		if (json_object_get(object->value, keys[kind])) {
			input->kind = kind;
			n_kinds++;
		}
	}
	if (n_kinds != 1)
		field_fail(object, "give exactly one of \"file\", \"pipe\" and \"topic\"");
	else if (input->kind == GNMI_KAFKA)
		read_topic(object, config, input);
	else if (json_object_get(object->value, "properties"))
		field_fail_at(object, "properties", "only a \"topic\" has these; remove them");
	else
		config_read_path(object, keys[input->kind], file, input->name);
}

static void read_inputs(const struct field *object, const char *file, struct config *config)
{
	struct counters_config *counters = &config->counters;
	struct field list = field_member(object, "gnmi");

	counters->n_inputs = field_array(&list, CONFIG_GNMI_INPUTS_MAX);
	for (unsigned i = 0; i < counters->n_inputs; i++) {
		struct field element = field_element(&list, i);
		struct gnmi_input *input = &counters->inputs[i];

		read_input(&element, file, config, input);
		for (const struct gnmi_input *other = counters->inputs; other < input; other++)
			if (strcmp(other->name, input->name) == 0 &&
			    (input->kind != GNMI_KAFKA ||
			     json_equal(other->properties, input->properties)))
				field_fail(&element, "is listed twice; remove one");
	}
}

static uint8_t read_meaning(const struct field *object)
{
	const char *names[LEAF_MEANINGS + 1] = {0};

	for (unsigned meaning = 0; meaning < LEAF_MEANINGS; meaning++)
		names[meaning] = leaf_meaning_name(meaning);
	return field_get_choice(object, "counter", names, 0);
}

static const char *read_pattern(const struct field *object)
{
	const char *path = field_get_string(object, "path");

	if (!path)
		return NULL;

	bool port = strncmp(path, PORT_IN_PATH, strlen(PORT_IN_PATH)) == 0;
	const char *rest = path + (port ? strlen(PORT_IN_PATH) : path[0] == '/');

	if (strchr(path, '['))
		field_fail_at(
			object, "path",
			"leave out the keys in brackets; \"port_key\" says which names the port");
	else if (strpbrk(rest, "{}*"))
		field_fail_at(object, "path",
		              "has no wildcards, and \"" PORT_IN_PATH
		              "\" only at its start; without a leading '/' it matches the end of "
		              "any path");
	else if (!*rest || *rest == '/' || strstr(rest, "//") || strstr(rest, ":/") ||
	         rest[strlen(rest) - 1] == '/')
		field_fail_at(object, "path",
		              "has an empty element or an origin; write it like "
		              "/interfaces/interface/state/counters/in-errors");
	return path;
}

static void read_mapping(const struct field *object, struct counter_mapping *mapping)
{
	static const char *const keys[] = {"path",         "counter",  "port_key",
	                                   "priority_key", "priority", "scale",
	                                   "bits",         "unit",     NULL};
	static const char *const units[] = {[UNIT_PLAIN] = "plain", [UNIT_DBM] = "dbm", NULL};

	if (!field_object(object, keys, 2))
		return;

	uint32_t bits = field_get_uint(object, "bits", 32, 64, 64);
	uint32_t priority = field_get_uint(object, "priority", 0, 7, NONE);

	mapping->path = read_pattern(object);
	mapping->meaning = read_meaning(object);
	mapping->port_key = field_get_name(object, "port_key");
	mapping->priority_key = field_get_name(object, "priority_key");
	mapping->priorities = priority == NONE ? 0 : 1U << priority;
	mapping->scale = field_get_real(object, "scale", 1e-9, 1e9, 0);
	mapping->unit = field_get_choice(object, "unit", units, UNIT_PLAIN);
	mapping->narrow = bits == 32;
	if (bits != 32 && bits != 64)
		field_fail_at(object, "bits", "a counter has 32 or 64");
	if (mapping->unit == UNIT_DBM && mapping->meaning != READING_RX_POWER_NW)
		field_fail_at(object, "unit", "only rx_power_nw can be given in dBm");
}

static void read_mappings(const struct field *object, struct counter_settings *settings)
{
	struct field list = field_member(object, "mappings");
	size_t count = field_array(&list, MAPPINGS_MAX);

	settings->mappings = calloc(count + 1, sizeof(*settings->mappings));
	if (!settings->mappings)
		field_fail(&list, "out of memory");
	for (; settings->mappings && settings->n_mappings < count; settings->n_mappings++) {
		struct field element = field_element(&list, settings->n_mappings);

		read_mapping(&element, &settings->mappings[settings->n_mappings]);
	}
}

static bool clash(const struct counter_alias *a, const struct counter_alias *b)
{
	bool same = a->name && b->name ? strcasecmp(a->name, b->name) == 0
	                               : a->name == b->name && a->index == b->index;

	if (a->link == NONE || b->link == NONE)
		return same && a->link == b->link && a->node != b->node;
	return same && a->node == b->node && a->link != b->link;
}

static void read_alias(const struct field *field, struct counter_alias alias,
                       struct counter_settings *settings)
{
	if (alias.link != NONE && json_is_number(field->value))
		alias.index = field_uint(field, 1, UINT32_MAX, 0);
	else
		alias.name = field_name(field);
	for (uint32_t i = 0; i < settings->n_aliases && !field_failed(field); i++)
		if (clash(&alias, &settings->aliases[i]))
			field_fail(field, "already stands for another %s; remove one",
			           alias.link == NONE ? "device" : "port of this device");
	settings->aliases[settings->n_aliases++] = alias;
}

static void read_aliases_of(const struct field *list, const struct topology *topology,
                            struct counter_settings *settings)
{
	struct counter_alias alias = {.node = topology_find_node(topology, list->key),
	                              .link = topology_find_port(topology, list->key)};

	if (alias.link != NONE)
		alias.node = topology->links[alias.link].from;
	if (alias.node == NONE)
		field_fail(list, "the topology has no such device, or device:port with a link; the "
		                 "topology's name comes first, and the others go in the list");
	for (size_t i = 0, count = field_array(list, ALIASES_EACH_MAX); i < count; i++) {
		struct field element = field_element(list, i);

		read_alias(&element, alias, settings);
	}
}

/* Flow records name switches by address and ports by ifIndex. Returns false without memory. */
static bool index_aliases(const struct counter_settings *settings, struct topology *topology)
{
	if (intmap_init(&topology->switch_by_alias, settings->n_aliases) ||
	    intmap_init(&topology->link_by_alias, settings->n_aliases))
		return false;
	for (uint32_t i = 0; i < settings->n_aliases; i++) {
		const struct counter_alias *alias = &settings->aliases[i];
		struct ip_address address = {0};

		if (!alias->name)
			intmap_add(&topology->link_by_alias,
			           topology_index_key(alias->node, alias->index), alias->link);
		else if (alias->link == NONE && topology_is_switch(topology, alias->node))
			address.version = text_to_ip(alias->name, address.bytes);
		if (address.version)
			intmap_add(&topology->switch_by_alias, flow_alias_key(&address),
			           alias->node);
	}
	return true;
}

static void read_aliases(const struct field *object, struct topology *topology,
                         struct counter_settings *settings)
{
	struct field aliases = field_member(object, "aliases");
	const char *name;
	json_t *value;

	if (aliases.value && !json_is_object(aliases.value))
		field_fail(&aliases, "expected an object in braces");
	settings->aliases = calloc(ALIASES_EACH_MAX * json_object_size(aliases.value) + 1,
	                           sizeof(*settings->aliases));
	if (!settings->aliases) {
		field_fail(&aliases, "out of memory");
		return;
	}
	json_object_foreach(aliases.value, name, value) {
		struct field list = field_member(&aliases, name);

		read_aliases_of(&list, topology, settings);
	}
	if (settings->n_aliases && !field_failed(&aliases) && !index_aliases(settings, topology))
		field_fail(&aliases, "out of memory");
}

void config_read_counters(const struct field *root, const char *file, struct config *config)
{
	static const char *const keys[] = {"gnmi",          "aliases",    "mappings",
	                                   "stale_after_s", "max_series", NULL};
	struct counter_settings *settings = &config->counters.settings;
	struct field object = field_member(root, "counters");

	*settings = COUNTER_DEFAULTS;
	if (!field_object(&object, keys, 0))
		return;
	settings->stale_ns = field_get_real(&object, "stale_after_s", 1, 86400,
	                                    (double)COUNTERS_STALE_NS / NS_PER_S) *
	                     NS_PER_S;
	settings->max_series =
		field_get_uint(&object, "max_series", 1, SERIES_MAX, COUNTERS_MAX_SERIES);
	read_inputs(&object, file, config);
	read_mappings(&object, settings);
	read_aliases(&object, config->topology, settings);
}

void config_free_counters(struct counters_config *counters)
{
	for (unsigned i = 0; i < counters->n_inputs; i++)
		json_decref(counters->inputs[i].properties);
	free(counters->settings.aliases);
	free(counters->settings.mappings);
}
