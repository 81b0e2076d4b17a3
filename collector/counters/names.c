#include "collector/counters/names.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/telemetry/cache.h"

#define AMBIGUOUS (NONE - 1)
#define LEARNT_PER_LINK 32
#define LEARNT_MAX (UINT32_C(1) << 22)
#define HOST_TEXT_SIZE 256

/* Names are kept as hashes of 64 bits, each kind with a seed of its own. */
enum name_kind {
	NAME_DEVICE = 1,
	NAME_FIRST_LABEL,
	NAME_ADDRESS,
	NAME_PORT,
	NAME_PORT_LOOSELY,
	NAME_INDEX,
};

struct learnt {
	uint64_t key;
	struct queue_place place;
};

struct names {
	const struct topology *topology;
	struct intmap aliases; /* the operator's, which come first */
	struct intmap given;   /* the topology's */
	struct cache *learnt;
	uint64_t *evictions;
};

static uint64_t hash_byte(uint64_t hash, uint8_t byte)
{
	return (hash ^ byte) * UINT64_C(0x100000001b3);
}

uint64_t names_hash(uint64_t seed, const char *text, size_t length)
{
	uint64_t hash = random_mix(seed + 1);

	for (size_t i = 0; i < length; i++)
		hash = hash_byte(hash, text[i]);
	return random_mix(hash);
}

static uint64_t hash_loosely(uint64_t seed, const char *text, size_t length)
{
	uint64_t hash = random_mix(seed + 1);

	for (size_t i = 0; i < length; i++)
		if (text[i] != ' ')
			hash = hash_byte(hash, tolower((unsigned char)text[i]));
	return random_mix(hash);
}

static uint64_t seed_of(enum name_kind kind, uint32_t node)
{
	return (uint64_t)kind << 32 | node;
}

static uint64_t device_key(enum name_kind kind, const char *name, size_t length)
{
	return hash_loosely(seed_of(kind, 0), name, length);
}

static uint64_t address_key(const struct ip_address *address)
{
	return names_hash(seed_of(NAME_ADDRESS, address->version), (const char *)address->bytes,
	                  sizeof(address->bytes));
}

static uint64_t port_key(uint32_t node, const char *name)
{
	return names_hash(seed_of(NAME_PORT, node), name, strlen(name));
}

static uint64_t loose_port_key(uint32_t node, const char *name)
{
	size_t letters = 0;

	while (isalpha((unsigned char)name[letters]))
		letters++;
	if (letters >= 2 && strncasecmp(name, "ethernet", letters) == 0)
		return hash_loosely(~seed_of(NAME_PORT_LOOSELY, node), name + letters,
		                    strlen(name + letters));
	return hash_loosely(seed_of(NAME_PORT_LOOSELY, node), name, strlen(name));
}

static uint64_t index_key(uint32_t node, uint32_t index)
{
	return names_hash(seed_of(NAME_INDEX, node), (const char *)&index, sizeof(index));
}

static bool parse_address(const char *text, struct ip_address *address)
{
	*address = (struct ip_address){0};
	address->version = text_to_ip(text, address->bytes);
	return address->version;
}

static void add(struct intmap *map, uint64_t key, uint32_t value)
{
	if (intmap_add(map, key, value) == -EEXIST && intmap_get(map, key) != value)
		intmap_entry(map, key)->value = AMBIGUOUS;
}

static uint32_t get(const struct intmap *map, uint64_t key)
{
	uint32_t value = intmap_get(map, key);

	return value == AMBIGUOUS ? NONE : value;
}

static uint32_t find(const struct names *names, uint64_t key)
{
	uint32_t value = get(&names->aliases, key);

	return value == NONE ? get(&names->given, key) : value;
}

static void add_device(struct intmap *map, const char *name, uint32_t node)
{
	struct ip_address address;

	if (parse_address(name, &address)) {
		add(map, address_key(&address), node);
		return;
	}
	add(map, device_key(NAME_DEVICE, name, strlen(name)), node);
	if (strchr(name, '.'))
		add(map, device_key(NAME_FIRST_LABEL, name, strcspn(name, ".")), node);
}

static void add_port(struct intmap *map, const char *name, uint32_t node, uint32_t link)
{
	add(map, port_key(node, name), link);
	add(map, loose_port_key(node, name), link);
}

static void add_all(struct names *names, const struct counter_settings *settings)
{
	const struct topology *topology = names->topology;

	for (uint32_t node = 0; node < topology->n_nodes; node++)
		add_device(&names->given, topology->nodes[node].name, node);
	for (uint32_t link = 0; link < topology->n_links; link++)
		add_port(&names->given, topology->links[link].port, topology->links[link].from,
		         link);
	for (uint32_t i = 0; i < settings->n_aliases; i++) {
		const struct counter_alias *alias = &settings->aliases[i];

		if (alias->link == NONE)
			add_device(&names->aliases, alias->name, alias->node);
		else if (alias->name)
			add_port(&names->aliases, alias->name, alias->node, alias->link);
		else
			add(&names->aliases, index_key(alias->node, alias->index), alias->link);
	}
}

struct names *names_new(const struct topology *topology, const struct counter_settings *settings,
                        uint64_t *evictions)
{
	struct names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	names->topology = topology;
	names->evictions = evictions;
	names->learnt = cache_new(MIN_OF(LEARNT_PER_LINK * topology->n_links, LEARNT_MAX),
	                          sizeof(uint64_t), sizeof(struct learnt));
	if (!names->learnt || intmap_init(&names->aliases, 2 * settings->n_aliases) ||
	    intmap_init(&names->given, 2 * (topology->n_nodes + topology->n_links))) {
		names_free(names);
		return NULL;
	}
	add_all(names, settings);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	intmap_fini(&names->aliases);
	intmap_fini(&names->given);
	cache_free(names->learnt);
	free(names);
}

uint32_t names_device_at(const struct names *names, const struct ip_address *address)
{
	const struct topology *topology = names->topology;
	uint32_t node = find(names, address_key(address));

	if (node != NONE)
		return node;

	uint32_t nic = topology_nic_at(topology, address->version, address->bytes);

	return nic == NONE ? topology_switch_at(topology, address->version, address->bytes)
	                   : topology->nics[nic].host;
}

/* One name may lack labels that the other has, but "a.dc1" is not "a.dc2". */
static uint32_t find_host(const struct names *names, const char *host)
{
	struct ip_address address;
	uint32_t node = topology_find_node(names->topology, host);

	if (node != NONE)
		return node;
	if (parse_address(host, &address))
		return names_device_at(names, &address);
	for (size_t length = strlen(host); length && node == NONE; length--)
		if (host[length] == '.' || host[length] == '\0')
			node = find(names, device_key(NAME_DEVICE, host, length));
	return node == NONE ? find(names, device_key(NAME_FIRST_LABEL, host, strlen(host))) : node;
}

uint32_t names_device(const struct names *names, const char *name)
{
	/* Several devices can stand behind one address, each with a TCP port of its own. */
	uint32_t node = get(&names->aliases, device_key(NAME_DEVICE, name, strlen(name)));
	const char *colon = strchr(name, ':');
	char host[HOST_TEXT_SIZE];

	if (node != NONE)
		return node;
	if (name[0] == '[')
		snprintf(host, sizeof(host), "%.*s", (int)strcspn(name + 1, "]"), name + 1);
	else if (colon && !strchr(colon + 1, ':'))
		snprintf(host, sizeof(host), "%.*s", (int)(colon - name), name);
	else
		return find_host(names, name);
	return find_host(names, host);
}

static struct queue_place recall(const struct names *names, uint64_t key)
{
	const struct learnt *learnt = cache_find(names->learnt, &key);

	return learnt ? learnt->place : (struct queue_place){NONE, NONE};
}

static void remember(struct names *names, uint64_t key, struct queue_place place)
{
	((struct learnt *)cache_put(names->learnt, &key, names->evictions))->place = place;
}

static uint32_t given_port(const struct names *names, uint32_t node, const char *name)
{
	uint32_t link = find(names, port_key(node, name));

	return link == NONE ? find(names, loose_port_key(node, name)) : link;
}

uint32_t names_port(const struct names *names, uint32_t node, const char *name)
{
	uint32_t link = given_port(names, node, name);

	return link == NONE ? recall(names, port_key(node, name)).link : link;
}

uint32_t names_port_at(const struct names *names, uint32_t node, uint32_t index)
{
	uint64_t key = index_key(node, index);
	uint32_t link = get(&names->aliases, key);

	/* The topology's index may be ERSPAN's, so the device's own word outranks it. */
	if (link == NONE)
		link = recall(names, key).link;
	return link == NONE ? topology_link_by_index(names->topology, node, index) : link;
}

/* Reads "PORT:QUEUE". */
static struct queue_place split_queue(const struct names *names, uint32_t node, const char *name)
{
	const char *colon = strrchr(name, ':');
	char port[NAME_MAX_BYTES + 1];
	uint64_t queue;

	if (!colon || text_to_uint(colon + 1, 0, UINT16_MAX, &queue))
		return (struct queue_place){NONE, NONE};
	snprintf(port, sizeof(port), "%.*s", (int)(colon - name), name);
	return (struct queue_place){names_port(names, node, port), queue};
}

static struct queue_place given_queue(const struct names *names, uint32_t node, const char *name)
{
	uint32_t link = given_port(names, node, name);

	return link == NONE ? split_queue(names, node, name) : (struct queue_place){link, NONE};
}

struct queue_place names_queue(const struct names *names, uint32_t node, const char *name)
{
	struct queue_place place = given_queue(names, node, name);

	return place.link == NONE ? recall(names, port_key(node, name)) : place;
}

void names_learn(struct names *names, uint32_t node, const char *name, const char *other)
{
	struct queue_place reverse = given_queue(names, node, other);
	struct queue_place place = names_queue(names, node, name);

	if (reverse.link != NONE)
		remember(names, port_key(node, name), reverse);
	else if (place.link != NONE)
		remember(names, port_key(node, other), place);
}

void names_learn_index(struct names *names, uint32_t link, uint32_t index)
{
	remember(names, index_key(names->topology->links[link].from, index),
	         (struct queue_place){link, NONE});
}
