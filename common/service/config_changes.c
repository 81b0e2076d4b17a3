#include "common/service/config_changes.h"

#include <errno.h>

#include "common/base/units.h"

/* Ports, sockets and threads' places are set up once. */
static const char *const top_keys[] = {"state_dir", "kafka", "telemetry", NULL};
static const char *const api_keys[] = {"listen", NULL};
static const char *const server_keys[] = {"name", NULL};
static const char *const port_keys[] = {"port",    "address",     "gateway", "mtu", "cpu",
                                        "workers", "worker_cpus", "queues",  "eal", NULL};

static void compare(const struct field *wanted, json_t *running, const char *const *keys)
{
	for (; *keys; keys++) {
		json_t *then = json_object_get(running, *keys);
		json_t *now = json_object_get(wanted->value, *keys);

		if (then != now && !json_equal(then, now))
			field_fail_at(wanted, *keys, "has changed");
	}
}

/* A lone object counts as a list of one. */
static void compare_each(const struct field *parent, json_t *running_parent, const char *key,
                         void (*compare_one)(const struct field *wanted, json_t *running))
{
	struct field list = field_member(parent, key);
	json_t *running = json_object_get(running_parent, key);
	size_t count = json_is_object(list.value) ? 1 : json_array_size(list.value);

	if (count != (json_is_object(running) ? 1 : json_array_size(running))) {
		field_fail(&list, "has another number of entries");
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct field entry = json_is_array(list.value) ? field_element(&list, i) : list;

		compare_one(&entry, json_is_array(running) ? json_array_get(running, i) : running);
	}
}

static void compare_port(const struct field *wanted, json_t *running)
{
	compare(wanted, running, port_keys);
}

static void compare_server(const struct field *wanted, json_t *running)
{
	compare(wanted, running, server_keys);
	compare_each(wanted, running, "prober", compare_port);
	compare_each(wanted, running, "collector", compare_port);
}

int config_check_changes(json_t *running, json_t *wanted, struct error *error)
{
	struct error change;
	struct field root = field_root(wanted, &change), api = field_member(&root, "api");

	compare(&root, running, top_keys);
	compare(&api, json_object_get(running, "api"), api_keys);
	compare_each(&root, running, "servers", compare_server);
	compare_server(&root, running);
	if (!field_failed(&root))
		return 0;
	return error_set(error, EINVAL,
	                 "%.500s, which takes a restart; restart the services, or change it back",
	                 change.text);
}
