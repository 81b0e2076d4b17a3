#include "localizer/report/focus_report.h"

#include "common/base/text.h"

static uint32_t containers_without_room(const struct job_focus *job)
{
	return job->containers - job->containers_forbidden - job->containers_probed;
}

static bool has_warning(const struct job_focus *job)
{
	return job->out_of_class || job->containers_probed < job->containers;
}

static json_t *list_warnings(const struct job_focus *job)
{
	char address[ADDRESS_TEXT_SIZE];
	json_t *list = json_array();

	if (job->out_of_class)
		list = report_append(list,
		                     json_sprintf("Its DSCP %d is not in prober.dscp, so its links "
		                                  "are probed in the other classes; add it there",
		                                  job->dscp));
	if (job->containers_forbidden)
		list = report_append(
			list,
			json_sprintf(
				"%u of its containers, such as %s, are not probed: their addresses "
				"are outside prober.overlay_prefixes, or are the topology's own",
				job->containers_forbidden,
				address_text(job->first_forbidden, address)));
	if (containers_without_room(job))
		list = report_append(list,
		                     json_sprintf("%u of its containers are not probed, since all "
		                                  "jobs together may have %u",
		                                  containers_without_room(job), CONTAINERS_MAX));
	return list;
}

static json_t *report_job_focus(const struct job_focus *job)
{
	return json_pack("{ss si si si so si si so}", "name", job->name, "links", job->links,
	                 "links_observed", job->links_observed, "probes_per_s", job->rate, "dscp",
	                 job->dscp == JOB_DSCP_UNKNOWN || job->out_of_class
	                         ? json_null()
	                         : json_integer(job->dscp),
	                 "containers", job->containers, "containers_probed", job->containers_probed,
	                 "warnings", list_warnings(job));
}

static json_t *list_jobs(const struct focus_view *view, uint32_t limit)
{
	json_t *list = json_array();

	for (int warned = 1; warned >= 0; warned--)
		for (uint32_t i = 0; i < view->n_jobs && json_array_size(list) < limit; i++)
			if (has_warning(&view->jobs[i]) == warned)
				list = report_append(list, report_job_focus(&view->jobs[i]));
	return list;
}

static json_t *report_containers(const struct overlay_census *census)
{
	json_t *json = json_object(), *unknown = json_array();
	char address[ADDRESS_TEXT_SIZE];

	for (enum container_state state = 0; state < CONTAINER_STATES; state++)
		json = report_set(json, container_state_name(state),
		                  json_integer(census->counts[state]));
	for (uint32_t i = 0; i < MIN_OF(census->counts[CONTAINER_UNKNOWN], OVERLAY_UNKNOWN_NAMED);
	     i++)
		unknown = report_append(unknown,
		                        json_pack("{ss ss}", "address",
		                                  address_text(census->unknown[i].address, address),
		                                  "job", census->unknown[i].job));
	return report_set(json, "first_unknown", unknown);
}

json_t *report_focus(const struct focus_view *view, const struct snapshot *snapshot, uint32_t limit)
{
	json_int_t job_rate = 0, job_probes = 0, container_probes = 0;

	for (const struct plane_snapshot *plane = snapshot->planes;
	     plane < snapshot->planes + snapshot->n_planes; plane++) {
		if (sight_is_recent(plane->prober_ns, snapshot->taken_ns))
			job_rate += plane->prober.job_rate;
		job_probes += plane->prober.job_probes;
		container_probes += plane->prober.container_probes;
	}
	return json_pack("{sI sI sI sI si so so}", "steady_rate", (json_int_t)view->steady_rate,
	                 "job_rate", job_rate, "job_probes", job_probes, "container_probes",
	                 container_probes, "total_jobs", view->n_jobs, "jobs",
	                 list_jobs(view, limit), "containers",
	                 report_containers(&snapshot->containers));
}
