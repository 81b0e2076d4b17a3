/* SONiC's config_db.json. It holds keys and communities too, so only these tables are opened. */
#include "cli/topology/formats.h"

struct config_db {
	struct census *census;
	json_t *root;
	const char *name;
	uint32_t device;
};

static void add_detail(const struct config_db *db, const char *port, enum detail_kind kind,
                       const char *text)
{
	census_detail(db->census, census_end(db->census, db->name, port), kind, text, 0);
}

/* Splits a key such as "Ethernet8|10.0.0.4/31". Returns the second part, or NULL. */
static const char *split_key(const char *key, char first[NAME_SIZE])
{
	const char *bar = strchr(key, '|');

	snprintf(first, NAME_SIZE, "%.*s", (int)MIN_OF(strcspn(key, "|"), NAME_MAX_BYTES), key);
	return bar ? bar + 1 : NULL;
}

/* A port's "index" is its cage on the front panel, not the number that telemetry gives it. */
static void read_ports(const struct config_db *db)
{
	json_t *ports = json_object_get(db->root, "PORT"), *cages = json_object(), *port, *member;
	const char *name;
	size_t i;

	json_object_foreach(ports, name, port) {
		const char *cage = text_at(port, "index");

		add_detail(db, name, DETAIL_EXISTS, NULL);
		if (*text_at(port, "alias"))
			add_detail(db, name, DETAIL_ALIAS, text_at(port, "alias"));
		if (*cage && !json_object_get(cages, cage))
			json_object_set_new(cages, cage, json_array());
		json_array_append_new(json_object_get(cages, cage), json_string(name));
	}
	json_object_foreach(cages, name, port) {
		char parent[NAME_SIZE];

		snprintf(parent, sizeof(parent), "cage%.16s", name);
		json_array_foreach(port, i, member)
			if (json_array_size(port) > 1)
				add_detail(db, text_of(member), DETAIL_PARENT, parent);
	}
	json_decref(cages);
}

static void read_lags(const struct config_db *db)
{
	json_t *entry, *member;
	char lag[NAME_SIZE];
	const char *key;
	size_t i;

	json_object_foreach(json_object_get(db->root, "PORTCHANNEL_MEMBER"), key, entry)
		if (split_key(key, lag))
			add_detail(db, split_key(key, lag), DETAIL_LAG, lag);
	json_object_foreach(json_object_get(db->root, "PORTCHANNEL"), key, entry)
		json_array_foreach(json_object_get(entry, "members"), i, member)
			add_detail(db, text_of(member), DETAIL_LAG, key);
}

/* Of the loopbacks, the first is the switch's own: the others are often shared. */
static void read_addresses(const struct config_db *db, const char *table)
{
	char port[NAME_SIZE], valid[NAME_SIZE];
	const char *key;
	json_t *entry;

	json_object_foreach(json_object_get(db->root, table), key, entry) {
		const char *address = split_key(key, port);

		if (address && name_of_address(address, valid) &&
		    (port_sense(port) != PORT_LOOPBACK || name_among(port, "loopback0")))
			census_address(db->census, db->device, port, address);
	}
}

static void read_neighbours(const struct config_db *db)
{
	json_t *types = json_object_get(db->root, "DEVICE_NEIGHBOR_METADATA"), *entry;
	struct census *census = db->census;
	const char *key;

	json_object_foreach(json_object_get(db->root, "DEVICE_NEIGHBOR"), key, entry) {
		/* Early releases keyed this table by the neighbour. */
		bool early = *text_at(entry, "local_port") && !*text_at(entry, "name");
		const char *name = early ? key : text_at(entry, "name");
		json_t *about = json_object_get(types, name) ?: entry;
		struct claim claim = {.partial = true};
		char address[NAME_SIZE];

		if (!*name || !*text_at(entry, "port")) {
			census_skip(census, "neighbours without a name or a port");
			continue;
		}
		claim.ends[0] =
			census_end(census, db->name, early ? text_at(entry, "local_port") : key);
		claim.ends[1] = census_end(census, name, text_at(entry, "port"));
		census_claim(census, claim);
		census_role(census, claim.ends[1].device, text_at(about, "type"));
		if (name_of_address(text_at(about, "lo_addr"), address))
			census_address(census, claim.ends[1].device, "", address);
	}
}

bool sonic_read(struct reading *reading, json_t *root)
{
	json_t *own = json_object_get(json_object_get(root, "DEVICE_METADATA"), "localhost");
	struct config_db db = {.census = reading->census, .root = root};

	if (!own && !json_object_get(root, "DEVICE_NEIGHBOR") && !json_object_get(root, "PORT"))
		return false;
	/* Every switch is called "sonic" until it is given a name. */
	name_trim(strcmp(text_at(own, "hostname"), "sonic") == 0 ? "" : text_at(own, "hostname"),
	          reading->found_device);
	db.device = reading_device(reading);
	if (db.device == NONE)
		return true;
	db.name = db.census->devices[db.device].name;
	census_list(db.census, db.device);
	census_weigh(db.census, db.device, WEIGHT_STATED);
	census_role(db.census, db.device, text_at(own, "type"));
	read_ports(&db);
	read_lags(&db);
	read_addresses(&db, "LOOPBACK_INTERFACE");
	read_addresses(&db, "INTERFACE");
	read_addresses(&db, "PORTCHANNEL_INTERFACE");
	read_neighbours(&db);
	return true;
}
