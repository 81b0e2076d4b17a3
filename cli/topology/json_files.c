/*
 * Recognizes the JSON formats. A file may hold several values. Long lists are parsed an element at
 * a time, since the tree of a large NetBox export would take ten times the file's size.
 */
#include "cli/topology/formats.h"
#include "cli/topology/lldp.h"

struct walk {
	struct reading *reading;
	struct census *census;
	const char *text, *at, *end;
	bool recognized;
};

static void fail_at(struct walk *walk, const char *at, const char *problem)
{
	walk->census->at.line = 1;
	for (const char *byte = walk->text; byte < at; byte++)
		walk->census->at.line += *byte == '\n';
	census_fail(walk->census, "invalid JSON: %s", problem);
}

/* The parser's own words quote the text, which may be a password. */
static const char *describe(const json_error_t *problem)
{
	switch (json_error_code(problem)) {
	case json_error_premature_end_of_input:
		return "the file is cut short";
	case json_error_stack_overflow:
		return "it is nested deeper than the limit of 2048 levels";
	case json_error_invalid_utf8:
		return "it is not UTF-8; save it as UTF-8";
	case json_error_duplicate_key:
		return "a key is repeated";
	default:
		return "look for a comment, a trailing comma, or a missing comma or quote";
	}
}

static json_t *parse(struct walk *walk, size_t flags)
{
	json_error_t problem;
	json_t *value = json_loadb(walk->at, walk->end - walk->at,
	                           flags | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);

	walk->at += problem.position;
	if (!value)
		fail_at(walk, walk->at, describe(&problem));
	return value;
}

static char peek(struct walk *walk)
{
	walk->at += strspn(walk->at, " \t\n");
	return *walk->at;
}

static bool accept(struct walk *walk, char mark)
{
	if (peek(walk) != mark)
		return false;
	walk->at++;
	return true;
}

static void expect(struct walk *walk, char mark)
{
	if (!accept(walk, mark))
		fail_at(walk, walk->at,
		        *walk->at ? "a comma, a colon or a bracket is missing"
		                  : "the file is cut short");
}

/* Whether a container, whose opening bracket is next if `first`, has another entry. */
static bool has_more(struct walk *walk, char closer, bool first)
{
	walk->at += first;
	if (walk->census->failed || accept(walk, closer))
		return false;
	if (!first)
		expect(walk, ',');
	return !walk->census->failed;
}

static bool read_record(struct walk *walk, json_t *value)
{
	return netbox_read(walk->census, value) || lldp_json_read(walk->reading, value) ||
	       sonic_read(walk->reading, value);
}

/* A list may hold whole pages. */
static void read_element(struct walk *walk, json_t *value)
{
	json_t *element;
	size_t i;

	walk->recognized |= read_record(walk, value);
	json_array_foreach(json_object_get(value, "results"), i, element)
		walk->recognized |= read_record(walk, element);
}

static void read_list(struct walk *walk)
{
	bool empty = true;

	for (; has_more(walk, ']', empty); empty = false) {
		json_t *value = parse(walk, 0);

		read_element(walk, value);
		json_decref(value);
	}
	walk->recognized |= empty;
}

static void read_native(struct walk *walk, const char *start)
{
	walk->at = start;

	json_t *root = parse(walk, JSON_REJECT_DUPLICATES);

	if (root)
		native_read(walk->census, root);
	json_decref(root);
	walk->recognized = true;
}

/* Returns false if the member shows the object to be a topology file. */
static bool read_member(struct walk *walk, json_t *rest)
{
	json_t *key = parse(walk, 0);
	bool native = name_among(text_of(key), "switches hosts links");

	expect(walk, ':');
	if (!native && name_among(text_of(key), "results result cables") && peek(walk) == '[')
		read_list(walk);
	else if (!native && !walk->census->failed)
		json_object_set_new(rest, text_of(key), parse(walk, 0));
	json_decref(key);
	return !native;
}

static void read_object(struct walk *walk)
{
	struct census *census = walk->census;
	const char *start = walk->at;
	uint32_t n_entries = census->cables_seen;
	json_t *rest = json_object(), *list, *element;
	const char *key;
	size_t i;

	for (bool first = true; has_more(walk, '}', first); first = false) {
		if (!read_member(walk, rest)) {
			read_native(walk, start);
			break;
		}
	}
	walk->recognized |= !census->failed && read_record(walk, rest);
	/* As GraphQL answers. */
	json_object_foreach(json_object_get(rest, "data"), key, list)
		json_array_foreach(list, i, element)
			read_element(walk, element);

	json_int_t count = json_integer_value(json_object_get(rest, "count"));

	if (census->cables_seen > n_entries && count > census->cables_promised)
		census->cables_promised = MIN_OF(count, UINT32_MAX);
	json_decref(rest);
}

void json_files_read(struct reading *reading, const char *text)
{
	struct walk walk = {reading, reading->census, text, text, text + strlen(text), false};

	while (!walk.census->failed && peek(&walk)) {
		const char *line_end = strchrnul(walk.at, '\n');

		if (*walk.at == '{')
			read_object(&walk);
		else if (*walk.at == '[')
			read_list(&walk);
		else if (line_end + strspn(line_end, " \t\n") == walk.end &&
		         memchr(walk.at, '#', line_end - walk.at))
			break; /* the prompt that ends a capture from a terminal */
		else
			fail_at(&walk, walk.at, "there is other text after it");
	}
	if (!walk.recognized)
		census_fail(walk.census,
		            "this JSON is none of: LLDP from lldpctl or Arista, config_db.json, "
		            "NetBox's cables, devices, interfaces or addresses, a topology file");
}
