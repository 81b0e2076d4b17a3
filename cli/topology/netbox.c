/* Objects of NetBox's API: cables, interfaces, front ports, IP addresses and devices. */
#include "cli/topology/cords.h"
#include "cli/topology/formats.h"

/* NetBox nests what an object refers to, and scripts often flatten it to the name. */
static const char *label_at(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	if (!json_is_object(value))
		return text_of(value);
	return text_of(json_object_get(value, "name") ?: json_object_get(value, "label"));
}

static void add_port(struct cord *cord, unsigned side, json_t *port, const char *type)
{
	if (!*type)
		type = text_of(json_object_get(port, "__typename") ?: json_object_get(port, "url"));
	/* Of a URL, only the path says what the port is. */
	type = strstr(type, "/api/") ?: type;
	if (json_is_object(port) && cord->n_ports[side] < CORD_PORTS_MAX &&
	    (*label_at(port, "device") || !strcasestr(type, "interface")))
		cord->ports[side][cord->n_ports[side]++] =
			(struct cord_port){label_at(port, "device"), text_at(port, "name"), type};
}

static void read_cable(struct census *census, json_t *object)
{
	static const char *const keys[2][3] = {
		{"a_terminations", "termination_a", "termination_a_type"},
		{"b_terminations", "termination_b", "termination_b_type"}};
	json_t *id = json_object_get(object, "id"), *entry;
	struct cord cord = {.status = label_at(object, "status")};
	size_t i;

	if (!json_is_integer(id) || census_put(census, &census->cable_ids, json_integer_value(id),
	                                       census->cables_seen) == census->cables_seen)
		census->cables_seen++;
	for (unsigned side = 0; side < 2; side++) {
		json_array_foreach(json_object_get(object, keys[side][0]), i, entry)
			add_port(&cord, side, json_object_get(entry, "object") ?: entry,
			         text_at(entry, "object_type"));
		add_port(&cord, side, json_object_get(object, keys[side][1]),
		         text_at(object, keys[side][2]));
	}
	cord_add(census, &cord);
}

static struct end end_of(struct census *census, const json_t *port)
{
	return census_end(census, label_at(port, "device"), text_at(port, "name"));
}

static void read_interface(struct census *census, json_t *object)
{
	json_t *far = json_array_get(json_object_get(object, "connected_endpoints"), 0)
	                      ?: json_object_get(object, "connected_endpoint");
	struct claim claim = {.ends = {end_of(census, object)}};

	if (*label_at(object, "lag"))
		census_detail(census, claim.ends[0], DETAIL_LAG, label_at(object, "lag"), 0);
	if (*label_at(object, "parent"))
		census_detail(census, claim.ends[0], DETAIL_PARENT, label_at(object, "parent"), 0);
	if (json_is_true(json_object_get(object, "mgmt_only")))
		census_detail(census, claim.ends[0], DETAIL_USE, NULL, USE_MANAGEMENT);
	if (*label_at(far, "device") &&
	    !json_is_false(json_object_get(object, "connected_endpoints_reachable"))) {
		claim.ends[1] = end_of(census, far);
		census_claim(census, claim);
	}
}

static void read_address(struct census *census, const json_t *object)
{
	json_t *port = json_object_get(object, "assigned_object");

	if (*label_at(port, "device"))
		census_address(census, census_device(census, label_at(port, "device")),
		               text_at(port, "name"), text_at(object, "address"));
	else
		census_skip(census, "addresses on no device");
}

bool netbox_read(struct census *census, json_t *object)
{
	json_int_t position = json_integer_value(json_object_get(object, "rear_port_position"));
	bool on_device = *label_at(object, "device") && *text_at(object, "name");

	if (json_object_get(object, "a_terminations") || json_object_get(object, "termination_a"))
		read_cable(census, object);
	else if (json_object_get(object, "assigned_object"))
		read_address(census, object);
	else if (on_device && *label_at(object, "rear_port"))
		census_detail(census, end_of(census, object), DETAIL_REAR,
		              label_at(object, "rear_port"), position ?: 1);
	else if (on_device && json_object_get(object, "mgmt_only"))
		read_interface(census, object);
	else if (json_object_get(object, "device_type") && *text_at(object, "name"))
		census_role(
			census, census_device(census, text_at(object, "name")),
			label_at(object, json_object_get(object, "role") ? "role" : "device_role"));
	else
		return false;
	return true;
}
