#include "common/service/config_values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void config_read_path(const struct field *object, const char *key, const char *file,
                      char path[PATH_MAX])
{
	const char *text = field_get_string(object, key);
	const char *slash = strrchr(file, '/');

	if (!text)
		return;

	const char *folder = *text == '/' ? "" : slash ? file : "./";
	int folder_bytes = folder == file ? slash + 1 - file : (int)strlen(folder);

	if (!*text)
		field_fail_at(object, key, "is empty; give a path");
	else if (snprintf(path, PATH_MAX, "%.*s%s", folder_bytes, folder, text) >= PATH_MAX)
		field_fail_at(object, key, "a path has at most %d bytes; shorten it", PATH_MAX - 1);
}

/* librdkafka takes every value as text. */
static void read_property(const struct field *properties, const char *name, json_t *strings)
{
	json_t *value = json_object_get(properties->value, name);

	if (json_is_string(value)) {
		json_object_set(strings, name, value);
	} else if (json_is_number(value) || json_is_boolean(value)) {
		char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

		json_object_set_new(strings, name, json_string(text));
		free(text);
	}
	if (!json_object_get(strings, name))
		field_fail_at(properties, name, "expected a string, a number, true or false");
}

json_t *config_read_properties(const struct field *properties)
{
	json_t *strings = json_object(), *value;
	const char *name;

	if (!json_is_object(properties->value))
		field_fail(properties, "expected an object in braces");
	json_object_foreach(properties->value, name, value)
		read_property(properties, name, strings);
	return strings;
}
