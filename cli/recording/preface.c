#include "cli/recording/preface.h"

#include <stdlib.h>

#include "common/service/config_plane.h"

#define TIME_MAX_NS (INT64_C(1) << 62)

static json_t *find_probing(const struct config *config)
{
	json_t *server;
	size_t i;

	json_array_foreach(json_object_get(config->document, "servers"), i, server)
		if (topology_find_node(config->topology,
		                       json_string_value(json_object_get(server, "name"))) ==
		    config->server)
			return server;
	return config->document;
}

json_t *preface_write(const struct preface *preface, const struct config *config, json_t *topology)
{
	json_t *probing = find_probing(config);

	return json_pack("{ss sI sI sb sI sO sO so}", "release", FAULTLINE_VERSION, "began_ns",
	                 (json_int_t)preface->began_ns, "unix_offset_ns",
	                 (json_int_t)preface->unix_offset_ns, "with_localizer",
	                 preface->with_localizer, "clear_after_ns",
	                 (json_int_t)config->clear_after_ns, "prober",
	                 json_object_get(probing, "prober"), "collector",
	                 json_object_get(probing, "collector"), "topology", topology);
}

static int64_t read_time(const struct field *root, const char *key)
{
	json_int_t value = json_integer_value(json_object_get(root->value, key));

	if (value <= 0 || value > TIME_MAX_NS)
		field_fail_at(root, key, "is no time");
	return value;
}

struct config *preface_read(json_t *json, struct preface *preface, struct error *error)
{
	struct config *config = calloc(1, sizeof(*config));

	error_format(error, "out of memory");
	if (config)
		config->topology = topology_from_json(json_object_get(json, "topology"),
		                                      ADDRESSES_REQUIRED, error);
	if (config && config->topology) {
		struct field root = field_root(json, error);

		config->document = json_incref(json);
		config->clear_after_ns = read_time(&root, "clear_after_ns");
		*preface = (struct preface){read_time(&root, "began_ns"),
		                            read_time(&root, "unix_offset_ns"),
		                            field_get_bool(&root, "with_localizer", false)};
		if (!json_object_get(json, "prober") || !json_object_get(json, "collector"))
			field_fail(&root, "lacks the prober or the collector");
		if (!field_failed(&root))
			config_read_planes(&root, config);
		if (!field_failed(&root))
			return config;
	}
	error_prefix(error, "its settings");
	config_free(config);
	return NULL;
}
