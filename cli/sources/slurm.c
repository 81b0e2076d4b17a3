/* `scontrol show job [-d]`, and the JSON of squeue, scontrol, sacct and slurmrestd. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sources/formats.h"
#include "common/base/moment.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/job.h"

#define SECONDS_MAX 4000000000 /* above it are Slurm's marks for "no value" */

struct slurm_job {
	const char *id, *name, *state, *nodes, *account, *user;
	const char *tres, *tres_per_node;
	uint64_t start_ns, end_ns;
	json_t *shares; /* for "per_host" */
};

static bool is_running(const char *state)
{
	return strcmp(state, "RUNNING") == 0 || strcmp(state, "SUSPENDED") == 0 ||
	       strcmp(state, "CONFIGURING") == 0;
}

/* The text after "gpu" in a list like "nic:1,gres/gpu:a100:8", or NULL. */
static const char *find_gpus(const char *gres)
{
	for (const char *at = gres; (at = strstr(at, "gpu")); at++)
		if ((at == gres || strchr(",:/", at[-1])) && at[3] && strchr(":=(", at[3]))
			return at + 3;
	return NULL;
}

/* The last part of "gpu:8", "gpu:a100:8(IDX:0-7)" or "gres/gpu=64"; 0 if there is none. */
static uint32_t count_gpus(const char *gres)
{
	const char *at = find_gpus(gres), *last = NULL;

	for (; at && *at && !strchr(",(", *at); at++)
		if (*at == ':' || *at == '=')
			last = at + 1;
	return last ? MIN_OF(strtoul(last, NULL, 10), JOB_RANKS_MAX) : 0;
}

static void add_index(const char *number, void *list)
{
	if (json_array_size(list) <= JOB_GPUS_PER_HOST_MAX)
		json_array_append_new(list, json_integer(strtol(number, NULL, 10)));
}

/* The indexes in "(IDX:0-3,6)", or else their count. NULL if there are no GPUs. */
static json_t *read_gpus(const char *gres)
{
	json_t *list = json_array();
	char ranges[512] = "", text[sizeof(ranges) + 2];
	struct error ignored;

	for (const char *at = gres; (at = find_gpus(at));) {
		at += strcspn(at, ",(");
		if (sscanf(at, "(IDX:%511[0-9,-]", ranges) != 1)
			continue;
		snprintf(text, sizeof(text), "[%s]", ranges);
		hostlist_expand(text, add_index, list, &ignored);
	}
	if (json_array_size(list))
		return list;
	json_decref(list);
	return count_gpus(gres) ? json_integer(count_gpus(gres)) : NULL;
}

static void add_share(struct slurm_job *slurm, const char *hosts, const char *gres)
{
	json_t *gpus = hosts ? read_gpus(gres) : NULL;

	if (gpus)
		json_array_append_new(slurm->shares,
		                      json_pack("{ss so}", "hosts", hosts, "gpus", gpus));
}

static json_int_t share_size(const json_t *share)
{
	const json_t *gpus = json_object_get(share, "gpus");

	return json_is_array(gpus) ? (json_int_t)json_array_size(gpus) : json_integer_value(gpus);
}

static bool is_first_gpus(const json_t *share, json_int_t count)
{
	const json_t *last = json_array_get(json_object_get(share, "gpus"), count - 1);

	return share_size(share) == count && (!last || json_integer_value(last) == count - 1);
}

static void list_host(const char *name, void *list)
{
	json_array_append_new(list, json_string(name));
}

static json_t *expand(const char *nodes)
{
	json_t *hosts = json_array();
	struct error ignored; /* the reader of the job file explains it */

	hostlist_expand(nodes, list_host, hosts, &ignored);
	return hosts;
}

static json_int_t gpus_by_totals(const struct slurm_job *slurm)
{
	json_t *hosts = expand(slurm->nodes);
	size_t n_hosts = json_array_size(hosts), total = count_gpus(slurm->tres);

	json_decref(hosts);
	if (total && n_hosts)
		return total % n_hosts ? 0 : (json_int_t)(total / n_hosts);
	return count_gpus(slurm->tres_per_node);
}

static void set_gpus(struct findings *findings, const struct slurm_job *slurm, json_t *job)
{
	json_int_t most = 0;
	json_t *share;
	size_t i;

	json_array_foreach(slurm->shares, i, share) {
		most = MAX_OF(most, share_size(share));
	}
	json_array_foreach(slurm->shares, i, share) {
		if (!is_first_gpus(share, most))
			json_array_append(source_member(job, "per_host", JSON_ARRAY), share);
	}
	if (!most)
		most = gpus_by_totals(slurm);
	if (most)
		json_object_set_new(job, "gpus_per_host", json_integer(most));
	else if (!json_object_get(findings->wishes->members, "gpus_per_host"))
		findings_note(
			findings,
			"job %s: its GPUs on each host are not listed, so every NIC gets a rank; "
			"--gpus-per-host says otherwise",
			slurm->id);
}

static bool is_wanted(const struct findings *findings, const struct slurm_job *slurm, bool alone)
{
	const char *wish = findings->wishes->job;

	if (!*slurm->id || !*slurm->nodes || strcmp(slurm->nodes, "(null)") == 0 ||
	    strcmp(slurm->nodes, "None assigned") == 0 || strcmp(slurm->state, "PENDING") == 0)
		return false;
	if (wish)
		return strcmp(wish, slurm->id) == 0 || strcmp(wish, slurm->name) == 0;
	return alone || is_running(slurm->state);
}

/* Slurm's names repeat, so the id is part of ours. A running job's end is only its time limit. */
static int add_job(struct findings *findings, const struct slurm_job *slurm, bool alone)
{
	if (!is_wanted(findings, slurm, alone))
		return 0;

	bool shared_account = *slurm->account && strcmp(slurm->account, "(null)") != 0 &&
	                      strcmp(slurm->account, slurm->user) != 0;
	bool ended = *slurm->state && !is_running(slurm->state);
	json_t *job = json_pack("{si so so so* ss so* so*}", "version", 1, "name",
	                        source_name(slurm->name, slurm->id), "scheduler_id",
	                        source_name(slurm->id, NULL), "tenant",
	                        shared_account ? source_name(slurm->account, NULL) : NULL, "hosts",
	                        slurm->nodes, "start", source_time(slurm->start_ns), "end",
	                        source_time(ended ? slurm->end_ns : 0));

	if (!job)
		return error_set(findings->error, EINVAL,
		                 "the hosts of job %.40s are not UTF-8 text", slurm->id);
	set_gpus(findings, slurm, job);
	json_array_append_new(findings->jobs, job);
	return 0;
}

static struct slurm_job blank_job(void)
{
	return (struct slurm_job){"", "", "", "", "", "", "", "", .shares = json_array()};
}

/* The length of the "Key=" that starts here, or 0. Keys start with a capital. */
static size_t key_length(const char *at)
{
	size_t length = 0;

	while (isalnum((unsigned char)at[length]) || (at[length] && strchr("_:/", at[length])))
		length++;
	return isupper((unsigned char)*at) && at[length] == '=' ? length + 1 : 0;
}

/* Cuts off a value, which may hold spaces, and returns what follows it. */
static char *cut_value(char *value, bool whole_line)
{
	char *end = value;

	while (*end && *end != '\n' && (whole_line || *end != ' ' || !key_length(end + 1)))
		end++;

	char *next = end + (*end != '\0');

	while (end > value && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return next;
}

struct scontrol {
	struct slurm_job job;
	const char *start, *end, *share_nodes;
};

static void take_value(struct scontrol *record, const char *key, char *value)
{
	struct slurm_job *job = &record->job;
	const struct {
		const char *key, **text;
	} places[] = {{"JobId", &job->id},           {"JobName", &job->name},
	              {"Name", &job->name},          {"JobState", &job->state},
	              {"NodeList", &job->nodes},     {"Account", &job->account},
	              {"UserId", &job->user},        {"AllocTRES", &job->tres},
	              {"TRES", &job->tres},          {"TresPerNode", &job->tres_per_node},
	              {"Gres", &job->tres_per_node}, {"StartTime", &record->start},
	              {"EndTime", &record->end}};

	if (strcmp(key, "UserId") == 0)
		value[strcspn(value, "(")] = '\0';
	if (strcmp(key, "Nodes") == 0)
		record->share_nodes = value;
	if (strcmp(key, "GRES") == 0 || strcmp(key, "GRES_IDX") == 0)
		add_share(job, record->share_nodes, value);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (strcmp(key, places[i].key) == 0 && !**places[i].text)
			*places[i].text = value;
}

/* Users write these, so what looks like a key in them is none. */
static bool is_free_text(const char *key, bool one_line)
{
	return !one_line && (strcmp(key, "JobName") == 0 || strcmp(key, "Comment") == 0 ||
	                     strcmp(key, "Command") == 0 || strcmp(key, "SubmitLine") == 0);
}

static int read_record(struct findings *findings, char *text, bool alone)
{
	struct scontrol record = {blank_job(), "", "", NULL};
	bool one_line = !strstr(text, "\n ") && memmem(text, strcspn(text, "\n"), " JobState=", 10);

	while (*(text += strspn(text, " \t\n"))) {
		size_t length = key_length(text);
		char *key = text, *value = text + length;

		if (length)
			value[-1] = '\0';
		text = cut_value(value, length && is_free_text(key, one_line));
		if (length)
			take_value(&record, key, value);
	}
	moment_scan(record.start, MOMENT_LOCAL, &record.job.start_ns);
	moment_scan(record.end, MOMENT_LOCAL, &record.job.end_ns);

	int status = add_job(findings, &record.job, alone);

	json_decref(record.job.shares);
	return status;
}

/* The next "JobId=" at the start of a line, perhaps indented. */
static char *find_record(char *line)
{
	for (; line; line = strchr(line, '\n')) {
		line += strspn(line, " \t\n");
		if (strncmp(line, "JobId=", strlen("JobId=")) == 0)
			return line;
	}
	return NULL;
}

int scontrol_read(struct findings *findings, char *text)
{
	char *first = find_record(text);
	int status = 0;

	if (!first)
		return error_set(
			findings->error, EINVAL,
			"no line starts with JobId=; give the output of `scontrol show job -d`");
	for (char *record = first, *next; record && !status; record = next) {
		next = find_record(strchr(record, '\n'));
		if (next)
			next[-1] = '\0';
		status = read_record(findings, record, record == first && !next);
	}
	return status;
}

/* Plain, or since Slurm 23.02 {"set", "infinite", "number"}. */
static json_int_t number_in(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_integer_value(json_is_object(value) ? json_object_get(value, "number") : value);
}

static uint64_t time_in(const json_t *job, const char *key, const char *sacct_key)
{
	json_int_t seconds = number_in(job, key);

	if (!seconds)
		seconds = number_in(json_object_get(job, "time"), sacct_key);
	return seconds > 0 && seconds < SECONDS_MAX ? seconds * NS_PER_S : 0;
}

/* A string, or a list of the state and its flags. */
static const char *state_in(const json_t *job)
{
	const json_t *state = json_object_get(job, "job_state");

	if (!state)
		state = json_object_get(json_object_get(job, "state"), "current");
	if (json_is_array(state))
		state = json_array_get(state, 0);
	return json_is_string(state) ? json_string_value(state) : "";
}

/* There is one entry for each host, in the hostlist's order. */
static void add_details(struct slurm_job *slurm, const json_t *details)
{
	json_t *hosts = expand(slurm->nodes);

	for (size_t i = 0;
	     json_array_size(details) == json_array_size(hosts) && i < json_array_size(hosts);
	     i++) {
		const char *gres = json_string_value(json_array_get(details, i));

		add_share(slurm, json_string_value(json_array_get(hosts, i)), gres ? gres : "");
	}
	json_decref(hosts);
}

/* sacct has a list of {type, name, count} where squeue has text. */
static json_int_t allocated_gpus(const json_t *job)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(job, "tres"), "allocated"), i, entry) {
		const char *name = source_string(entry, "name");

		if (strcmp(source_string(entry, "type"), "gres") == 0 && strcmp(name, "gpu") == 0)
			return number_in(entry, "count");
	}
	return 0;
}

static int read_json_job(struct findings *findings, const json_t *job, bool alone)
{
	char id[32] = "", gpus[32];
	struct slurm_job slurm = {
		.id = id,
		.name = source_string(job, "name"),
		.state = state_in(job),
		.nodes = source_string(job, "nodes"),
		.account = source_string(job, "account"),
		.user = source_string(job, json_object_get(job, "user") ? "user" : "user_name"),
		.tres = source_string(job, "tres_alloc_str"),
		.tres_per_node = source_string(job, "tres_per_node"),
		.start_ns = time_in(job, "start_time", "start"),
		.end_ns = time_in(job, "end_time", "end"),
		.shares = json_array()};

	if (number_in(job, "job_id"))
		snprintf(id, sizeof(id), "%lld", number_in(job, "job_id"));
	else
		snprintf(id, sizeof(id), "%s", source_string(job, "job_id"));
	snprintf(gpus, sizeof(gpus), "gpu=%lld", allocated_gpus(job));
	if (!*slurm.tres)
		slurm.tres = gpus;
	if (is_wanted(findings, &slurm, alone))
		add_details(&slurm, json_object_get(job, "gres_detail"));

	int status = add_job(findings, &slurm, alone);

	json_decref(slurm.shares);
	return status;
}

int slurm_json_read(struct findings *findings, const json_t *root)
{
	const json_t *jobs = json_object_get(root, "jobs");
	const json_t *complaint = json_array_get(json_object_get(root, "errors"), 0);
	int status = 0;

	if (complaint && !json_array_size(jobs))
		return error_set(
			findings->error, EINVAL, "Slurm answered with an error: %.200s %.200s",
			source_string(complaint, "error"), source_string(complaint, "description"));
	for (size_t i = 0; i < json_array_size(jobs) && !status; i++)
		status = read_json_job(findings, json_array_get(jobs, i),
		                       json_array_size(jobs) == 1);
	return status;
}
