/* Faultline's own topology file, so that it can be checked, compared and added to. */
#include "cli/topology/formats.h"

static enum use use_of(const json_t *object)
{
	if (json_is_true(json_object_get(object, "management")))
		return USE_MANAGEMENT;
	return json_is_true(json_object_get(object, "ignore")) ? USE_IGNORED : USE_FABRIC;
}

static void read_addresses(struct census *census, uint32_t device, const json_t *port)
{
	json_t *address;
	size_t i;

	census_address(census, device, text_at(port, "name"), text_at(port, "address"));
	json_array_foreach(json_object_get(port, "addresses"), i, address)
		census_address(census, device, text_at(port, "name"), text_of(address));
}

static struct end read_port(struct census *census, const char *device, const json_t *port)
{
	static const struct {
		const char *key;
		enum detail_kind kind;
	} labels[] = {{"alias", DETAIL_ALIAS}, {"lag", DETAIL_LAG}, {"parent", DETAIL_PARENT}};
	struct end end = census_end(census, device, text_at(port, "name"));
	json_t *index = json_object_get(port, "index");

	census_detail(census, end, DETAIL_EXISTS, NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (*text_at(port, labels[i].key))
			census_detail(census, end, labels[i].kind, text_at(port, labels[i].key), 0);
	if (index)
		census_detail(census, end, DETAIL_INDEX, NULL, json_number_value(index));
	read_addresses(census, end.device, port);
	return end;
}

static void read_device(struct census *census, json_t *object, int sign)
{
	const char *name = text_at(object, "name"), *role = text_at(object, "role");
	uint32_t id = strcmp(role, ROLE_LOCALITY) == 0 ? NONE : census_device(census, name);
	json_t *port;
	size_t i;

	if (id == NONE)
		return;

	struct device *device = &census->devices[id];

	device->listed = true;
	device->use = device->use ?: use_of(object);
	device->mirror = device->mirror ?: json_incref(json_object_get(object, "mirror"));
	if (*role && !device->role)
		device->role = census_name(census, role, "role");
	if (json_object_get(object, "decap") && !device->decap_stated) {
		device->decap = json_is_true(json_object_get(object, "decap"));
		device->decap_stated = true;
	}
	census_weigh(census, id, sign * WEIGHT_STATED);
	census_address(census, id, "", text_at(object, "address"));
	json_array_foreach(json_object_get(object, "ports"), i, port)
		read_port(census, name, port);
	json_array_foreach(json_object_get(object, "lags"), i, port)
		read_addresses(census, id, port);
	json_array_foreach(json_object_get(object, "nics"), i, port) {
		struct end end = read_port(census, name, port);

		census_detail(census, end, DETAIL_RAIL, NULL, i);
		census_detail(census, end, DETAIL_USE, NULL, use_of(port));
	}
}

static void read_group(struct census *census, const json_t *object)
{
	const char *group = census_name(census, text_at(object, "name"), "group");
	json_t *member;
	size_t i;

	census_member(census, group, NULL, NONE);
	json_array_foreach(json_object_get(object, "hosts"), i, member)
		census_member(census, group, NULL, census_device(census, text_of(member)));
	json_array_foreach(json_object_get(object, "groups"), i, member)
		census_member(census, group, census_name(census, text_of(member), "group"), NONE);
}

void native_read(struct census *census, json_t *root)
{
	struct error error;
	struct topology *valid = topology_from_json(root, ADDRESSES_OPTIONAL, &error);
	json_t *entry;
	size_t i;

	if (!valid) {
		census_fail(census, "%s", error.text);
		return;
	}
	topology_free(valid);
	json_array_foreach(json_object_get(root, "switches"), i, entry)
		read_device(census, entry, 1);
	json_array_foreach(json_object_get(root, "hosts"), i, entry)
		read_device(census, entry, -1);
	json_array_foreach(json_object_get(root, "links"), i, entry) {
		struct claim claim = {.use = use_of(entry)};

		claim.ends[0] = census_end_joined(census, text_at(entry, "a"));
		claim.ends[1] = census_end_joined(census, text_at(entry, "b"));
		census_claim(census, claim);
	}
	json_array_foreach(json_object_get(root, "locality"), i, entry)
		read_group(census, entry);
}
