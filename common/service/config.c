#include "common/service/config.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/service/config_plane.h"
#include "common/service/config_servers.h"
#include "common/service/config_telemetry.h"
#include "common/service/config_values.h"

static bool read_root(const struct field *root)
{
	static const char *const keys[] = {"topology", "state_dir", "prober",  "collector",
	                                   "api",      "localizer", "kafka",   "telemetry",
	                                   "counters", "notifiers", "servers", "steering",
	                                   NULL};

	if (json_object_get(root->value, "switches"))
		field_fail(root, "this is a topology; give the configuration file that names it");
	return field_object(root, keys, json_object_get(root->value, "servers") ? 2 : 4);
}

static void read_localizer(const struct field *root, struct config *config)
{
	static const char *const keys[] = {"clear_after_s", "history_days", "history_mib", NULL};
	struct field object = field_member(root, "localizer");

	field_object(&object, keys, 0);
	config->clear_after_ns =
		field_get_real(&object, "clear_after_s", 0.1, 86400, 10) * NS_PER_S;
	config->history_keep_ns =
		field_get_real(&object, "history_days", 1e-5, 36500, 400) * 86400 * NS_PER_S;
	config->history_max_bytes =
		(uint64_t)field_get_uint(&object, "history_mib", 1, 1 << 20, 4096) << 20;
}

static void read_kafka(const struct field *root, struct config *config)
{
	static const char *const keys[] = {"properties", NULL};
	struct field object = field_member(root, "kafka");
	struct field properties = field_member(&object, "properties");

	if (field_object(&object, keys, 1))
		config->kafka_properties = config_read_properties(&properties);
}

/* A file for one server names none, and then the prober and the collector need no name. */
static void read_probing(const struct field *root, bool on_server, const char *name,
                         struct config *config)
{
	char own[HOST_NAME_MAX + 1] = "";

	if (!field_member(root, "servers").value) {
		if (name)
			field_fail(root,
			           "has no \"servers\" for --server to choose from; leave it out");
		config_read_planes(root, config);
		return;
	}
	if (on_server && !name) {
		gethostname(own, sizeof(own) - 1);
		if (topology_find_node(config->topology, own) == NONE)
			own[strcspn(own, ".")] = '\0';
		name = own;
	}
	config_read_servers(root, name, config);
}

static void read_config(const char *path, bool on_server, const char *name, struct config *config,
                        struct error *error)
{
	struct field root = field_root(config->document, error);
	char topology_path[PATH_MAX] = "";
	struct error problem;

	read_root(&root);
	config_read_path(&root, "topology", path, topology_path);
	config_read_path(&root, "state_dir", path, config->state_dir);
	config_read_api(&root, path, &config->api);
	read_localizer(&root, config);
	config_read_notify(&root, path, &config->notify);
	config_read_steering(&root, &config->steering);
	read_kafka(&root, config);
	config_read_telemetry(&root, &config->telemetry);
	if (field_failed(&root))
		return;
	config->topology = topology_load(topology_path, ADDRESSES_REQUIRED, &problem);
	if (!config->topology) {
		field_fail_at(&root, "topology", "%s", problem.text);
		return;
	}
	read_probing(&root, on_server, name, config);
	config_read_counters(&root, path, config);
}

static struct config *load(const char *path, bool on_server, const char *name, struct error *error)
{
	struct config *config = calloc(1, sizeof(*config));

	if (!config) {
		error_format(error, "out of memory");
		return NULL;
	}
	config->document = document_load(path, CONFIG_FILE_MAX_BYTES, error);
	if (config->document) {
		read_config(path, on_server, name, config, error);
		if (!error->text[0])
			return config;
		error_prefix(error, "%s", path);
	}
	config_free(config);
	return NULL;
}

struct config *config_load(const char *path, struct error *error)
{
	return load(path, false, NULL, error);
}

struct config *config_load_server(const char *path, const char *name, struct error *error)
{
	return load(path, true, name, error);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	config_free_counters(&config->counters);
	topology_free(config->topology);
	json_decref(config->kafka_properties);
	json_decref(config->document);
	free(config);
}

int config_load_api(const char *path, struct api_config *api, struct error *error)
{
	json_t *document = document_load(path, CONFIG_FILE_MAX_BYTES, error);

	if (!document)
		return -EINVAL;

	struct field root = field_root(document, error);

	read_root(&root);
	config_read_api(&root, path, api);
	json_decref(document);
	if (!field_failed(&root))
		return 0;
	error_prefix(error, "%s", path);
	return -EINVAL;
}
