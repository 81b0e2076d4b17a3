#include "cli/topology/yaml_tree.h"

#include <string.h>
#include <yaml.h>

/* An open mapping or sequence. */
struct level {
	json_t *container;
	json_t *key;    /* that awaits its value */
	json_t *anchor; /* the container's name */
	uint64_t n_before;
	uint32_t line;
};

struct builder {
	struct census *census;
	const struct yaml_stream *stream;
	struct level levels[CENSUS_DEPTH_MAX];
	unsigned depth;
	json_t *anchors; /* by name: [value, how many values it holds] */
	json_t *root;
	uint64_t n_values, n_aliased;
};

static void merge_into(json_t *mapping, json_t *value)
{
	json_t *element;
	size_t i;

	json_object_update_missing(mapping, value);
	json_array_foreach(value, i, element)
		json_object_update_missing(mapping, element);
}

static void set_member(struct level *level, json_t *value)
{
	const char *key = json_string_value(level->key) ?: "";

	if (strcmp(key, "<<") == 0)
		merge_into(level->container, value);
	else
		json_object_set_nocheck(level->container, key, value);
	json_decref(level->key);
	level->key = NULL;
}

static bool is_streamed(const struct builder *builder)
{
	unsigned depth = builder->stream->depth;
	const char *key = builder->depth == depth + 1
	                          ? json_string_value(builder->levels[depth - 1].key)
	                          : NULL;

	return key && strcmp(key, builder->stream->key) == 0;
}

/* Takes the reference. */
static void place(struct builder *builder, json_t *value)
{
	struct level *level = builder->depth ? &builder->levels[builder->depth - 1] : NULL;

	if (!value)
		census_fail(builder->census, "out of memory");
	else if (!level)
		builder->root = json_incref(value);
	else if (json_is_array(level->container) && is_streamed(builder))
		builder->stream->take(builder->census, value);
	else if (json_is_array(level->container))
		json_array_append(level->container, value);
	else if (!level->key)
		level->key = json_incref(value);
	else
		set_member(level, value);
	json_decref(value);
}

static void remember(struct builder *builder, const char *anchor, json_t *value, uint64_t size)
{
	if (anchor)
		json_object_set_new(builder->anchors, anchor,
		                    json_pack("[OI]", value, (json_int_t)size));
}

static void open_level(struct builder *builder, json_t *container, const yaml_char_t *anchor)
{
	if (builder->depth == CENSUS_DEPTH_MAX) {
		census_fail(builder->census, "nested deeper than the limit of %d levels",
		            CENSUS_DEPTH_MAX);
		json_decref(container);
		return;
	}
	builder->levels[builder->depth++] =
		(struct level){.container = container,
	                       .anchor = json_string((const char *)anchor),
	                       .n_before = builder->n_values++,
	                       .line = builder->census->at.line};
}

static void close_level(struct builder *builder)
{
	struct level level = builder->levels[--builder->depth];

	builder->census->at.line = level.line;
	remember(builder, json_string_value(level.anchor), level.container,
	         builder->n_values - level.n_before);
	json_decref(level.anchor);
	json_decref(level.key);
	if (builder->census->failed)
		json_decref(level.container);
	else
		place(builder, level.container);
}

/* An alias shares its value, so refusing one costs nothing. */
static void follow_alias(struct builder *builder, const char *anchor)
{
	json_t *entry = json_object_get(builder->anchors, anchor);
	json_int_t size = json_integer_value(json_array_get(entry, 1));

	builder->n_values += size;
	builder->n_aliased += size;
	if (!entry)
		census_fail(builder->census, "an alias names no anchor above it");
	else if (builder->n_aliased > YAML_ALIASED_MAX)
		census_fail(builder->census, "aliases expand to more than the limit of %d values",
		            YAML_ALIASED_MAX);
	else
		place(builder, json_incref(json_array_get(entry, 0)));
}

static void take_event(struct builder *builder, const yaml_event_t *event)
{
	json_t *value;

	builder->census->at.line = event->start_mark.line + 1;
	switch (event->type) {
	case YAML_SCALAR_EVENT:
		value = json_string_nocheck((const char *)event->data.scalar.value);
		builder->n_values++;
		remember(builder, (const char *)event->data.scalar.anchor, value, 1);
		place(builder, value);
		break;
	case YAML_ALIAS_EVENT:
		follow_alias(builder, (const char *)event->data.alias.anchor);
		break;
	case YAML_MAPPING_START_EVENT:
		open_level(builder, json_object(), event->data.mapping_start.anchor);
		break;
	case YAML_SEQUENCE_START_EVENT:
		open_level(builder, json_array(), event->data.sequence_start.anchor);
		break;
	case YAML_MAPPING_END_EVENT:
	case YAML_SEQUENCE_END_EVENT:
		close_level(builder);
		break;
	default:
		break;
	}
}

json_t *yaml_tree(struct census *census, const char *text, const struct yaml_stream *stream)
{
	struct builder builder = {.census = census, .stream = stream, .anchors = json_object()};
	yaml_parser_t parser;
	yaml_event_t event;

	if (yaml_parser_initialize(&parser))
		yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	else
		census_fail(census, "out of memory");
	while (!census->failed && !builder.root) {
		if (!yaml_parser_parse(&parser, &event)) {
			/* libyaml's complaints are fixed sentences that quote nothing. */
			census->at.line = parser.error == YAML_READER_ERROR
			                          ? 0
			                          : parser.problem_mark.line + 1;
			census_fail(census, "invalid YAML: %s%s", parser.problem ?: "out of memory",
			            strstr(text, "\n\t") ? "; indent with spaces, not tabs" : "");
			break;
		}
		take_event(&builder, &event);
		if (event.type == YAML_STREAM_END_EVENT)
			census_fail(census, "the file holds no YAML");
		yaml_event_delete(&event);
	}
	while (builder.depth)
		close_level(&builder);
	census->at.line = 0;
	yaml_parser_delete(&parser);
	json_decref(builder.anchors);
	return builder.root;
}
