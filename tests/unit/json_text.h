/* Literal JSON for tests, and damage to do to it. */
#pragma once

#include <stdlib.h>

#include "common/base/document.h"
#include "common/base/random.h"
#include "common/base/units.h"
#include "tests/unit/unit.h"

/* Parses JSON that is written with single quotes, to spare the backslashes. */
static inline json_t *json_from_text(const char *text)
{
	char *copy = strdup(text);
	struct error error;

	ck_assert_ptr_nonnull(copy);
	for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
		*quote = '"';

	json_t *root = document_parse(copy, strlen(copy), &error);

	free(copy);
	ck_assert_msg(root, "%s", error.text);
	return root;
}

/* A value that some container holds: at a key, or else at an index. */
struct json_place {
	json_t *container, *value;
	const char *key;
	size_t index;
};

static inline struct json_place json_pick(struct random *random, json_t *root)
{
	struct json_place place = {.value = root};
	size_t size;

	while ((size = json_array_size(place.value) + json_object_size(place.value)) &&
	       (!place.container || random_below(random, 6))) {
		void *member = json_object_iter(place.value);

		place.container = place.value;
		place.index = random_below(random, size);
		for (size_t i = 0; member && i < place.index; i++)
			member = json_object_iter_next(place.container, member);
		place.key = json_object_iter_key(member);
		place.value = member ? json_object_iter_value(member)
		                     : json_array_get(place.container, place.index);
	}
	return place;
}

/* Removes one value, or replaces it with an odd one or with another from the document. */
static inline void json_mutate(struct random *random, json_t *root)
{
	static const char *const odd[] = {"null", "true",       "0",      "-1",  "2",
	                                  "1.5",  "4294967296", "1e300",  "[]",  "{}",
	                                  "\"\"", "\":\"",      "\"a[\"", "[[]]"};
	struct json_place place = json_pick(random, root);
	json_t *value = random_below(random, 2)
	                        ? json_deep_copy(json_pick(random, root).value)
	                        : json_loads(odd[random_below(random, ARRAY_SIZE(odd))],
	                                     JSON_DECODE_ANY, NULL);
	bool removal = random_below(random, 4) == 0;

	if (place.key && removal)
		json_object_del(place.container, place.key);
	else if (place.key)
		json_object_set(place.container, place.key, value);
	else if (removal)
		json_array_remove(place.container, place.index);
	else
		json_array_set(place.container, place.index, value);
	json_decref(value);
}
