#include "collector/counters/gnmic.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/counters/framer.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define INT64_DIGITS 19
#define FLAT_PATH_SIZE 512
#define TAGS_MAX 256

/* The members that name an entry of a list, which JSON does not mark. */
static const char *const list_keys[] = {"name", "interface-id", "index", "id", "priority"};

struct walk {
	const struct gnmi_sink *sink;
	struct gnmi_leaf leaf;
	char numbers[PATH_KEYS_MAX + 1][24]; /* the texts of keys that were numbers */
};

static struct word string_of(const json_t *value)
{
	return (struct word){json_string_value(value), json_string_length(value)};
}

static void add_key(struct walk *walk, const char *name, const json_t *value)
{
	struct gnmi_path *path = &walk->leaf.path;
	char *number = walk->numbers[path->n_keys];

	if (json_is_string(value)) {
		path_add_key(path, word_of(name), string_of(value));
	} else if (json_is_integer(value)) {
		snprintf(number, sizeof(walk->numbers[0]), "%lld", json_integer_value(value));
		path_add_key(path, word_of(name), word_of(number));
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than FRAMER_DEPTH_MAX */
static void walk_value(struct walk *walk, json_t *value, unsigned depth)
{
	struct gnmi_path *path = &walk->leaf.path;
	struct path_mark mark = path_mark(path);
	const char *key;
	json_t *member;
	size_t index;

	if (depth > FRAMER_DEPTH_MAX || json_is_null(value))
		return;
	json_object_foreach(value, key, member) {
		path_append(path, word_of(key));
		walk_value(walk, member, depth + 1);
		path_return(path, mark);
	}
	json_array_foreach(value, index, member) {
		for (size_t i = 0; i < ARRAY_SIZE(list_keys); i++)
			add_key(walk, list_keys[i], json_object_get(member, list_keys[i]));
		if (json_is_object(member))
			walk_value(walk, member, depth + 1);
		path_return(path, mark);
	}
	if (json_is_object(value) || json_is_array(value))
		return;
	walk->leaf.value = value;
	walk->sink->leaf(walk->sink->context, &walk->leaf);
}

/* The length of the ".3" with which an event's flattened path numbers an entry of a list. */
static size_t entry_suffix(struct word element)
{
	size_t length = 0;

	while (length < element.length &&
	       isdigit((unsigned char)element.text[element.length - 1 - length]))
		length++;
	return length && length + 1 < element.length &&
	                       element.text[element.length - 1 - length] == '.'
	               ? length + 1
	               : 0;
}

/* The keys of a flattened entry are among the event's other values. */
static void add_entry_keys(struct walk *walk, const json_t *values, struct word entry)
{
	char sibling[FLAT_PATH_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(list_keys); i++) {
		snprintf(sibling, sizeof(sibling), "%.*s/%s", (int)entry.length, entry.text,
		         list_keys[i]);
		add_key(walk, list_keys[i], json_object_get(values, sibling));
	}
}

/* A tag is a key if it is "element_name" for the path's last element. */
static void add_tag_keys(struct walk *walk, json_t *tags)
{
	struct gnmi_path *path = &walk->leaf.path;
	struct word element = word_bare(path->elements[path->n_elements - 1]);
	const char *tag;
	json_t *value;

	json_object_foreach(tags, tag, value)
		if (strncmp(tag, element.text, element.length) == 0 && tag[element.length] == '_')
			add_key(walk, tag + element.length + 1, value);
}

static void append_event_path(struct walk *walk, const char *text, json_t *tags,
                              const json_t *values)
{
	struct gnmi_path *path = &walk->leaf.path;

	/* Only a processor or another program leaves keys in the path. */
	if (strchr(text, '[')) {
		path_append(path, word_of(text));
		return;
	}
	for (const char *at = text; *at; at += *at == '/') {
		struct word element = {at, strcspn(at, "/")};
		size_t suffix = entry_suffix(element);
		unsigned before = path->n_elements;

		at += element.length;
		path_append(path, (struct word){element.text, element.length - suffix});
		if (path->n_elements > before)
			add_tag_keys(walk, tags);
		if (suffix)
			add_entry_keys(walk, values, (struct word){text, at - text});
	}
}

static int read_event(struct walk *walk, json_t *tags, json_t *values, struct error *error)
{
	const char *key;
	json_t *value;

	if (!json_is_object(values))
		return error_set(error, EINVAL, "an event's \"values\" is not an object");
	json_object_foreach(values, key, value) {
		path_return(&walk->leaf.path, (struct path_mark){0});
		append_event_path(walk, key, tags, values);
		walk_value(walk, value, 0);
	}
	return 0;
}

/* Each update has one value, under its path without the keys. */
static int read_updates(struct walk *walk, const json_t *message, const json_t *updates,
                        struct error *error)
{
	struct gnmi_path *path = &walk->leaf.path;
	json_t *update, *value;
	const char *key;
	size_t index;
	int status = 0;

	if (!json_is_array(updates))
		return error_set(error, EINVAL, "\"updates\" is not an array");
	json_array_foreach(updates, index, update) {
		const json_t *text = json_object_get(update, "Path");
		json_t *values = json_object_get(update, "values");

		if (!json_is_object(values)) {
			status = error_set(error, EINVAL,
			                   "updates[%zu] has no \"values\"; set gnmic's format to "
			                   "event or json",
			                   index);
			continue;
		}
		json_object_foreach(values, key, value) {
			path_return(path, (struct path_mark){0});
			path_append(path, string_of(json_object_get(message, "prefix")));
			path_append(path, json_is_string(text) ? string_of(text) : word_of(key));
			walk_value(walk, value, 0);
		}
	}
	return status;
}

/* "target" is the device behind a proxy, but on SONiC it is the database. */
static void read_devices(struct gnmi_leaf *leaf, const json_t *holder)
{
	static const char *const keys[GNMIC_DEVICE_NAMES] = {"device", "target", "source",
	                                                     "system-name"};

	leaf->n_devices = 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *name = json_string_value(json_object_get(holder, keys[i]));

		if (name && *name && !strstr(name, "_DB"))
			leaf->devices[leaf->n_devices++] = name;
	}
}

/* gnmic can be told to write seconds, milliseconds or microseconds. */
static uint64_t read_time_ns(const json_t *stamp)
{
	uint64_t time = 0;

	if (json_is_string(stamp))
		text_to_uint(json_string_value(stamp), 0, INT64_MAX, &time);
	else if (json_is_integer(stamp))
		time = MAX_OF(json_integer_value(stamp), 0);
	else if (json_real_value(stamp) > 0 && json_real_value(stamp) < 0x1p63)
		time = json_real_value(stamp);
	/* Only a date from 2017 to 2033 is taken for one, since a clock that was never set gives
	 * less. */
	for (uint64_t unit = 1000; unit <= NS_PER_S; unit *= 1000)
		if (time >= 1500000000 * NS_PER_S / unit && time < 2000000000 * NS_PER_S / unit)
			return time * unit;
	return time;
}

/* Each value of a message is read with these, so they must be small. */
static bool is_modest(const json_t *message, json_t *tags, const struct gnmi_leaf *leaf)
{
	size_t longest = json_string_length(json_object_get(message, "prefix"));
	const char *tag;
	json_t *value;

	json_object_foreach(tags, tag, value)
		longest = MAX_OF(longest, strlen(tag) + json_string_length(value));
	for (unsigned i = 0; i < leaf->n_devices; i++)
		longest = MAX_OF(longest, strlen(leaf->devices[i]));
	return longest <= PATH_WORD_MAX && json_object_size(tags) <= TAGS_MAX;
}

static int read_message(struct walk *walk, const json_t *message, struct error *error)
{
	json_t *values = json_object_get(message, "values"),
	       *tags = json_object_get(message, "tags");
	const json_t *updates = json_object_get(message, "updates");

	if (!values && !updates) {
		if (json_object_get(message, "timestamp") || json_object_get(message, "deletes") ||
		    json_object_get(message, "sync-response") || tags)
			return 0;
		return error_set(error, EINVAL,
		                 "a message has neither \"values\" nor \"updates\"; set gnmic's "
		                 "format to event or json");
	}
	read_devices(&walk->leaf, values ? tags : message);
	if (!walk->leaf.n_devices)
		return error_set(error, EINVAL,
		                 "a message names no device; keep gnmic's \"source\"%s",
		                 values ? " tag" : "");
	if (!is_modest(message, tags, &walk->leaf))
		return error_set(error, EINVAL,
		                 "a message has more than %d tags, or a tag, source or prefix of "
		                 "more than %d bytes",
		                 TAGS_MAX, PATH_WORD_MAX);
	walk->leaf.tags = tags;
	walk->leaf.time_ns = read_time_ns(json_object_get(message, "timestamp"));
	if (!walk->leaf.time_ns && json_is_string(json_object_get(message, "timestamp")))
		return error_set(error, EINVAL, "a message's \"timestamp\" is not a Unix time");
	return values ? read_event(walk, tags, values, error)
	              : read_updates(walk, message, updates, error);
}

/* Copies a string with its quotes, a number, or one other byte. Returns how much it has read. */
static size_t copy_token(const char *text, size_t left, char **to)
{
	size_t length = 1, digits = isdigit((unsigned char)text[0]) != 0;

	if (text[0] == '"') {
		while (length < left && text[length] != '"')
			length += text[length] == '\\' ? 2 : 1;
		length = MIN_OF(length + 1, left);
	} else if (digits || text[0] == '-') {
		for (; length < left && text[length] && strchr("0123456789+-.eE", text[length]);
		     length++)
			digits += isdigit((unsigned char)text[length]) != 0;
	}
	if (digits >= INT64_DIGITS)
		*(*to)++ = '"';
	*to = mempcpy(*to, text, length);
	if (digits >= INT64_DIGITS)
		*(*to)++ = '"';
	return length;
}

/* Jansson's integers end at 2^63 and counters at 2^64, so long numbers are put in quotes. */
static json_t *parse_with_long_numbers(const char *text, size_t length, json_error_t *problem)
{
	char *quoted = malloc(length + 2 * (length / INT64_DIGITS + 1)), *end = quoted;

	if (!quoted)
		return NULL;
	for (size_t at = 0; at < length;)
		at += copy_token(text + at, length - at, &end);

	json_t *root = json_loadb(quoted, end - quoted, 0, problem);

	free(quoted);
	return root;
}

/* An array of messages, or of such arrays as `jq -s` makes. The first cause stands. */
/* NOLINTNEXTLINE(misc-no-recursion): two deep */
static int read_messages(struct walk *walk, const json_t *value, unsigned depth,
                         struct error *error)
{
	const json_t *member;
	struct error later;
	size_t index;
	int status = 0;

	if (!json_is_array(value) || depth == 2)
		return read_message(walk, value, error);
	json_array_foreach(value, index, member)
		if (read_messages(walk, member, depth + 1, status ? &later : error))
			status = -EINVAL;
	return status;
}

int gnmic_read(const char *text, size_t length, const struct gnmi_sink *sink, struct error *error)
{
	json_error_t problem;
	json_t *root = json_loadb(text, length, 0, &problem);
	struct walk walk = {.sink = sink};

	if (!root && json_error_code(&problem) == json_error_numeric_overflow)
		root = parse_with_long_numbers(text, length, &problem);
	if (!root)
		return error_set(error, EINVAL, "a message is not JSON: %s", problem.text);

	int status = read_messages(&walk, root, 0, error);

	json_decref(root);
	return status;
}
