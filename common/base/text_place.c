#include "common/base/text_place.h"

#include <jansson.h>
#include <string.h>

static void skip_separators(struct text_place *place)
{
	while (place->at < place->end && strchr(" \t\r\n,:", *place->at))
		place->at++;
}

/* Moves past one value or key. Returns false at the end of the container. */
static bool skip_value(struct text_place *place, const char *wanted, bool *is_wanted)
{
	json_error_t progress;
	json_t *value = json_loadb(place->at, place->end - place->at,
	                           JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &progress);

	if (!value)
		return false;
	if (wanted)
		*is_wanted = json_is_string(value) && strcmp(json_string_value(value), wanted) == 0;
	json_decref(value);
	place->at += progress.position;
	skip_separators(place);
	return true;
}

struct text_place text_place_root(const char *text, size_t length)
{
	struct text_place place = {text, text + length, text};

	while (place.at < place.end && *place.at != '{' && *place.at != '[')
		place.at++;
	return place;
}

bool text_place_enter(struct text_place *place, const char *key, size_t index)
{
	struct text_place inside = *place;

	if (inside.at == inside.end || *inside.at++ != (key ? '{' : '['))
		return false;
	skip_separators(&inside);
	for (size_t i = 0;; i++) {
		bool found = !key && i == index;

		if (key && !skip_value(&inside, key, &found))
			return false;
		if (found) {
			*place = inside;
			return true;
		}
		if (!skip_value(&inside, NULL, NULL))
			return false;
	}
}

size_t text_place_line(const struct text_place *place)
{
	size_t line = 1;

	for (const char *at = place->text; at < place->at; at++)
		line += *at == '\n';
	return line;
}
