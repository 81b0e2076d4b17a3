/* `lldpctl -f json` and `-f json0`, and Arista's `show lldp neighbors [detail] | json`. */
#include "cli/topology/lldp.h"

/* lldpd writes a list of one as the element itself, except in json0. */
static size_t count_of(const json_t *value)
{
	return json_is_array(value) ? json_array_size(value) : value != NULL;
}

static json_t *element_of(json_t *value, size_t i)
{
	return json_is_array(value) ? json_array_get(value, i) : value;
}

static json_t *member_of(json_t *object, const char *key)
{
	return element_of(json_object_get(object, key), 0);
}

static const char *value_of(json_t *object, const char *key)
{
	json_t *member = member_of(object, key);

	return json_is_object(member) ? text_at(member, "value") : text_of(member);
}

/* A chassis sits under its system's name, if it has one. */
static json_t *open_chassis(json_t *chassis, const char **name)
{
	void *only = json_object_size(chassis) == 1 ? json_object_iter(chassis) : NULL;

	*name = value_of(chassis, "name");
	if (!only || json_object_get(chassis, "id") || **name)
		return chassis;
	*name = json_object_iter_key(only);
	return json_object_iter_value(only);
}

static void read_interface(struct reading *reading, const char *local_port, json_t *interface)
{
	struct neighbour neighbour = {.local_port = local_port};
	json_t *chassis = open_chassis(member_of(interface, "chassis"), &neighbour.name);
	json_t *capabilities = json_object_get(chassis, "capability");

	neighbour.chassis = value_of(chassis, "id");
	neighbour.port = value_of(member_of(interface, "port"), "id");
	neighbour.description = value_of(member_of(interface, "port"), "descr");
	for (size_t i = 0; i < count_of(capabilities); i++) {
		json_t *capability = element_of(capabilities, i);

		if (!json_is_true(json_object_get(capability, "enabled")))
			continue;
		neighbour.forwards |= name_among(text_at(capability, "type"), "bridge router");
		neighbour.station |= name_among(text_at(capability, "type"), "station");
	}
	lldp_add(reading, &neighbour);
}

static void read_lldpd(struct reading *reading, json_t *root)
{
	json_t *own = member_of(member_of(root, "lldp_loc_chassis") ?: root, "local-chassis");
	json_t *lldp = json_object_get(root, "lldp"), *inner;
	const char *name;

	open_chassis(member_of(own, "chassis"), &name);
	if (*name)
		name_trim(name, reading->found_device);
	lldp_reporter(reading, false);
	for (size_t part = 0; part < count_of(lldp); part++) {
		json_t *interfaces = json_object_get(element_of(lldp, part), "interface");

		for (size_t i = 0; i < count_of(interfaces); i++) {
			json_t *interface = element_of(interfaces, i);

			if (*text_at(interface, "name"))
				read_interface(reading, text_at(interface, "name"), interface);
			else
				json_object_foreach(interface, name, inner)
					read_interface(reading, name, inner);
		}
	}
}

static void read_arista_detail(struct reading *reading, const char *local_port, json_t *entry)
{
	json_t *port = json_object_get(entry, "neighborInterfaceInfo");
	json_t *can = json_object_get(entry, "systemCapabilities");

	lldp_add(reading, &(struct neighbour){
				  .local_port = local_port,
				  .name = text_at(entry, "systemName"),
				  .chassis = text_at(entry, "chassisId"),
				  .port = text_of(json_object_get(port, "interfaceId_v2")
	                                                  ?: json_object_get(port, "interfaceId")),
				  .description = text_at(port, "interfaceDescription"),
				  .forwards = json_is_true(json_object_get(can, "bridge")) ||
	                                      json_is_true(json_object_get(can, "router")),
				  .station = json_is_true(json_object_get(can, "stationOnly")),
			  });
}

static void read_arista(struct reading *reading, json_t *neighbours)
{
	json_t *entry, *port;
	const char *name;
	size_t i;

	lldp_reporter(reading, true);
	json_array_foreach(neighbours, i, entry)
		lldp_add(reading, &(struct neighbour){.local_port = text_at(entry, "port"),
		                                      .name = text_at(entry, "neighborDevice"),
		                                      .chassis = "",
		                                      .port = text_at(entry, "neighborPort"),
		                                      .description = ""});
	json_object_foreach(neighbours, name, port)
		json_array_foreach(json_object_get(port, "lldpNeighborInfo"), i, entry)
			read_arista_detail(reading, name, entry);
}

bool lldp_json_read(struct reading *reading, json_t *root)
{
	if (json_object_get(root, "lldpNeighbors"))
		read_arista(reading, json_object_get(root, "lldpNeighbors"));
	else if (json_object_get(root, "lldp") || json_object_get(root, "local-chassis"))
		read_lldpd(reading, root);
	else
		return false;
	return true;
}
