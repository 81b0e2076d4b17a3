#include "localizer/infer/report.h"

#include "common/base/text.h"
#include "localizer/infer/differences.h"
#include "localizer/jobs/silence.h"

static json_t *time_or_null(const struct traffic_view *view, uint64_t at_ns)
{
	char text[TIME_TEXT_SIZE];

	return at_ns ? json_string(text_from_time(at_ns + view->to_unix_ns, text)) : json_null();
}

static json_t *nic_name(const struct traffic_view *view, uint32_t nic)
{
	char text[PORT_TEXT_SIZE];

	return json_string(topology_nic_name(view->topology, nic, text));
}

static json_t *ranks_on(const struct job *job, uint32_t nic)
{
	json_t *ranks = json_array();

	for (uint32_t rank = 0; rank < job->n_ranks; rank++)
		if (job->rank_nics[rank] == nic)
			json_array_append_new(ranks, json_integer(rank));
	return ranks;
}

static json_t *report_pair(const struct traffic_view *view, const struct job *job,
                           const struct differing_pair *pair)
{
	return json_pack("{so so so so ss* so}", "src", nic_name(view, pair->from), "dst",
	                 nic_name(view, pair->to), "src_ranks", ranks_on(job, pair->from),
	                 "dst_ranks", ranks_on(job, pair->to), "group",
	                 pair->axis == JOB_ANY ? NULL : job_axis_name(pair->axis), "last_heard",
	                 time_or_null(view, pair->heard_ns));
}

static json_t *report_pairs(const struct traffic_view *view, const struct job *job,
                            const struct differing_pair *pairs, uint32_t count)
{
	json_t *list = json_array();

	for (uint32_t i = 0; i < MIN_OF(count, TRAFFIC_LISTED_MAX); i++)
		json_array_append_new(list, report_pair(view, job, &pairs[i]));
	return list;
}

static json_t *report_misplaced(const struct traffic_view *view, const struct job *job,
                                const struct differences *found)
{
	json_t *list = json_array();

	for (uint32_t i = 0; i < MIN_OF(found->n_misplaced, TRAFFIC_LISTED_MAX); i++) {
		const struct misplacement *move = &found->misplaced[i];

		json_array_append_new(list, json_pack("{so so so}", "ranks",
		                                      ranks_on(job, move->declared), "declared",
		                                      nic_name(view, move->declared), "observed",
		                                      nic_name(view, move->observed)));
	}
	return list;
}

static json_t *report_first_silent(const struct traffic_view *view, const struct job *job)
{
	struct silent_pair first;

	if (!silence_first(view->heard, job, view->now_ns, &first))
		return json_null();

	json_t *pair = report_pair(
		view, job, &(struct differing_pair){first.from, first.to, JOB_ANY, first.heard_ns});

	json_object_update_new(pair, json_pack("{sb so ss* sI}", "retrying", first.retrying, "due",
	                                       time_or_null(view, first.due_ns), "stops_at",
	                                       first.stops_at == NONE
	                                               ? NULL
	                                               : view->topology->nodes[first.stops_at].name,
	                                       "alike", (json_int_t)first.n_alike));
	return pair;
}

json_t *traffic_pairs(const struct traffic_view *view, const struct job *job, size_t limit)
{
	json_t *list = json_array();

	for (const struct job_flow *flow = job->flows;
	     flow < job->flows + MIN_OF(job->n_flows, limit); flow++)
		json_array_append_new(list,
		                      json_pack("{so so ss}", "src", nic_name(view, flow->from_nic),
		                                "dst", nic_name(view, flow->to_nic), "group",
		                                job_axis_name(flow->axis)));
	return list;
}

json_t *traffic_report(const struct traffic_view *view, const struct job *job)
{
	struct differences found;
	json_t *report = NULL;

	if (differences_find(view->heard, view->topology, job, &found) == 0)
		report = json_pack(
			"{ss ss so so s{sI sI sI sI sI} so so so}", "name", job->name, "source",
			job_source_name(job->source), "last_heard",
			time_or_null(view, silence_last_heard_ns(view->heard, job)), "first_silent",
			report_first_silent(view, job), "counts", "heard",
			(json_int_t)found.n_heard, "unjudged", (json_int_t)found.n_unjudged,
			"silent", (json_int_t)found.n_silent, "undeclared",
			(json_int_t)found.n_undeclared, "misplaced", (json_int_t)found.n_misplaced,
			"silent", report_pairs(view, job, found.silent, found.n_silent),
			"undeclared", report_pairs(view, job, found.undeclared, found.n_undeclared),
			"misplaced", report_misplaced(view, job, &found));
	if (job->source == JOB_FROM_FLOWS)
		json_object_set_new(report, "pairs", traffic_pairs(view, job, TRAFFIC_LISTED_MAX));
	differences_fini(&found);
	return report;
}
