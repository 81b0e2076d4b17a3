#include "localizer/store/job_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/service/log.h"
#include "localizer/report/reporter.h"

static const char *name_in(const json_t *object)
{
	return json_string_value(json_object_get(object, "name"));
}

static json_t *describe(const struct job *job)
{
	json_t *parallel = job->has_parallel ? json_object() : json_null();

	for (enum job_axis axis = 0; job->has_parallel && axis < JOB_AXES; axis++)
		if (job->sizes[axis] > 1 || (axis != JOB_CP && axis != JOB_EP))
			parallel = report_set(parallel, job_axis_name(axis),
			                      json_integer(job->sizes[axis]));
	return json_pack("{ss ss si si si sI so}", "name", job->name, "state", "active", "hosts",
	                 job->n_hosts, "gpus_per_host", job->gpus_per_host, "ranks", job->n_ranks,
	                 "pairs", (json_int_t)job->n_pairs, "parallel", parallel);
}

/* Fills the entry even for an invalid job, whose problem is then in *error too. */
static void declare(const struct job_table *table, json_t *document, struct declared_job *entry,
                    struct error *error)
{
	entry->document = json_incref(document);
	entry->bytes = json_dumpb(document, NULL, 0, JSON_COMPACT);
	entry->job = job_from_json(document, table->topology, error);
	entry->description = entry->job ? describe(entry->job)
	                                : json_pack("{ss? ss ss}", "name", name_in(document),
	                                            "state", "invalid", "problem", error->text);
}

static void release(struct declared_job *entry)
{
	json_decref(entry->document);
	json_decref(entry->description);
	job_free(entry->job);
}

static void restore(struct job_table *table, const struct field *root)
{
	static const char *const keys[] = {"version", "jobs", NULL};
	struct field jobs = field_member(root, "jobs");
	struct error problem;

	field_object(root, keys, 2);
	field_check_version(root, 1);
	for (size_t i = 0; i < field_array(&jobs, JOBS_MAX); i++) {
		struct field job = field_element(&jobs, i);

		if (!name_in(job.value)) {
			field_fail(&job, "this is not a job with a name");
			return;
		}
		declare(table, job.value, &table->jobs[table->count++], &problem);
		if (!table->jobs[i].job)
			log_warning(
				"job %s no longer fits the topology and is set aside: %s; add it "
				"again or remove it",
				name_in(job.value), problem.text);
	}
}

int job_table_init(struct job_table *table, const struct topology *topology, const char *state_dir,
                   struct error *error)
{
	json_t *document;

	table->topology = topology;
	table->file = (struct state_file){state_dir, "jobs.json"};
	table->count = 0;
	table->routes = routes_new(topology);
	if (!table->routes)
		return error_set(error, ENOMEM, "out of memory");
	if (state_file_load(table->file, &document, error))
		return -EINVAL;
	if (!document)
		return 0;

	struct field root = field_root(document, error);

	restore(table, &root);
	json_decref(document);
	return field_failed(&root) ? state_file_refuse(table->file, error) : 0;
}

void job_table_fini(struct job_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		release(&table->jobs[i]);
	routes_free(table->routes);
}

/* The count if there is none. */
static size_t find(const struct job_table *table, const char *name)
{
	size_t at = 0;

	while (at < table->count && strcmp(name_in(table->jobs[at].document), name) != 0)
		at++;
	return at;
}

/* Saves the table as it would be with this document, or none, at the given place. */
static int save_with(const struct job_table *table, size_t at, json_t *document,
                     struct error *error)
{
	json_t *jobs = json_array();

	for (size_t i = 0; i < MAX_OF(table->count, at + 1); i++)
		if (i != at || document)
			jobs = report_append(
				jobs, json_incref(i == at ? document : table->jobs[i].document));
	return state_file_save(table->file, json_pack("{si so}", "version", 1, "jobs", jobs), error)
	               ? -EIO
	               : 0;
}

static int check_room(const struct job_table *table, size_t at, const struct declared_job *entry,
                      struct error *error)
{
	size_t ranks = entry->job->n_ranks, bytes = entry->bytes;

	for (size_t i = 0; i < table->count; i++) {
		ranks += i != at && table->jobs[i].job ? table->jobs[i].job->n_ranks : 0;
		bytes += i != at ? table->jobs[i].bytes : 0;
	}
	if (at < JOBS_MAX && ranks <= JOBS_RANKS_MAX && bytes <= JOBS_BYTES_MAX)
		return 0;
	return error_set(error, E2BIG,
	                 "there is room for %u jobs, with %u ranks and %u MiB of files among them; "
	                 "remove those that have ended",
	                 JOBS_MAX, JOBS_RANKS_MAX, JOBS_BYTES_MAX >> 20);
}

int job_table_put(struct job_table *table, json_t *document, json_t **description,
                  struct error *error)
{
	struct declared_job entry;

	declare(table, document, &entry, error);

	size_t at = entry.job ? find(table, entry.job->name) : 0;
	int status = entry.job ? check_room(table, at, &entry, error) : -EINVAL;
	bool replaces = at < table->count;

	if (!status)
		status = entry.description ? save_with(table, at, document, error)
		                           : error_set(error, EIO, "out of memory");
	if (status) {
		release(&entry);
		return status;
	}
	if (replaces)
		release(&table->jobs[at]);
	table->jobs[at] = entry;
	table->count += !replaces;
	*description = entry.description;
	return replaces;
}

int job_table_remove(struct job_table *table, const char *name, struct error *error)
{
	size_t at = find(table, name);

	if (at == table->count)
		return error_set(error, ENOENT, "there is no job \"%.200s\"; see `faultline jobs`",
		                 name);
	if (save_with(table, at, NULL, error))
		return -EIO;
	release(&table->jobs[at]);
	table->count--;
	memmove(&table->jobs[at], &table->jobs[at + 1],
	        (table->count - at) * sizeof(table->jobs[0]));
	return 0;
}

json_t *job_table_describe(const struct job_table *table)
{
	json_t *list = json_array();

	for (size_t i = 0; i < table->count; i++)
		list = report_append(list, json_incref(table->jobs[i].description));
	return list;
}

static json_t *add_impact(json_t *list, struct job_table *table, const struct job *job,
                          const struct suspects *suspects)
{
	uint32_t *ranks;
	size_t n_ranks;

	if (job_impact(job, table->topology, table->routes, suspects->list, suspects->count, &ranks,
	               &n_ranks))
		return report_append(list, NULL);
	if (n_ranks) {
		json_t *numbers = json_array();

		for (size_t i = 0; i < n_ranks; i++)
			numbers = report_append(numbers, json_integer(ranks[i]));
		list = report_append(list, json_pack("{ss ss so sI}", "name", job->name, "relation",
		                                     "possible", "ranks", numbers, "rank_count",
		                                     (json_int_t)n_ranks));
	}
	free(ranks);
	return list;
}

static json_t *add_known(json_t *list, json_t *known, const char *name)
{
	json_t *impact;
	size_t i;

	json_array_foreach(known, i, impact) {
		if (strcmp(name_in(impact), name) == 0)
			return report_append(list, json_incref(impact));
	}
	return list;
}

json_t *job_table_impact(struct job_table *table, const struct suspects *suspects, json_t *known,
                         const char *changed)
{
	json_t *list = json_array();

	for (size_t i = 0; i < table->count; i++) {
		const struct job *job = table->jobs[i].job;

		if (job && known && strcmp(job->name, changed) != 0)
			list = add_known(list, known, job->name);
		else if (job)
			list = add_impact(list, table, job, suspects);
	}
	return list;
}
