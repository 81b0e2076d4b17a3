#include "localizer/report/job_report.h"

#include <string.h>

#include "common/base/text.h"

json_t *report_unix_time(uint64_t unix_ns)
{
	char text[TIME_TEXT_SIZE];

	return unix_ns && unix_ns != JOB_NOT_ENDED ? json_string(text_from_time(unix_ns, text))
	                                           : json_null();
}

static json_t *describe_parallel(const struct job *job)
{
	json_t *parallel = job->has_parallel ? json_object() : json_null();

	for (enum job_axis axis = 0; job->has_parallel && axis < JOB_AXES; axis++)
		if (job->sizes[axis] > 1 || (axis != JOB_CP && axis != JOB_EP))
			parallel = report_set(parallel, job_axis_name(axis),
			                      json_integer(job->sizes[axis]));
	return parallel;
}

static json_t *set_if_given(json_t *json, const char *key, const char *text)
{
	return text[0] ? report_set(json, key, json_string(text)) : json;
}

static json_t *add_owner(json_t *json, const struct job *job)
{
	return set_if_given(set_if_given(json, "tenant", job->tenant), "scheduler_id",
	                    job->scheduler_id);
}

static json_t *add_skeleton(json_t *json, const struct job *job)
{
	json = report_set(json, "source", json_string(job_source_name(job->source)));
	json = report_set(json, "hosts", json_integer(job->n_hosts));
	json = report_set(json, "gpus_per_host", json_integer(job->gpus_per_host));
	json = report_set(json, "ranks", json_integer(job->n_ranks));
	json = report_set(json, "nics", json_integer(job->n_nics));
	json = report_set(json, "pairs", json_integer((json_int_t)job->n_pairs));
	json = report_set(json, "parallel", describe_parallel(job));
	return add_owner(json, job);
}

json_t *report_job(const struct job_version *version)
{
	enum version_ending ending = version->ending;
	bool invalid = !version->job && ending == VERSION_CURRENT;
	json_t *json = json_pack(
		"{ss ss ss sI so so}", "name", version->name, "state",
		invalid ? "invalid" : version_ending_names[ending], "origin",
		version_origin_names[version->origin], "version", (json_int_t)version->number,
		"valid_from", report_unix_time(version->from_ns), "valid_until",
		report_unix_time(ending == VERSION_CURRENT ? JOB_NOT_ENDED : version->until_ns));

	if (version->job)
		return add_skeleton(json, version->job);
	return report_set(json, "problem", json_string(version->problem));
}

json_t *report_job_with_hosts(const struct topology *topology, const struct job_version *version)
{
	const struct job *job = version->job;
	bool shown = job && job->n_hosts <= JOB_HOSTS_SHOWN;
	json_t *names = shown ? json_array() : json_null();

	for (uint32_t i = 0; shown && i < job->n_hosts; i++)
		names = report_append(names, json_string(topology->nodes[job->hosts[i]].name));
	return report_set(report_job(version), "host_names", names);
}

static uint32_t count_marks(const uint8_t *marks, uint32_t count, enum relation relation)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i++)
		found += marks[i] == relation;
	return found;
}

json_t *report_impact(const struct topology *topology, const struct job *job,
                      const struct impact *impact)
{
	enum relation relation = impact->relation;
	json_t *ranks = json_array(), *groups = json_array(), *nics = json_array();
	char name[PORT_TEXT_SIZE];

	for (uint32_t rank = 0; rank < job->n_ranks; rank++)
		if (impact->ranks[rank] == relation)
			ranks = report_append(ranks, json_integer(rank));
	for (enum job_axis axis = 0; axis < JOB_GROUPS; axis++)
		if (impact->groups[relation] >> axis & 1)
			groups = report_append(groups, json_string(job_axis_name(axis)));
	for (uint32_t i = 0; i < job->n_nics && json_array_size(nics) < IMPACT_NICS_SHOWN; i++)
		if (impact->nics[i] == relation)
			nics = report_append(
				nics, json_string(topology_nic_name(topology, job->nics[i], name)));

	json_int_t n_ranks = (json_int_t)json_array_size(ranks);
	json_t *json = json_pack(
		"{ss ss so sI so so si si}", "name", job->name, "relation", relation_name(relation),
		"ranks", ranks, "rank_count", n_ranks, "groups", groups, "nics", nics, "nic_count",
		count_marks(impact->nics, job->n_nics, relation), "gpus", job_gpus(job));

	if (relation == RELATION_OBSERVED)
		json = report_set(
			json, "possible_rank_count",
			json_integer(count_marks(impact->ranks, job->n_ranks, RELATION_POSSIBLE)));
	return add_owner(json, job);
}

static json_t *report_cost(struct cost cost)
{
	return json_pack("{so ss sb}", "gpu_hours",
	                 cost.basis == COST_UNKNOWN ? json_null()
	                                            : report_rounded(MAX_OF(cost.gpu_hours, 0), 4),
	                 "basis", cost_basis_name(cost.basis), "shared", cost.shared);
}

json_t *report_silent_pair(const struct reporter *reporter, uint32_t from, uint32_t to,
                           uint64_t silent_ns)
{
	char source[PORT_TEXT_SIZE], destination[PORT_TEXT_SIZE];

	return json_pack("{ss ss so}", "src", topology_nic_name(reporter->topology, from, source),
	                 "dst", topology_nic_name(reporter->topology, to, destination),
	                 "last_heard", report_time(reporter, silent_ns));
}

static bool is_hurt_namesake(const struct stake *stake, const struct stake *other)
{
	return other->impact.relation != RELATION_NONE &&
	       strcmp(stake->version->name, other->version->name) == 0;
}

/* A job is listed once, by the latest of its versions that the fault hurt. */
static bool stands_for_job(const struct toll *toll, const struct stake *stake)
{
	if (stake->impact.relation == RELATION_NONE)
		return false;
	for (const struct stake *later = stake + 1; later < toll->stakes + toll->n_stakes; later++)
		if (is_hurt_namesake(stake, later))
			return false;
	return true;
}

static struct cost cost_to_job(const struct toll *toll, const struct stake *stake)
{
	struct cost cost = {0};

	for (const struct stake *other = toll->stakes; other <= stake; other++)
		if (is_hurt_namesake(stake, other))
			cost = cost_add(cost, other->published);
	cost.gpu_hours = MAX_OF(cost.gpu_hours, 0);
	return cost;
}

static json_t *report_stake(const struct reporter *reporter, const struct stake *stake,
                            struct cost cost)
{
	const struct job_version *version = stake->version;
	json_t *json = report_impact(reporter->topology, version->job, &stake->impact);

	json = report_set(json, "origin", json_string(version_origin_names[version->origin]));
	json = report_set(json, "version", json_integer(version->number));
	json = report_set(json, "valid_until", report_unix_time(version->until_ns));
	if (stake->silent_ns)
		json = report_set(json, "first_silent_pair",
		                  report_silent_pair(reporter, stake->silent_from, stake->silent_to,
		                                     stake->silent_ns));
	return report_set(json, "cost", report_cost(cost));
}

json_t *report_toll(json_t *fault, const struct reporter *reporter, const struct toll *toll)
{
	json_t *jobs = json_array();
	struct cost total = {0};

	for (size_t i = 0; i < toll->n_stakes; i++) {
		if (!stands_for_job(toll, &toll->stakes[i]))
			continue;

		struct cost cost = cost_to_job(toll, &toll->stakes[i]);

		jobs = report_append(jobs, report_stake(reporter, &toll->stakes[i], cost));
		total = cost_add(total, cost);
	}
	return report_set(report_set(fault, "jobs", jobs), "cost", report_cost(total));
}

static void read_stake(const json_t *job, struct stake *stake)
{
	const json_t *cost = json_object_get(job, "cost");
	const char *basis = json_string_value(json_object_get(cost, "basis"));

	stake->accrued.gpu_hours = json_number_value(json_object_get(cost, "gpu_hours"));
	stake->accrued.shared = json_is_true(json_object_get(cost, "shared"));
	for (enum cost_basis known = 0; basis && known <= COST_ESTIMATED; known++)
		if (strcmp(basis, cost_basis_name(known)) == 0)
			stake->accrued.basis = known;
	stake->published = stake->accrued;
	stake->charged = cost != NULL;
}

void report_read_toll(const json_t *fault, struct toll *toll)
{
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(fault, "jobs"), i, job) {
		const char *name = json_string_value(json_object_get(job, "name"));
		json_int_t number = json_integer_value(json_object_get(job, "version"));

		for (size_t j = 0; name && j < toll->n_stakes; j++)
			if (job_version_has_name(toll->stakes[j].version, name) &&
			    toll->stakes[j].version->number == number)
				read_stake(job, &toll->stakes[j]);
	}
}

void report_weigh(const json_t *fault, double weights[WEIGHTS])
{
	json_t *job;
	size_t i;

	weights[WEIGHT_HOURS] =
		json_number_value(json_object_get(json_object_get(fault, "cost"), "gpu_hours"));
	weights[WEIGHT_ID] = json_number_value(json_object_get(fault, "id"));
	json_array_foreach(json_object_get(fault, "jobs"), i, job) {
		double gpus = json_number_value(json_object_get(job, "gpus"));
		const char *relation = json_string_value(json_object_get(job, "relation"));

		weights[WEIGHT_GPUS] += gpus;
		if (relation && strcmp(relation, relation_name(RELATION_OBSERVED)) == 0)
			weights[WEIGHT_GPUS_OBSERVED] += gpus;
	}
}

int report_compare_weights(const double first[WEIGHTS], const double second[WEIGHTS])
{
	for (unsigned i = 0; i < WEIGHTS; i++)
		if (first[i] != second[i])
			return first[i] < second[i] ? 1 : -1;
	return 0;
}

int report_compare_costs(const void *a, const void *b)
{
	double first[WEIGHTS] = {0}, second[WEIGHTS] = {0};

	report_weigh(*(json_t *const *)a, first);
	report_weigh(*(json_t *const *)b, second);
	return report_compare_weights(first, second);
}
