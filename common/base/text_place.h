/* Where a value stands in the text of a valid JSON document, which jansson does not remember. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct text_place {
	const char *text, *end;
	const char *at;
};

struct text_place text_place_root(const char *text, size_t length);
/* Moves to an object's member or, if key is NULL, an array's element. Stays if there is none. */
bool text_place_enter(struct text_place *place, const char *key, size_t index);
/* Counted from 1. */
size_t text_place_line(const struct text_place *place);
