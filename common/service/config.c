#include "common/service/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/service/config_plane.h"
#include "common/service/config_telemetry.h"

#define FILE_MAX_BYTES (1u << 20)
#define DEFAULT_LISTEN "127.0.0.1:9470"

static bool read_root(const struct field *root)
{
	static const char *const keys[] = {"topology",  "state_dir", "prober",
	                                   "collector", "api",       "localizer",
	                                   "kafka",     "telemetry", NULL};

	if (json_object_get(root->value, "switches"))
		field_fail(root, "this is a topology; give the configuration file that names it");
	return field_object(root, keys, 4);
}

static void read_path(const struct field *root, const char *key, const char *file,
                      char path[PATH_MAX])
{
	const char *text = field_get_string(root, key);
	const char *slash = strrchr(file, '/');

	if (!text)
		return;

	const char *folder = *text == '/' ? "" : slash ? file : "./";
	int folder_bytes = folder == file ? slash + 1 - file : (int)strlen(folder);

	if (!*text)
		field_fail_at(root, key, "is empty; give a path");
	else if (snprintf(path, PATH_MAX, "%.*s%s", folder_bytes, folder, text) >= PATH_MAX)
		field_fail_at(root, key, "a path has at most %d bytes; shorten it", PATH_MAX - 1);
}

static bool is_loopback(const struct endpoint *api)
{
	if (api->address.any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&api->address.v6.sin6_addr);
	return ntohl(api->address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void read_api(const struct field *root, struct endpoint *api)
{
	static const char *const keys[] = {"listen", NULL};
	struct field object = field_member(root, "api");
	const char *text =
		field_object(&object, keys, 0) ? field_get_string(&object, "listen") : NULL;

	if (!text)
		text = DEFAULT_LISTEN;
	if (!endpoint_parse(text, api))
		field_fail_at(
			&object, "listen",
			"\"%.64s\" is not an address and a port; write it like " DEFAULT_LISTEN
			" or [::1]:9470",
			text);
	else if (!is_loopback(api))
		field_fail_at(
			&object, "listen",
			"%s is not a loopback address, and the API has no authentication; use "
			"127.0.0.1 and reach it through an SSH tunnel or a proxy",
			text);
}

static void read_localizer(const struct field *root, struct config *config)
{
	static const char *const keys[] = {"clear_after_s", NULL};
	struct field object = field_member(root, "localizer");

	field_object(&object, keys, 0);
	config->clear_after_ns =
		field_get_real(&object, "clear_after_s", 0.1, 86400, 10) * NS_PER_S;
}

/* librdkafka takes every value as text. */
static void read_property(const struct field *properties, const char *name, json_t *strings)
{
	json_t *value = json_object_get(properties->value, name);

	if (json_is_string(value)) {
		json_object_set(strings, name, value);
	} else if (json_is_number(value) || json_is_boolean(value)) {
		char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

		json_object_set_new(strings, name, json_string(text));
		free(text);
	}
	if (!json_object_get(strings, name))
		field_fail_at(properties, name, "expected a string, a number, true or false");
}

static void read_kafka(const struct field *root, struct config *config)
{
	static const char *const keys[] = {"properties", NULL};
	struct field object = field_member(root, "kafka");
	struct field properties = field_member(&object, "properties");
	const char *name;
	json_t *value;

	if (!field_object(&object, keys, 1))
		return;
	if (!json_is_object(properties.value))
		field_fail(&properties, "expected an object in braces");
	config->kafka_properties = json_object();
	json_object_foreach(properties.value, name, value)
		read_property(&properties, name, config->kafka_properties);
}

static void read_config(const char *path, struct config *config, struct error *error)
{
	struct field root = field_root(config->document, error);
	char topology_path[PATH_MAX] = "";
	struct error problem;

	read_root(&root);
	read_path(&root, "topology", path, topology_path);
	read_path(&root, "state_dir", path, config->state_dir);
	read_api(&root, &config->api);
	read_localizer(&root, config);
	read_kafka(&root, config);
	config_read_telemetry(&root, &config->telemetry);
	if (field_failed(&root))
		return;
	config->topology = topology_load(topology_path, ADDRESSES_REQUIRED, &problem);
	if (config->topology)
		config_read_planes(&root, config);
	else
		field_fail_at(&root, "topology", "%s", problem.text);
}

struct config *config_load(const char *path, struct error *error)
{
	struct config *config = calloc(1, sizeof(*config));

	if (!config) {
		error_format(error, "out of memory");
		return NULL;
	}
	config->document = document_load(path, FILE_MAX_BYTES, error);
	if (config->document) {
		read_config(path, config, error);
		if (!error->text[0])
			return config;
		error_prefix(error, "%s", path);
	}
	config_free(config);
	return NULL;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	topology_free(config->topology);
	json_decref(config->kafka_properties);
	json_decref(config->document);
	free(config);
}

int config_load_api(const char *path, struct endpoint *api, struct error *error)
{
	json_t *document = document_load(path, FILE_MAX_BYTES, error);

	if (!document)
		return -EINVAL;

	struct field root = field_root(document, error);

	read_root(&root);
	read_api(&root, api);
	json_decref(document);
	if (!field_failed(&root))
		return 0;
	error_prefix(error, "%s", path);
	return -EINVAL;
}
