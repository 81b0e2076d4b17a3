#include "hooks/frr/state.h"

#include <inttypes.h>
#include <stdarg.h>

#include "common/base/random.h"
#include "hooks/member.h"

struct state state_new(void)
{
	return (struct state){json_object(),
	                      json_object(),
	                      json_object(),
	                      {json_object(), json_object()},
	                      json_object()};
}

void state_free(struct state *state)
{
	json_decref(state->lists);
	json_decref(state->groups);
	json_decref(state->sequences);
	json_decref(state->filters[0]);
	json_decref(state->filters[1]);
	json_decref(state->policies);
}

bool state_equal(const struct state *a, const struct state *b)
{
	return json_equal(a->lists, b->lists) && json_equal(a->groups, b->groups) &&
	       json_equal(a->sequences, b->sequences) && json_equal(a->policies, b->policies) &&
	       json_equal(a->filters[0], b->filters[0]) && json_equal(a->filters[1], b->filters[1]);
}

bool state_is_ours(const char *name)
{
	return strncmp(name, STATE_NAME "-", sizeof(STATE_NAME)) == 0 ||
	       strcmp(name, STATE_NAME) == 0;
}

json_t *state_block(json_t *blocks, const char *heading)
{
	if (!json_object_get(blocks, heading))
		json_object_set_new(blocks, heading, json_object());
	return json_object_get(blocks, heading);
}

void state_add_line(json_t *block, const char *format, ...)
{
	char line[STATE_LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	json_object_set_new(block, line, json_true());
}

void state_add_named(json_t *blocks, const char *kind, json_t *block, char name[STATE_NAME_SIZE])
{
	char heading[STATE_LINE_SIZE];
	uint64_t hash = 0;
	const char *line;
	json_t *value;

	json_object_foreach(block, line, value)
		for (const char *at = line; *at; at++)
			hash = random_mix(hash + (uint8_t)*at);
	snprintf(name, STATE_NAME_SIZE, STATE_NAME "-%016" PRIx64, hash);
	snprintf(heading, sizeof(heading), "%s %s", kind, name);
	json_object_set_new(blocks, heading, block);
}

static bool has_same(const json_t *map, const char *key, const json_t *value)
{
	return json_equal(json_object_get(map, key), value);
}

static void remove_blocks(json_t *present, const json_t *kept, FILE *script)
{
	const char *heading;
	json_t *lines;

	json_object_foreach(present, heading, lines)
		if (!json_object_get(kept, heading))
			fprintf(script, "no %s\n", heading);
}

/* A prefix list repeats its heading on each line; the others are entered and left. */
static void write_blocks(const json_t *present, json_t *wanted, bool flat, FILE *script)
{
	const char *heading, *line;
	json_t *lines, *value;

	json_object_foreach(wanted, heading, lines) {
		if (has_same(present, heading, lines))
			continue;
		if (json_object_get(present, heading))
			fprintf(script, "no %s\n", heading);
		if (!flat)
			fprintf(script, "%s\n", heading);
		json_object_foreach(lines, line, value)
			fprintf(script, "%s %s\n", flat ? heading : "", line);
		if (!flat)
			fputs("exit\n", script);
	}
}

static void write_filters(json_t *these, const json_t *others, bool removing, unsigned as_number,
                          unsigned version, FILE *script)
{
	const char *neighbour;
	json_t *name;

	json_object_foreach(these, neighbour, name)
		if (removing ? !json_object_get(others, neighbour)
		             : !has_same(others, neighbour, name))
			fprintf(script,
			        "router bgp %u\n address-family ipv%u unicast\n"
			        "  %sneighbor %s prefix-list %s in\n exit-address-family\nexit\n",
			        as_number, version, removing ? "no " : "", neighbour,
			        json_string_value(name));
}

static void write_policies(json_t *these, const json_t *others, const char *verb, FILE *script)
{
	const char *port;
	json_t *name;

	json_object_foreach(these, port, name)
		if (!has_same(others, port, name))
			fprintf(script, "interface %s\n %s %s\nexit\n", port, verb,
			        json_string_value(name));
}

/*
 * pbrd installs `set vrf`, which exempts the probes, only on the interfaces that a map has at that
 * moment. So if any interface changes its map, all sequences go first and come back afterwards.
 */
static void write_pbr(const struct state *present, const struct state *wanted, FILE *script)
{
	bool rebinding = !json_equal(present->policies, wanted->policies);

	write_blocks(present->groups, wanted->groups, false, script);
	remove_blocks(present->sequences, rebinding ? NULL : wanted->sequences, script);
	write_policies(present->policies, wanted->policies, "no pbr-policy", script);
	write_policies(wanted->policies, present->policies, "pbr-policy", script);
	write_blocks(rebinding ? NULL : present->sequences, wanted->sequences, false, script);
	remove_blocks(present->groups, wanted->groups, script);
}

/* One list replaces another in a single command, so a drained cable stays so throughout. */
void state_write_changes(const struct state *present, const struct state *wanted,
                         unsigned as_number, FILE *script)
{
	write_blocks(present->lists, wanted->lists, true, script);
	for (int i = 0; i < 2; i++)
		write_filters(wanted->filters[i], present->filters[i], false, as_number, i ? 6 : 4,
		              script);
	write_pbr(present, wanted, script);
	for (int i = 0; i < 2; i++)
		write_filters(present->filters[i], wanted->filters[i], true, as_number, i ? 6 : 4,
		              script);
	remove_blocks(present->lists, wanted->lists, script);
}
