#include "cli/job_input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sources/sources.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* The job file's reader judges the values, so a word that is no number stays a string. */
static json_t *number_or_word(const char *word)
{
	uint64_t number;

	return text_to_uint(word, 0, UINT32_MAX, &number) ? json_string(word)
	                                                  : json_integer((json_int_t)number);
}

/* "a,b" into an array, or "a=1,b=2" into an object. Takes the empty one; NULL for a mistake. */
static json_t *fill(json_t *collection, const char *text)
{
	char *copy = strdup(text), *rest = copy;
	bool failed = !copy;

	while (rest && !failed) {
		char *value = strsep(&rest, ",");

		value += strspn(value, " ");
		if (json_is_array(collection)) {
			failed = json_array_append_new(collection, number_or_word(value));
		} else {
			const char *key = strsep(&value, "=");

			failed = !value ||
			         json_object_set_new(collection, key, number_or_word(value));
		}
	}
	free(copy);
	if (failed)
		json_decref(collection);
	return failed ? NULL : collection;
}

static json_t *read_list(const char *text)
{
	return fill(json_array(), text);
}

static json_t *read_map(const char *text)
{
	return fill(json_object(), text);
}

static int read_members(const struct invocation *invocation, json_t *members, struct error *error)
{
	static const struct {
		const char *option, *key, *example;
		json_t *(*read)(const char *text);
	} options[] = {
		{"name", "name", "llama", json_string},
		{"tenant", "tenant", "research", json_string},
		{"gpus-per-host", "gpus_per_host", "8", number_or_word},
		{"dscp", "dscp", "26", number_or_word},
		{"nics", "nics", "eth0,eth1", read_list},
		{"parallel", "parallel", "tp=8,pp=4", read_map},
		{"devices", "devices", "mlx5_0=eth0,mlx5_1=eth1", read_map},
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const char *text = command_value(invocation, options[i].option);

		if (text && json_object_set_new(members, options[i].key, options[i].read(text)))
			return error_set(error, EINVAL,
			                 "--%s takes a value like %s, not \"%.200s\"",
			                 options[i].option, options[i].example, text);
	}
	return 0;
}

static int load(const char *path, struct source_text *file, size_t *total, struct error *error)
{
	struct document raw;

	file->name = path;
	if (document_read(&raw, path, SOURCES_MAX_BYTES, error)) {
		*total += raw.length;
		if (*total > SOURCES_MAX_BYTES)
			error_format(error, "the files exceed %u MiB together",
			             SOURCES_MAX_BYTES >> 20);
		else
			file->text = encoding_decode(raw.text, raw.length, error);
		if (!file->text)
			error_prefix(error, "%s", path);
	}
	document_close(&raw);
	return file->text ? 0 : -EINVAL;
}

static json_t *read_files(const struct invocation *invocation, struct source_text *files,
                          const struct source_wishes *wishes, struct error *error)
{
	struct findings findings;
	size_t total = 0, i;
	json_t *note;

	for (i = 0; i < invocation->n_operands; i++)
		if (load(invocation->operands[i], &files[i], &total, error))
			return NULL;

	int status = sources_read(&findings, files, invocation->n_operands, wishes, error);
	json_t *jobs = status ? NULL : json_incref(findings.jobs);

	json_array_foreach(findings.notes, i, note) {
		fprintf(stderr, "faultline: note: %s\n", json_string_value(note));
	}
	findings_fini(&findings);
	return jobs;
}

json_t *job_input_read(const struct invocation *invocation)
{
	struct source_wishes wishes = {command_value(invocation, "job"), json_object()};
	struct source_text *files = calloc(invocation->n_operands, sizeof(*files));
	struct error error = {"out of memory"};
	json_t *jobs = NULL;

	if (files && read_members(invocation, wishes.members, &error) == 0)
		jobs = read_files(invocation, files, &wishes, &error);
	if (!jobs)
		command_fail(EXIT_USAGE, "%s", error.text);
	for (size_t i = 0; files && i < invocation->n_operands; i++)
		free(files[i].text);
	free(files);
	json_decref(wishes.members);
	return jobs;
}
