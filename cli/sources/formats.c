#include "cli/sources/formats.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define SUFFIX_MAX_BYTES 32

void findings_note(struct findings *findings, const char *format, ...)
{
	char note[512];
	va_list args;

	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	text_make_printable(note);
	json_array_append_new(findings->notes, json_string(note));
}

static const char *without_folders(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

json_t *source_name(const char *text, const char *suffix)
{
	char name[NAME_MAX_BYTES + 1];

	text = without_folders(text);
	snprintf(name, sizeof(name) - (suffix ? SUFFIX_MAX_BYTES + 1 : 0), "%s",
	         *text ? text : "job");
	if (suffix)
		text_append(name, sizeof(name), "-%.*s", SUFFIX_MAX_BYTES, suffix);
	text_make_printable(name);
	for (char *space = name; (space = strchr(space, ' '));)
		*space = '_';
	return json_string(name);
}

json_t *source_name_of_file(const char *path)
{
	char stem[NAME_MAX_BYTES + 1];

	snprintf(stem, sizeof(stem), "%s", without_folders(path));

	char *dot = strrchr(stem, '.');

	if (dot && dot != stem)
		*dot = '\0';
	return strcmp(path, "-") == 0 ? NULL : source_name(stem, NULL);
}

json_t *source_time(uint64_t unix_ns)
{
	char text[TIME_TEXT_SIZE];

	return unix_ns ? json_string(text_from_time(unix_ns, text)) : NULL;
}

const char *source_string(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

json_t *source_member(json_t *object, const char *key, json_type type)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, type == JSON_ARRAY ? json_array() : json_object());
	return json_object_get(object, key);
}

void source_set_hosts(json_t *job, json_t *counts)
{
	json_t *hosts = source_member(job, "hosts", JSON_ARRAY), *count;
	json_int_t most = 0;
	const char *host;

	json_object_foreach(counts, host, count) {
		json_array_append_new(hosts, json_string(host));
		most = MAX_OF(most, json_integer_value(count));
	}
	if (most)
		json_object_set_new(job, "gpus_per_host", json_integer(most));
	json_object_foreach(counts, host, count) {
		if (json_integer_value(count) && json_integer_value(count) != most)
			json_array_append_new(source_member(job, "per_host", JSON_ARRAY),
			                      json_pack("{s[s] sO}", "hosts", host, "gpus", count));
	}
}

void source_set_distribution(json_t *job, json_t *rank_hosts)
{
	size_t runs = 0;

	for (size_t i = 0; i < json_array_size(rank_hosts); i++)
		runs += i == 0 || !json_equal(json_array_get(rank_hosts, i),
		                              json_array_get(rank_hosts, i - 1));
	if (runs > json_array_size(json_object_get(job, "hosts")))
		json_object_set(job, "distribution", rank_hosts);
	json_decref(rank_hosts);
}
