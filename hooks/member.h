/* Lenient reading of the JSON that a switch's own programs print. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static inline const char *member_text(const json_t *object, const char *key, const char *fallback)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : fallback;
}

static inline bool member_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(member_text(object, key, ""), text) == 0;
}

/* 0 if absent. */
static inline unsigned member_uint(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
