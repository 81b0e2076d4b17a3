#include "localizer/store/legacy.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/document.h"
#include "common/base/text.h"
#include "common/service/log.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/job_rows.h"

#define FAULTS_MAX 4096
#define FILE_MAX_BYTES (1u << 30)
#define PATH_SIZE (PATH_MAX + NAME_MAX)

struct import {
	struct sql *sql;
	const struct topology *topology;
};

static uint64_t read_time(const struct field *object, const char *key)
{
	const json_t *value = json_object_get(object->value, key);

	if (value && (!json_is_integer(value) || json_integer_value(value) < 0))
		field_fail_at(object, key, "expected nanoseconds since 1970");
	return json_integer_value(value);
}

static struct job_row read_job(const struct field *document, const struct field *validity)
{
	const char *name = json_string_value(json_object_get(document->value, "name"));

	if (!name)
		field_fail(document, "this is not a job with a name");
	return (struct job_row){.name = name,
	                        .document = document->value,
	                        .number = field_get_uint(validity, "number", 1, UINT32_MAX - 1, 1),
	                        .from_ns = read_time(validity, "from_ns")};
}

static void import_past_jobs(const struct import *import, const struct field *root)
{
	static const char *const keys[] = {"version", "versions", "forgotten_ns", NULL};
	struct field entries = field_member(root, "versions");

	field_object(root, keys, 3);
	sql_run(import->sql, "UPDATE marks SET forgotten_ns = ?1",
	        SQL_INT(read_time(root, "forgotten_ns")));
	for (size_t i = 0; i < field_array(&entries, JOB_VERSIONS_MAX - JOBS_MAX); i++) {
		struct field entry = field_element(&entries, i), job = field_member(&entry, "job");
		struct job_row row = read_job(&job, &entry);

		row.origin = field_get_choice(&entry, "origin", version_origin_names, 0);
		row.ending = field_get_choice(&entry, "state", version_ending_names, 0);
		row.until_ns = read_time(&entry, "until_ns");
		if (row.ending == VERSION_CURRENT && row.origin == VERSION_DECLARED)
			field_fail(&entry, "a declared job that is active belongs in jobs.json");
		if (!field_failed(root))
			job_rows_put(import->sql, row);
	}
}

static void import_declared_jobs(const struct import *import, const struct field *root)
{
	static const char *const keys[] = {"version", "jobs", "validity", NULL};
	struct field jobs = field_member(root, "jobs"), all = field_member(root, "validity");

	field_object(root, keys, 2);
	for (size_t i = 0; i < field_array(&jobs, JOBS_MAX); i++) {
		struct field job = field_element(&jobs, i), validity = field_element(&all, i);
		struct job_row row = read_job(&job, &validity);

		if (field_failed(root))
			return;
		/* A crash between two files could leave an inferred job beside its successor. */
		sql_run(import->sql,
		        "UPDATE job_versions SET state = 'replaced', until_ns = max(?2, 1)"
		        " WHERE name = ?1 AND until_ns IS NULL",
		        SQL_TEXT(row.name), SQL_INT(row.from_ns));
		job_rows_put(import->sql, row);
	}
}

static bool import_fault(const struct import *import, const struct field *fault, uint32_t next_id)
{
	json_int_t id = json_integer_value(json_object_get(fault->value, "id"));
	json_int_t revision = json_integer_value(json_object_get(fault->value, "revision"));

	if (id <= 0 || id >= next_id || revision <= 0 || revision > INT32_MAX) {
		field_fail(fault, "this is not a fault with a revision and an id below next_id");
		return false;
	}

	json_t *terms = fault_terms(import->topology, fault->value);

	json_object_set_new(fault->value, "acknowledged", json_null());
	json_object_set_new(fault->value, "silenced", json_null());
	fault_rows_put(import->sql, fault->value, terms, NULL);
	json_decref(terms);
	return true;
}

static void import_faults(const struct import *import, const struct field *root)
{
	static const char *const keys[] = {"version", "next_id", "open", "outbox", NULL};
	struct field open = field_member(root, "open"), outbox = field_member(root, "outbox");

	field_object(root, keys, 4);

	uint32_t next_id = field_get_uint(root, "next_id", 1, INT32_MAX, 1);

	for (size_t i = 0; i < field_array(&outbox, FAULTS_MAX); i++) {
		struct field fault = field_element(&outbox, i);

		if (import_fault(import, &fault, next_id))
			fault_rows_put_revision(import->sql, i + 1, fault.value);
	}
	for (size_t i = 0; i < field_array(&open, FAULTS_MAX); i++) {
		struct field fault = field_element(&open, i);

		import_fault(import, &fault, next_id);
	}
	sql_run(import->sql, "UPDATE marks SET next_fault_id = ?1, last_seq = ?2", SQL_INT(next_id),
	        SQL_INT(json_array_size(outbox.value)));
}

static const struct file {
	const char *name;
	void (*import)(const struct import *import, const struct field *root);
} files[] = {
	{"job_history.json", import_past_jobs},
	{"jobs.json", import_declared_jobs},
	{"faults.json", import_faults},
};

static int import_file(const struct import *import, const struct file *file, const char *folder,
                       struct error *error)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", folder, file->name);
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return 0;

	json_t *document = document_load(path, FILE_MAX_BYTES, error);

	if (document) {
		struct field root = field_root(document, error);

		field_check_version(&root, 1);
		file->import(import, &root);
		json_decref(document);
		if (!field_failed(&root))
			return 0;
		error_prefix(error, "%s", path);
	}
	text_append(error->text, sizeof(error->text),
	            "; repair the file, or move it away to start without what it holds");
	return -EINVAL;
}

int legacy_import(void *context, struct sql *sql, struct error *error)
{
	const struct legacy *legacy = context;
	struct import import = {sql, legacy->topology};
	int status = 0;

	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(files); i++)
		status = import_file(&import, &files[i], legacy->folder, error);
	return status;
}

void legacy_retire(const char *folder, bool imported)
{
	char path[PATH_SIZE], retired[PATH_SIZE + 16];

	for (const struct file *file = files; file < files + ARRAY_SIZE(files); file++) {
		snprintf(path, sizeof(path), "%s/%s", folder, file->name);
		if (access(path, F_OK) != 0)
			continue;
		snprintf(retired, sizeof(retired), "%s.imported", path);
		if (imported && rename(path, retired) == 0)
			log_info("imported %s, and kept it as %s", file->name, retired);
		else
			log_warning("%s is no longer read, since " DATABASE_NAME
			            " has taken its place; move it away",
			            path);
	}
}
