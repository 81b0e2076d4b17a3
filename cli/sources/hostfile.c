/* Hostfiles: "host slots=8" (Open MPI, DeepSpeed), "host:8" (MPICH), or a name for each slot. */
#include <ctype.h>
#include <string.h>

#include "cli/sources/formats.h"
#include "common/base/text.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/job.h"

#define BLANKS " \t"

struct tally {
	json_t *counts; /* by host */
	uint64_t slots; /* of the line at hand */
	bool counted;   /* the file says how many slots a host has */
};

static void add_host(const char *name, void *context)
{
	struct tally *tally = context;
	json_int_t before = json_integer_value(json_object_get(tally->counts, name));

	tally->counted |= before != 0;
	json_object_set_new(tally->counts, name, json_integer(before + (json_int_t)tally->slots));
}

static bool is_hostlist(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-[],", *at))
			return false;
	return *word;
}

static int read_slots(struct tally *tally, const char *number, struct error *error)
{
	tally->counted = true;
	if (text_to_uint(number, 1, JOB_GPUS_PER_HOST_MAX, &tally->slots) == 0)
		return 0;
	return error_set(error, EINVAL, "\"%.40s\" slots; expected 1 to %u, one for each GPU",
	                 number, JOB_GPUS_PER_HOST_MAX);
}

static int refuse(struct error *error)
{
	return error_set(
		error, EINVAL,
		"not a hostfile's \"host slots=8\", \"host:8\" or \"host\", and the text is no job "
		"file, Slurm job, pod list or NCCL_DEBUG=INFO log");
}

/* Open MPI allows "slots = 8". */
static void close_up_equals(char *line)
{
	char *out = line;

	for (const char *at = line; *at; at++)
		if (!strchr(BLANKS, *at) ||
		    (at[strspn(at, BLANKS)] != '=' && (out == line || out[-1] != '=')))
			*out++ = *at;
	*out = '\0';
}

static int read_line(struct tally *tally, char *line, struct error *error)
{
	char *rest = NULL;

	line[strcspn(line, "#")] = '\0';
	close_up_equals(line);

	char *word = strtok_r(line, BLANKS, &rest);

	if (!word)
		return 0;

	char *user_end = strchr(word, '@'), *after = user_end ? user_end + 1 : word;
	const char *hosts = strsep(&after, ":"), *slots = strsep(&after, ":");

	while ((word = strtok_r(NULL, BLANKS, &rest))) {
		if (!strchr(word, '='))
			return refuse(error);
		if (strncmp(word, "slots=", strlen("slots=")) == 0)
			slots = word + strlen("slots=");
	}
	if (!is_hostlist(hosts))
		return refuse(error);
	tally->slots = 1;
	if ((slots && read_slots(tally, slots, error)) ||
	    hostlist_expand(hosts, add_host, tally, error))
		return -EINVAL;
	if (json_object_size(tally->counts) > HOSTLIST_NAMES_MAX)
		return error_set(error, EINVAL, "more than %u hosts", HOSTLIST_NAMES_MAX);
	return 0;
}

static int read_lines(struct tally *tally, char *text, struct error *error)
{
	for (size_t number = 1; text; number++) {
		if (read_line(tally, strsep(&text, "\n"), error)) {
			error_prefix(error, "line %zu", number);
			return -EINVAL;
		}
	}
	return json_object_size(tally->counts) ? 0 : error_set(error, EINVAL, "names no host");
}

int hostfile_read(struct findings *findings, const struct source_text *file)
{
	struct tally tally = {.counts = json_object()};
	int status = read_lines(&tally, file->text, findings->error);

	if (status == 0) {
		json_t *job = json_pack("{si so*}", "version", 1, "name",
		                        source_name_of_file(file->name));

		source_set_hosts(job, tally.counts);
		if (!tally.counted)
			json_object_del(job, "gpus_per_host");
		json_array_append_new(findings->jobs, job);
	}
	json_decref(tally.counts);
	return status;
}
