#include "localizer/store/job_files.h"

#include <string.h>

#include "common/service/log.h"
#include "localizer/report/reporter.h"
#include "localizer/store/inferred_job.h"
#include "localizer/store/state_file.h"

static struct state_file declared_file(const struct job_table *table)
{
	return (struct state_file){table->state_dir, "jobs.json"};
}

static struct state_file history_file(const struct job_table *table)
{
	return (struct state_file){table->state_dir, "job_history.json"};
}

static bool is_declared_now(const struct job_version *version)
{
	return version->origin == VERSION_DECLARED && version->ending == VERSION_CURRENT;
}

static json_t *write_validity(const struct job_version *version)
{
	return json_pack("{sI sI}", "number", (json_int_t)version->number, "from_ns",
	                 (json_int_t)version->from_ns);
}

int job_files_save_declared(const struct job_table *table, const struct job_version *less,
                            const struct job_version *plus, struct error *error)
{
	json_t *jobs = json_array(), *validity = json_array();

	for (size_t i = 0; i <= table->count; i++) {
		const struct job_version *version = i < table->count ? table->versions[i] : plus;

		if (!version || version == less || !is_declared_now(version))
			continue;
		jobs = report_append(jobs, json_incref(version->document));
		validity = report_append(validity, write_validity(version));
	}
	return state_file_save(
		declared_file(table),
		json_pack("{si so so}", "version", 1, "jobs", jobs, "validity", validity), error);
}

static json_t *write_entry(const struct job_version *version)
{
	json_t *entry = write_validity(version);

	if (version->ending != VERSION_CURRENT)
		entry = report_set(entry, "until_ns", json_integer((json_int_t)version->until_ns));
	entry = report_set(entry, "origin", json_string(version_origin_names[version->origin]));
	entry = report_set(entry, "state", json_string(version_ending_names[version->ending]));
	return report_set(entry, "job", json_incref(version->document));
}

int job_files_save_history(struct job_table *table, struct error *error)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < table->count; i++)
		if (!is_declared_now(table->versions[i]))
			entries = report_append(entries, write_entry(table->versions[i]));

	int status =
		state_file_save(history_file(table),
	                        json_pack("{si sI so}", "version", 1, "forgotten_ns",
	                                  (json_int_t)table->forgotten_ns, "versions", entries),
	                        error);

	table->history_dirty = status != 0;
	return status;
}

static uint64_t read_time(const struct field *object, const char *key)
{
	const json_t *value = json_object_get(object->value, key);

	if (value && (!json_is_integer(value) || json_integer_value(value) < 0))
		field_fail_at(object, key, "expected nanoseconds since 1970");
	return json_integer_value(value);
}

/* One that no longer fits the topology is kept, with the reason. NULL if the field has failed. */
static struct job_version *restore(struct job_table *table, const struct field *document,
                                   enum version_origin origin, const struct field *validity)
{
	const char *name = json_string_value(json_object_get(document->value, "name"));
	struct error problem;

	if (!name || table->count == JOB_VERSIONS_MAX) {
		field_fail(document,
		           name ? "these are too many jobs" : "this is not a job with a name");
		return NULL;
	}

	struct job *job = origin == VERSION_DECLARED
	                          ? job_from_json(document->value, table->topology, &problem)
	                          : inferred_job_read(document->value, table->topology, &problem);
	struct job_version *version = job_version_new(name, document->value, job, origin);

	if (!version) {
		field_fail(document, "out of memory");
		return NULL;
	}
	version->problem = job ? NULL : strdup(problem.text);
	version->serial = ++table->changes;
	version->number = field_get_uint(validity, "number", 1, UINT32_MAX - 1, 1);
	version->from_ns = read_time(validity, "from_ns");
	return table->versions[table->count++] = version;
}

static void restore_declared(struct job_table *table, const struct field *root)
{
	static const char *const keys[] = {"version", "jobs", "validity", NULL};
	struct field jobs = field_member(root, "jobs"), all = field_member(root, "validity");

	field_object(root, keys, 2);
	for (size_t i = 0; i < field_array(&jobs, JOBS_MAX); i++) {
		struct field job = field_element(&jobs, i), validity = field_element(&all, i);
		const struct job_version *version =
			restore(table, &job, VERSION_DECLARED, &validity);

		if (version && version->problem)
			log_warning(
				"job %s no longer fits the topology and is set aside: %s; add it "
				"again or remove it",
				version->name, version->problem);
	}
}

static void restore_history(struct job_table *table, const struct field *root)
{
	static const char *const keys[] = {"version", "versions", "forgotten_ns", NULL};
	struct field entries = field_member(root, "versions");

	field_object(root, keys, 3);
	table->forgotten_ns = read_time(root, "forgotten_ns");
	for (size_t i = 0; i < field_array(&entries, JOB_VERSIONS_MAX - JOBS_MAX); i++) {
		struct field entry = field_element(&entries, i), job = field_member(&entry, "job");
		enum version_origin origin =
			field_get_choice(&entry, "origin", version_origin_names, 0);
		struct job_version *version = restore(table, &job, origin, &entry);

		if (!version)
			return;
		version->ending = field_get_choice(&entry, "state", version_ending_names, 0);
		if (version->ending != VERSION_CURRENT)
			version->until_ns = read_time(&entry, "until_ns");
		else if (origin == VERSION_DECLARED)
			field_fail(&entry, "a declared job that is active belongs in jobs.json");
	}
}

static int load(struct job_table *table, struct state_file file,
                void (*read)(struct job_table *, const struct field *), struct error *error)
{
	json_t *document;
	int status = state_file_load(file, &document, error);

	if (status || !document)
		return status;

	struct field root = field_root(document, error);

	field_check_version(&root, 1);
	read(table, &root);
	json_decref(document);
	return field_failed(&root) ? state_file_refuse(file, error) : 0;
}

/* A crash between the two files can leave an inferred job beside the one that replaced it. */
static void retire_shadowed(struct job_table *table, size_t n_history)
{
	for (size_t i = 0; i < n_history; i++) {
		struct job_version *old = table->versions[i];

		for (size_t j = n_history; old->ending == VERSION_CURRENT && j < table->count;
		     j++) {
			if (job_version_has_name(table->versions[j], old->name)) {
				old->until_ns = table->versions[j]->from_ns;
				old->ending = VERSION_REPLACED;
			}
		}
	}
}

int job_files_load(struct job_table *table, struct error *error)
{
	int status = load(table, history_file(table), restore_history, error);
	size_t n_history = table->count;

	if (status == 0)
		status = load(table, declared_file(table), restore_declared, error);
	retire_shadowed(table, n_history);
	return status;
}
