/* Whether a fault on the job's paths would have been seen. */
#include <errno.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/explain/dossier.h"
#include "localizer/jobs/job_links.h"
#include "localizer/report/fault_report.h"

#define ELSEWHERE "Look at the switches' counters and the hosts' logs of that time"

struct survey {
	bool *unknown, *used; /* by link */
	bool *visited;        /* by node */
};

static void name_unknown(struct dossier *dossier, struct component component)
{
	char text[COMPONENT_TEXT_SIZE];

	if (json_array_size(dossier->unknown) < DOSSIER_UNKNOWN_SHOWN)
		dossier->unknown = report_append(
			dossier->unknown,
			json_string(component_text(dossier->topology, component, text)));
}

static void count_covered(struct dossier *dossier, const struct survey *survey)
{
	const struct topology *topology = dossier->topology;
	struct coverage *coverage = &dossier->coverage;

	for (uint32_t i = 0; i < dossier->job->n_nics; i++) {
		uint32_t nic = dossier->job->nics[i], uplink = topology->nics[nic].uplink;

		coverage->nics++;
		if (dossier->recorded && uplink != NONE && !survey->unknown[uplink])
			coverage->nics_covered++;
		else if (dossier->recorded)
			name_unknown(dossier, (struct component){COMPONENT_NIC, nic});
	}
	for (uint32_t link = 0; link < topology->n_links; link++) {
		if (!survey->used[link] || topology->links[link].nic != NONE)
			continue;
		coverage->links++;
		if (dossier->recorded && !survey->unknown[link])
			coverage->links_covered++;
		else if (dossier->recorded)
			name_unknown(dossier, (struct component){COMPONENT_LINK, link});
	}
}

/* Every way that the job may take, and back, since acknowledgements need that. */
static int mark_used(const struct dossier *dossier, const struct survey *survey)
{
	const struct topology *topology = dossier->topology;
	struct job_links found;

	if (job_links_find(dossier->job, topology, dossier->knowledge->assessor.routes,
	                   &(struct job_witness){0}, &found))
		return -ENOMEM;
	for (uint32_t i = 0; i < found.count; i++) {
		const struct link *link = &topology->links[found.links[i]];

		survey->used[found.links[i]] = survey->used[link->reverse] = true;
		survey->visited[link->from] = survey->visited[link->to] = true;
	}
	free(found.links);
	return 0;
}

/* Only silent mirrors of switches that the job never meets leave its paths in plain view. */
static bool blinds_job(const struct dossier *dossier, const struct survey *survey,
                       const json_t *published)
{
	struct fault fault;

	report_read_fault(dossier->knowledge->reporter, published, &fault);
	/* Where one of several probe servers fails, the record of coverage tells what was missed.
	 */
	if (fault_accuses(&fault) ||
	    (json_object_get(published, "server") && !fault.suspects.count))
		return false;
	for (uint32_t i = 0; i < fault.suspects.count; i++)
		if (fault.suspects.list[i].type != COMPONENT_SWITCH ||
		    survey->visited[fault.suspects.list[i].id])
			return true;
	return fault.suspects.count == 0 || fault.n_unseen > fault.suspects.count;
}

static void check_blindness(struct dossier *dossier, const struct survey *survey)
{
	json_t *fault;
	size_t i;

	json_array_foreach(dossier->knowledge->faults, i, fault) {
		if (fault_was_open(fault, dossier->covered_from_ns, dossier->covered_until_ns) &&
		    blinds_job(dossier, survey, fault))
			dossier_obstruct(dossier,
			                 report_read_time(fault, "closed_at")
			                         ? ELSEWHERE
			                         : text_in(fault, "next_step"),
			                 "Faultline could not see (fault %lld: %s)",
			                 number_in(fault, "id"), text_in(fault, "summary"));
	}
}

static uint64_t record_start_ns(const struct knowledge *knowledge)
{
	const struct archive *archive = knowledge->archive;
	uint64_t start_ns = coverage_log_start_ns(knowledge->coverage);
	uint64_t archived_ns = archive ? archive->start_ns(archive->context) : 0;

	return archived_ns ? MIN_OF(archived_ns, start_ns) : start_ns;
}

static bool read_record(const struct knowledge *knowledge, uint64_t from_ns, uint64_t until_ns,
                        bool *unknown)
{
	const struct archive *archive = knowledge->archive;

	if (archive && from_ns < coverage_log_start_ns(knowledge->coverage))
		return archive->coverage(archive->context, from_ns, until_ns, unknown);
	return coverage_log_read(knowledge->coverage, from_ns, until_ns, unknown);
}

static void check_record(struct dossier *dossier)
{
	const struct knowledge *knowledge = dossier->knowledge;
	uint64_t start_ns = record_start_ns(knowledge);
	char then[TIME_TEXT_SIZE], start[TIME_TEXT_SIZE];

	start_ns = MAX_OF(start_ns, knowledge->forgotten_ns);
	text_from_time(dossier->covered_from_ns, then);
	if (dossier->covered_from_ns < start_ns)
		dossier_obstruct(dossier, ELSEWHERE,
		                 "Faultline's record begins at %s, and does not reach back to %s",
		                 text_from_time(start_ns, start), then);
	else if (!dossier->recorded)
		dossier_obstruct(dossier, ELSEWHERE, "Faultline was not running at %s", then);
}

static void check_coverage(struct dossier *dossier)
{
	const struct coverage *coverage = &dossier->coverage;
	const char *first = json_string_value(json_array_get(dossier->unknown, 0));

	if (first)
		dossier_obstruct(
			dossier,
			dossier->present ? "Check what is not covered by hand; `faultline "
					   "status` says why probes do not reach it"
					 : ELSEWHERE,
			"no fault was found, but no probe passed %u of its %u links and %u of its "
			"%u NICs, such as %s",
			coverage->links - coverage->links_covered, coverage->links,
			coverage->nics - coverage->nics_covered, coverage->nics, first);
}

int sightlines_check(struct dossier *dossier)
{
	size_t n_links = dossier->topology->n_links;
	bool *marks = calloc(2 * n_links + dossier->topology->n_nodes, sizeof(*marks));
	struct survey survey = {marks, marks + n_links, marks + 2 * n_links};
	int status = marks ? mark_used(dossier, &survey) : -ENOMEM;

	if (status == 0) {
		dossier->recorded = read_record(dossier->knowledge, dossier->covered_from_ns,
		                                dossier->covered_until_ns, survey.unknown);
		count_covered(dossier, &survey);
		check_record(dossier);
		check_blindness(dossier, &survey);
		check_coverage(dossier);
	}
	free(marks);
	return status;
}
