#include "collector/counters/leaf.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "collector/counters/names.h"
#include "common/base/text.h"

#define NAME_ELEMENTS_MAX 4
#define PRIORITIES 8

/* An event's tag counts even if a processor has cut its element from the path. */
static struct word key_or_tag(const struct gnmi_leaf *leaf, const char *tag)
{
	struct word value = path_key(&leaf->path, tag);

	return value.text ? value : word_of(json_string_value(json_object_get(leaf->tags, tag)));
}

static struct word port_in_keys(const struct gnmi_leaf *leaf, const struct counter_mapping *mapping)
{
	static const char *const usual[] = {"interface_name", "interface_interface-id",
	                                    "component_name"};
	struct word name = {0};

	if (mapping->port_key)
		return key_or_tag(leaf, mapping->port_key);
	for (size_t i = 0; i < ARRAY_SIZE(usual) && !name.text; i++)
		name = key_or_tag(leaf, usual[i]);
	return name;
}

/* What precedes the match, back to the first element that is no mere number as in "Eth1/2/3". */
static unsigned name_elements(const struct gnmi_path *path, unsigned n_before)
{
	unsigned count = 1;

	while (count < MIN_OF(n_before, NAME_ELEMENTS_MAX) &&
	       (unsigned)(path->elements[n_before - count].text[0] - '0') <= 9)
		count++;
	return count;
}

const char *leaf_port_name(const struct gnmi_leaf *leaf, const struct match *match,
                           char name[LEAF_NAME_SIZE])
{
	if (!mapping_has_port_in_path(match->mapping))
		return word_copy(port_in_keys(leaf, match->mapping), name, LEAF_NAME_SIZE);

	unsigned count = name_elements(&leaf->path, match->n_before);

	return path_join(&leaf->path, match->n_before - count, count, name, LEAF_NAME_SIZE);
}

bool leaf_names_oid(const struct gnmi_leaf *leaf, char name[LEAF_NAME_SIZE])
{
	const struct gnmi_path *path = &leaf->path;

	if (path->n_elements < 2 || !json_is_string(leaf->value) ||
	    !(word_is(word_bare(path->elements[0]), "COUNTERS_PORT_NAME_MAP") ||
	      word_is(word_bare(path->elements[0]), "COUNTERS_QUEUE_NAME_MAP")))
		return false;
	path_join(path, 1, path->n_elements - 1, name, LEAF_NAME_SIZE);
	return true;
}

/* A sum, so that neither the keys' order nor how the port is spelt matters. */
uint64_t leaf_instance(const struct gnmi_leaf *leaf, const struct match *match)
{
	struct word port = port_in_keys(leaf, match->mapping);
	uint64_t sum = 0;
	bool passed_port = false;

	for (unsigned i = 0; i < leaf->path.n_keys; i++) {
		const struct path_key *key = &leaf->path.keys[i];

		if (!passed_port && word_equals(key->value, port))
			passed_port = true;
		else
			sum += names_hash(names_hash(0, key->element.text, key->element.length),
			                  key->value.text, key->value.length);
	}
	return sum;
}

uint8_t leaf_priorities(const struct gnmi_leaf *leaf, const struct counter_mapping *mapping)
{
	struct word key =
		mapping->priority_key ? key_or_tag(leaf, mapping->priority_key) : word_of(NULL);
	unsigned priority = key.length == 1 ? (unsigned)(key.text[0] - '0') : PRIORITIES;

	return priority < PRIORITIES ? 1U << priority : mapping->priorities;
}

static bool is_among(const char *text, const char *const *words)
{
	while (*words && strcasecmp(text, *words) != 0)
		words++;
	return *words;
}

static int read_state(const json_t *json, uint64_t *state)
{
	static const char *const up[] = {"up", "enable", "enabled", "true", "1", NULL};
	static const char *const down[] = {"down",
	                                   "lower_layer_down",
	                                   "lower-layer-down",
	                                   "not_present",
	                                   "dormant",
	                                   "testing",
	                                   "disable",
	                                   "disabled",
	                                   "false",
	                                   "0",
	                                   "2",
	                                   NULL};
	const char *text = word_bare(word_of(json_string_value(json))).text;

	if (json_is_boolean(json))
		text = json_is_true(json) ? "up" : "down";
	else if (json_is_integer(json))
		text = json_integer_value(json) == 1 ? "up" : "down";
	if (!text)
		return -EINVAL;
	*state = is_among(text, up) ? OPER_UP : is_among(text, down) ? OPER_DOWN : OPER_UNKNOWN;
	return *state != OPER_UNKNOWN || strcasecmp(text, "unknown") == 0 ? 0 : -EINVAL;
}

static int read_real(const json_t *json, double *real)
{
	const char *text = json_string_value(json);
	char *end;

	*real = json_number_value(json);
	if (!text)
		return json_is_number(json) ? 0 : -EINVAL;
	*real = strtod(text, &end);
	return end == text || *end || isnan(*real) ? -EINVAL : 0;
}

static int to_whole(double real, uint64_t *value)
{
	if (!(real >= 0 && real < 0x1p64))
		return -EINVAL;
	*value = nearbyint(real);
	return 0;
}

/* gnmic turns numbers inside JSON values into floats, so "1e+21" and "5.0" occur. */
static int read_whole(const json_t *json, uint64_t *value)
{
	double real;

	if (json_is_integer(json) && json_integer_value(json) >= 0) {
		*value = json_integer_value(json);
		return 0;
	}
	if (json_is_string(json) &&
	    text_to_uint(json_string_value(json), 0, UINT64_MAX, value) == 0)
		return *value == UINT64_MAX ? -ENODATA : 0;
	return read_real(json, &real) ? -EINVAL : to_whole(real, value);
}

static int read_speed(const json_t *json, uint64_t *bps)
{
	const char *text = json_is_string(json) ? strstr(json_string_value(json), "SPEED_") : NULL;
	char *unit;

	if (!text)
		return -EINVAL;

	double number = strtod(text + strlen("SPEED_"), &unit);

	if (strcmp(unit, "GB") != 0 && strcmp(unit, "MB") != 0)
		return -ENODATA;
	return to_whole(number * (*unit == 'G' ? 1e9 : 1e6), bps);
}

static int read_gauge(const json_t *json, const struct counter_mapping *mapping, uint64_t *value)
{
	double real;

	if (mapping->unit == UNIT_SPEED_NAME)
		return read_speed(json, value);
	if (read_real(json, &real))
		return -EINVAL;
	if (mapping->scale)
		real *= mapping->scale;
	return to_whole(mapping->unit == UNIT_DBM ? 1e6 * pow(10, real / 10) : real, value);
}

int leaf_value(const struct gnmi_leaf *leaf, const struct counter_mapping *mapping, uint64_t *value)
{
	static const char *const unavailable[] = {"", "N/A", NULL};
	const json_t *json = leaf->value;
	const char *text = json_string_value(json);

	if (text && is_among(text, unavailable))
		return -ENODATA;
	if (mapping->meaning < READING_FIRST_GAUGE || mapping->meaning == LEAF_INDEX)
		return read_whole(json, value);
	if (mapping->meaning < READINGS)
		return read_gauge(json, mapping, value);
	if (mapping->meaning == LEAF_OPER_STATE || mapping->meaning == LEAF_ADMIN_STATE)
		return read_state(json, value);
	*value = text ? names_hash(0, text, strlen(text)) : (uint64_t)json_integer_value(json);
	return text || mapping->meaning != LEAF_ALIAS ? 0 : -EINVAL;
}
