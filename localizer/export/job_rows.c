#include "localizer/export/job_rows.h"

#include <stdlib.h>

#include "localizer/report/job_report.h"

/* The rest of a message is small. */
#define HOST_NAMES_BYTES_MAX (MESSAGE_BYTES_MAX - 16384)

static const struct job_version *version_at(const struct job_rows *rows, uint32_t row)
{
	return rows->latest->versions[row];
}

static const char *key_of(void *rows, uint32_t row, char text[PORT_TEXT_SIZE])
{
	snprintf(text, PORT_TEXT_SIZE, "%s", version_at(rows, row)->name);
	return text;
}

static bool has(void *rows, const char *key)
{
	return json_object_get(((struct job_rows *)rows)->by_name, key) != NULL;
}

static uint64_t mark_of(void *rows, uint32_t row)
{
	const struct job_version *version = version_at(rows, row);

	return version->serial << 8 | (version->ending + 1);
}

static json_t *describe(void *context, uint32_t row, bool refresh)
{
	const struct job_rows *rows = context;
	const struct job_version *version = version_at(rows, row);
	json_t *message = report_job_with_hosts(rows->topology, version);

	(void)refresh;
	if (json_dumpb(json_object_get(message, "host_names"), NULL, 0, REPORT_DUMP_FLAGS) >
	    HOST_NAMES_BYTES_MAX)
		message = report_set(message, "host_names", json_null());
	return report_set(message, "job", json_string(version->name));
}

struct table job_rows_table(struct job_rows *rows)
{
	return (struct table){.keys = {0, key_of, has, rows},
	                      .mark = mark_of,
	                      .message = describe,
	                      .refresh_ns = TABLE_SLOW_REFRESH_NS};
}

/* Leaves in the set only the last version of each name. Returns their places by name, or NULL. */
static json_t *keep_latest(struct job_set *set)
{
	json_t *by_name = json_object();
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct job_version *version = set->versions[i];
		json_t *known = json_object_get(by_name, version->name);
		size_t row = known ? (size_t)json_integer_value(known) : kept++;

		if (known)
			job_version_release(set->versions[row]);
		else
			by_name = report_set(by_name, version->name, json_integer((json_int_t)row));
		set->versions[row] = version;
	}
	set->count = kept;
	return by_name;
}

static bool reshape(const struct job_rows *rows, const struct job_set *latest,
                    struct table_export *export)
{
	uint32_t *was = calloc(latest->count + 1, sizeof(*was));

	for (size_t row = 0; was && row < latest->count; row++) {
		json_t *known = json_object_get(rows->by_name, latest->versions[row]->name);

		was[row] = known ? (uint32_t)json_integer_value(known) : NONE;
	}

	bool done = was && table_export_reshape(export, latest->count, was) == 0;

	free(was);
	return done;
}

bool job_rows_update(struct job_rows *rows, struct table_export *export)
{
	struct job_rows next = {rows->topology, rows->supply,
	                        rows->supply.generation(rows->supply.context), NULL, NULL};

	if (rows->latest && next.generation == rows->generation)
		return true;
	next.latest = rows->supply.versions(rows->supply.context, 0, JOB_PRESENT);
	next.by_name = next.latest ? keep_latest(next.latest) : NULL;
	if (!next.by_name || !reshape(rows, next.latest, export)) {
		job_rows_fini(&next);
		return false;
	}
	job_rows_fini(rows);
	*rows = next;
	return true;
}

void job_rows_fini(struct job_rows *rows)
{
	job_set_free(rows->latest);
	json_decref(rows->by_name);
}
