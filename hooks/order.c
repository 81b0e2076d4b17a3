#include "hooks/order.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SWITCH_CHARACTERS WORD_CHARACTERS ".:-"
#define PORT_CHARACTERS SWITCH_CHARACTERS "/"

struct reader {
	struct order *order;
	json_t *destinations;            /* name: index */
	json_t *prefixes, *switches;     /* those met so far */
	json_t *drained, *routed, *pins; /* likewise, of the current switch */
	json_t *hops;                    /* of the current route */
};

static bool is_safe(const char *name, const char *characters, size_t max_bytes)
{
	size_t length = strspn(name, characters);

	return strspn(name, WORD_CHARACTERS) && !name[length] && length <= max_bytes;
}

bool order_port_is_safe(const char *name)
{
	return is_safe(name, PORT_CHARACTERS, ORDER_PORT_BYTES_MAX);
}

/* Unlike field_object(), this lets unknown keys pass, since later versions add some. */
static bool is_object(const struct field *field)
{
	if (!json_is_object(field->value))
		field_fail(field, "expected an object in braces");
	return !field_failed(field);
}

static struct field required(const struct field *object, const char *key)
{
	struct field member = field_member(object, key);

	if (!member.value)
		field_fail(object, "\"%s\" is missing; add it", key);
	return member;
}

static struct field nullable(const struct field *object, const char *key)
{
	struct field member = field_member(object, key);

	if (json_is_null(member.value))
		member.value = NULL;
	return member;
}

static void *allocate(const struct field *field, size_t count, size_t size)
{
	void *items = calloc(count + 1, size);

	if (!items)
		field_fail(field, "out of memory");
	return items;
}

/* Room for an array's elements. */
static void *new_list(const struct field *array, size_t max, size_t size, size_t *count)
{
	size_t length = field_array(array, max);
	void *items = allocate(array, length, size);

	*count = items ? length : 0;
	return items;
}

static void note_once(const struct field *field, json_t *seen, const char *key)
{
	if (field_failed(field))
		return;
	if (json_object_get(seen, key))
		field_fail(field, "%s is listed twice; remove one", key);
	else if (json_object_set_new(seen, key, json_true()))
		field_fail(field, "out of memory");
}

static const char *read_word(struct field field, const char *characters, size_t max_bytes)
{
	const char *name = field_string(&field);

	if (name && !is_safe(name, characters, max_bytes))
		field_fail(&field,
		           "\"%.64s\" is not safe in a command; a name has up to %zu letters, "
		           "digits and \"%s\", and begins with a letter, a digit or \"_\"",
		           name, max_bytes, strchr(characters, '_'));
	return field_failed(&field) ? NULL : name;
}

static const char *read_port(struct field field)
{
	return read_word(field, PORT_CHARACTERS, ORDER_PORT_BYTES_MAX);
}

static const char *read_way_out(const struct reader *reader, const struct field *object)
{
	const char *port = read_port(required(object, "port"));

	if (port && json_object_get(reader->drained, port))
		field_fail_at(object, "port", "%s is drained, so no traffic may be sent to it",
		              port);
	return port;
}

static struct prefix read_address(struct field field)
{
	const char *text = field_string(&field);
	struct prefix address = {0};

	if (text && (strchr(text, '/') || !prefix_parse(text, &address)))
		field_fail(
			&field,
			"\"%.64s\" is not an IP address; write it like 198.18.0.1 or 2001:db8::1",
			text);
	return address;
}

static struct prefix read_prefix(const struct field *field)
{
	const char *text = field_string(field);
	struct prefix prefix = {0};

	if (text && (!strchr(text, '/') || !prefix_parse(text, &prefix) || !prefix.length))
		field_fail(field,
		           "\"%.64s\" is not a prefix; write it like 10.0.0.0/24 or 2001:db8::/64, "
		           "with a length of 1 or more",
		           text);

	struct prefix cut = prefix_cut(&prefix, prefix.length);

	if (!prefix_equal(&prefix, &cut))
		field_fail(field, "%s has bits set beyond its length; clear them", text);
	return prefix;
}

/* `seen` is NULL if they may repeat. */
static struct prefix *read_prefixes(struct field array, size_t max, json_t *seen, size_t *count)
{
	struct prefix *prefixes = new_list(&array, max, sizeof(*prefixes), count);
	char text[PREFIX_TEXT_SIZE];

	for (size_t i = 0; i < *count; i++) {
		struct field element = field_element(&array, i);

		prefixes[i] = read_prefix(&element);
		if (seen)
			note_once(&element, seen, prefix_text(&prefixes[i], text));
	}
	return prefixes;
}

static void read_destinations(struct reader *reader, struct field object)
{
	struct order *order = reader->order;
	size_t count = json_object_size(object.value);
	const char *name;
	json_t *value;

	if (count > ORDER_DESTINATIONS_MAX)
		field_fail(&object, "has %zu entries; the limit is %d", count,
		           ORDER_DESTINATIONS_MAX);
	if (!is_object(&object))
		return;
	order->destinations = allocate(&object, count, sizeof(*order->destinations));
	json_object_foreach(object.value, name, value) {
		if (field_failed(&object))
			return;
		json_object_set_new(reader->destinations, name,
		                    json_integer(order->n_destinations));

		struct order_destination *to = &order->destinations[order->n_destinations++];

		to->prefixes = read_prefixes(field_member(&object, name), ORDER_PREFIXES_MAX,
		                             reader->prefixes, &to->n_prefixes);
		if (json_object_size(reader->prefixes) > ORDER_PREFIXES_MAX)
			field_fail(&object, "has more prefixes than the limit of %u",
			           ORDER_PREFIXES_MAX);
	}
}

static void read_drain(struct reader *reader, struct field object, struct order_drain *drain)
{
	if (!is_object(&object))
		return;
	drain->port = read_port(required(&object, "port"));
	drain->peer_address = read_address(nullable(&object, "peer_address"));
	note_once(&object, reader->drained, drain->port);
	if (!reader->order->n_probe_prefixes)
		field_fail(&object, "probe_prefixes is empty, so no probe could prove the repair");
}

static void read_hop(struct reader *reader, struct field object, struct order_hop *hop)
{
	if (!is_object(&object))
		return;
	hop->port = read_way_out(reader, &object);
	hop->weight = field_get_uint(&object, "weight", 1, ORDER_WEIGHT_MAX, 1);
	note_once(&object, reader->hops, hop->port);
	if (hop->weight != 1 && !reader->order->weighted)
		field_fail_at(&object, "weight", "must be 1, since \"weighted\" is false");
}

static void read_route(struct reader *reader, struct field object, struct order_route *route)
{
	if (!is_object(&object))
		return;

	struct field to = required(&object, "to"), hops = required(&object, "next_hops");
	const char *name = field_name(&to);
	json_t *index = name ? json_object_get(reader->destinations, name) : NULL;

	if (index)
		route->to = &reader->order->destinations[json_integer_value(index)];
	else if (name)
		field_fail(&to, "\"%s\" is not a key of \"destinations\"", name);
	note_once(&to, reader->routed, name);
	json_object_clear(reader->hops);
	route->hops = new_list(&hops, ORDER_HOPS_MAX, sizeof(*route->hops), &route->n_hops);
	for (size_t i = 0; i < route->n_hops; i++)
		read_hop(reader, field_element(&hops, i), &route->hops[i]);
}

static unsigned read_match(const struct field *pin, const char *key, unsigned max)
{
	struct field member = nullable(pin, key);

	return field_uint(&member, 1, max, 0);
}

static void read_pin(struct reader *reader, struct field object, struct order_pin *pin)
{
	char flow[256], src[PREFIX_TEXT_SIZE], dst[PREFIX_TEXT_SIZE];

	if (!is_object(&object))
		return;
	pin->src = read_address(required(&object, "src"));
	pin->dst = read_address(required(&object, "dst"));
	pin->proto = read_match(&object, "proto", UINT8_MAX);
	pin->sport = read_match(&object, "sport", UINT16_MAX);
	pin->dport = read_match(&object, "dport", UINT16_MAX);
	pin->in_port = read_port(nullable(&object, "in_port"));
	pin->port = read_way_out(reader, &object);
	if (pin->src.version != pin->dst.version)
		field_fail(&object, "src and dst are of different IP versions");
	snprintf(flow, sizeof(flow), "the flow from %s to %s (%u, %u, %u) through %s",
	         prefix_address_text(&pin->src, src), prefix_address_text(&pin->dst, dst),
	         pin->proto, pin->sport, pin->dport, pin->in_port ? pin->in_port : "any port");
	note_once(&object, reader->pins, flow);
}

/* The three lists are required, because an empty one removes what the switch has. */
static void read_lists(struct reader *reader, const struct field *object, struct order_switch *node)
{
	struct field drained = required(object, "drained"), routes = required(object, "routes");
	struct field pins = required(object, "pins");

	node->drained =
		new_list(&drained, ORDER_DRAINED_MAX, sizeof(*node->drained), &node->n_drained);
	for (size_t i = 0; i < node->n_drained; i++)
		read_drain(reader, field_element(&drained, i), &node->drained[i]);
	node->routes =
		new_list(&routes, ORDER_DESTINATIONS_MAX, sizeof(*node->routes), &node->n_routes);
	for (size_t i = 0; i < node->n_routes; i++)
		read_route(reader, field_element(&routes, i), &node->routes[i]);
	node->pins = new_list(&pins, ORDER_PINS_MAX, sizeof(*node->pins), &node->n_pins);
	for (size_t i = 0; i < node->n_pins; i++)
		read_pin(reader, field_element(&pins, i), &node->pins[i]);
}

static void read_switch(struct reader *reader, struct field object, struct order_switch *node)
{
	if (!is_object(&object))
		return;
	node->name = read_word(required(&object, "name"), SWITCH_CHARACTERS, NAME_MAX_BYTES);
	node->address = read_address(nullable(&object, "address"));
	note_once(&object, reader->switches, node->name);
	json_object_clear(reader->drained);
	json_object_clear(reader->routed);
	json_object_clear(reader->pins);
	read_lists(reader, &object, node);
}

/* The state to reach is all in `switches`, so what is asked for only has to be known. */
static void check_request(const struct field *root)
{
	static const char *const operations[] = {"apply", "undo", "refresh", NULL};
	static const char *const kinds[] = {"drain", "weights", "place", "exclude", "move", NULL};
	enum {
		FIRST_FOR_SCHEDULER = 3
	};
	struct field action = nullable(root, "action");

	required(root, "version");
	field_check_version(root, 1);
	required(root, "operation");

	bool applying = field_get_choice(root, "operation", operations, 0) == 0;

	if (!action.value || !is_object(&action))
		return;
	required(&action, "kind");

	unsigned kind = field_get_choice(&action, "kind", kinds, 0);

	if (kind >= FIRST_FOR_SCHEDULER)
		field_fail_at(&action, "kind",
		              "\"%s\" is for a scheduler's hook; this one only changes switches",
		              kinds[kind]);
	/* No switch would change, so success would be a lie. */
	if (applying && field_get_bool(&action, "by_source_port", false))
		field_fail_at(&action, "by_source_port",
		              "only a hook on the hosts can change source ports");
}

static bool read_flag(const struct field *root, const char *key)
{
	required(root, key);
	return field_get_bool(root, key, false);
}

static void read_root(struct reader *reader, const struct field *root)
{
	struct order *order = reader->order;

	check_request(root);
	order->weighted = read_flag(root, "weighted");
	order->routes_complete = read_flag(root, "routes_complete");
	order->probe_prefixes =
		read_prefixes(required(root, "probe_prefixes"), ORDER_PROBE_PREFIXES_MAX, NULL,
	                      &order->n_probe_prefixes);
	read_destinations(reader, required(root, "destinations"));

	struct field switches = required(root, "switches");

	order->switches = new_list(&switches, ORDER_SWITCHES_MAX, sizeof(*order->switches),
	                           &order->n_switches);
	for (size_t i = 0; i < order->n_switches; i++)
		read_switch(reader, field_element(&switches, i), &order->switches[i]);
}

int order_read(const struct document *document, struct order *order, struct error *error)
{
	struct field root = field_root_of(document, error);
	struct reader reader = {.order = order};
	json_t **sets[] = {
		&reader.destinations, &reader.prefixes, &reader.switches, &reader.drained,
		&reader.routed,       &reader.pins,     &reader.hops,     NULL};

	*order = (struct order){.root = json_incref(document->root)};
	for (size_t i = 0; sets[i]; i++)
		*sets[i] = json_object();
	if (is_object(&root))
		read_root(&reader, &root);
	for (size_t i = 0; sets[i]; i++)
		json_decref(*sets[i]);
	return field_failed(&root) ? -EINVAL : 0;
}

static void free_switch(struct order_switch *node)
{
	for (size_t i = 0; i < node->n_routes; i++)
		free(node->routes[i].hops);
	free(node->drained);
	free(node->routes);
	free(node->pins);
}

void order_free(struct order *order)
{
	for (size_t i = 0; i < order->n_switches; i++)
		free_switch(&order->switches[i]);
	for (size_t i = 0; i < order->n_destinations; i++)
		free(order->destinations[i].prefixes);
	free(order->switches);
	free(order->destinations);
	free(order->probe_prefixes);
	json_decref(order->root);
}

bool order_drains(const struct order_switch *node, const char *port)
{
	for (size_t i = 0; i < node->n_drained; i++)
		if (strcmp(node->drained[i].port, port) == 0)
			return true;
	return false;
}

unsigned order_pin_wildcards(const struct order_pin *pin)
{
	return !pin->proto + !pin->sport + !pin->dport + !pin->in_port;
}
