#include "localizer/store/inferred_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/jobs/skeleton.h"
#include "localizer/report/reporter.h"

/* "3>4:dp 4>3:pp? ", by places in "nics". As one string, a pair takes a tenth of the memory. */
static json_t *write_pairs(const struct job *job)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	for (const struct job_flow *flow = job->flows; flow < job->flows + job->n_flows; flow++)
		fprintf(out, "%u>%u:%s%s ", skeleton_find_nic(job, flow->from_nic),
		        skeleton_find_nic(job, flow->to_nic), job_axis_name(flow->axis),
		        flow->possible ? "?" : "");

	json_t *pairs = fclose(out) == 0 ? json_stringn(text, length) : NULL;

	free(text);
	return pairs;
}

json_t *inferred_job_write(const struct job *job, const struct topology *topology)
{
	json_t *nics = json_array();
	char name[PORT_TEXT_SIZE];

	for (uint32_t i = 0; i < job->n_nics; i++)
		nics = report_append(nics,
		                     json_string(topology_nic_name(topology, job->nics[i], name)));
	return json_pack("{ss so so}", "name", job->name, "nics", nics, "pairs", write_pairs(job));
}

static void read_nics(const struct field *list, const struct topology *topology, uint32_t *nics)
{
	for (size_t i = 0; i < field_array(list, SIZE_MAX); i++) {
		struct field element = field_element(list, i);
		const char *name = field_string(&element);
		uint32_t link = name ? topology_find_port(topology, name) : NONE;

		nics[i] = link == NONE ? NONE : topology->links[link].nic;
		if (name && nics[i] == NONE)
			field_fail(&element, "the topology has no cabled NIC %s", name);
	}
}

/* Moves past a place in "nics" and the character after it. NONE if either is wrong. */
static uint32_t read_place(const char **text, char after, const uint32_t *nics, size_t n_nics)
{
	char *end;
	unsigned long place = strtoul(*text, &end, 10);

	if (end == *text || *end != after || place >= n_nics)
		return NONE;
	*text = end + 1;
	return nics[place];
}

static bool read_pair(const char **text, const uint32_t *nics, size_t n_nics, struct job_flow *pair)
{
	pair->from_nic = read_place(text, '>', nics, n_nics);
	pair->to_nic = read_place(text, ':', nics, n_nics);

	size_t length = strcspn(*text, "? ");

	while (pair->axis < JOB_GROUPS && (strlen(job_axis_name(pair->axis)) != length ||
	                                   memcmp(job_axis_name(pair->axis), *text, length) != 0))
		pair->axis++;
	pair->possible = (*text)[length] == '?';
	*text += length + pair->possible;
	return pair->from_nic != NONE && pair->to_nic != NONE && pair->axis < JOB_GROUPS &&
	       *(*text)++ == ' ';
}

static struct job *read_job(const struct field *root, const char *text,
                            const struct topology *topology)
{
	struct field list = field_member(root, "nics");
	size_t n_nics = field_array(&list, topology->n_nics), n_pairs = 0;

	for (const char *at = text; *at; at++)
		n_pairs += *at == ' ';

	uint32_t *nics = calloc(n_nics + 1, sizeof(*nics));
	struct job_flow *pairs = calloc(n_pairs + 1, sizeof(*pairs));
	const char *name = field_get_name(root, "name");
	struct job *job = NULL;

	if (nics && pairs) {
		read_nics(&list, topology, nics);
		for (size_t i = 0; i < n_pairs && !field_failed(root); i++)
			if (!read_pair(&text, nics, n_nics, &pairs[i]))
				field_fail_at(root, "pairs", "pair %zu is malformed", i + 1);
		job = field_failed(root) ? NULL : job_from_pairs(name, pairs, n_pairs, topology);
	}
	if (!job)
		field_fail(root, "out of memory");
	free(nics);
	free(pairs);
	return job;
}

struct job *inferred_job_read(json_t *document, const struct topology *topology,
                              struct error *error)
{
	static const char *const keys[] = {"name", "nics", "pairs", NULL};
	struct field root = field_root(document, error);
	const char *text = field_object(&root, keys, 3) ? field_get_string(&root, "pairs") : NULL;

	return text ? read_job(&root, text, topology) : NULL;
}
