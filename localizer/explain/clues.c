/* The faults that bear on a question. */
#include <errno.h>

#include "common/base/text.h"
#include "localizer/explain/dossier.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/job_report.h"

/* Returns 1 with the impact in *json, 0 if there is none, or -ENOMEM. */
static int assess(const struct dossier *dossier, const struct harm *harm, bool with_flows,
                  json_t **json)
{
	struct assessor assessor = dossier->knowledge->assessor;
	struct impact impact = {0};

	if (!with_flows)
		assessor.witness = (struct job_witness){0};

	int status = impact_assess(&impact, &assessor, dossier->job, harm);

	if (status > 0 && impact.relation == RELATION_NONE)
		status = 0;
	if (status > 0 && !(*json = report_impact(dossier->topology, dossier->job, &impact)))
		status = -ENOMEM;
	impact_fini(&impact);
	return status;
}

/* The fault's own word on a registered job, which rests on the flows of its time. */
static json_t *listed_impact(const struct dossier *dossier, const json_t *fault)
{
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(fault, "jobs"), i, job) {
		if (strcmp(text_in(job, "name"), dossier->version->name) == 0 &&
		    number_in(job, "version") >= dossier->version->number)
			return job;
	}
	return NULL;
}

static bool is_registered(const struct dossier *dossier)
{
	return dossier->version && dossier->job == dossier->version->job;
}

/* Whether the fault would list the job, had its flows not been seen elsewhere. */
static bool was_judged(const struct dossier *dossier, const json_t *fault)
{
	return is_registered(dossier) && dossier->version->ending != VERSION_REMOVED &&
	       fault_was_open(fault, dossier->version->known_ns, JOB_PRESENT);
}

/* Another tenant's container on the same NIC is none of this job's trouble. */
static bool is_anothers_container(const struct dossier *dossier, const json_t *fault)
{
	const json_t *container = json_object_get(fault, "container");
	uint32_t address;

	if (!container)
		return false;
	if (is_registered(dossier))
		return strcmp(text_in(container, "job"), dossier->version->name) != 0;
	return dossier->addresses[0] && dossier->addresses[1] &&
	       address_find_text(text_in(container, "address"), &address) == 0 &&
	       address != dossier->addresses[0] && address != dossier->addresses[1];
}

static struct harm reversed(const struct topology *topology, const struct harm *harm)
{
	struct harm back = {0};

	for (const struct component *suspect = harm->suspects.list;
	     suspect < harm->suspects.list + harm->suspects.count; suspect++)
		if (suspect->type == COMPONENT_LINK)
			suspects_add(&back.suspects,
			             (struct component){COMPONENT_LINK,
			                                topology->links[suspect->id].reverse});
	return back;
}

static enum bearing bearing_of(const json_t *impact)
{
	return strcmp(text_in(impact, "relation"), relation_name(RELATION_OBSERVED)) == 0
	               ? BEARING_OBSERVED
	               : BEARING_POSSIBLE;
}

/* Sets the clue's impact and bearing. Returns as assess() does. */
static int relate(const struct dossier *dossier, const struct harm *harm, struct clue *clue)
{
	const json_t *fault = clue->fault;
	json_t *listed = is_registered(dossier) ? listed_impact(dossier, fault) : NULL;
	bool open = !report_read_time(fault, "closed_at");

	if (listed && number_in(listed, "version") == dossier->version->number) {
		clue->impact = json_incref(listed);
		clue->bearing = bearing_of(listed);
		return 1;
	}

	int status = assess(dossier, harm, false, &clue->impact);

	clue->bearing = BEARING_POSSIBLE;
	if (status == 0) {
		struct harm back = reversed(dossier->topology, harm);

		clue->bearing = BEARING_RETURN;
		return back.suspects.count ? assess(dossier, &back, false, &clue->impact) : 0;
	}
	if (status > 0 && open && dossier->present) {
		json_decref(clue->impact);
		clue->impact = NULL;
		status = assess(dossier, harm, true, &clue->impact);
		clue->bearing = status ? bearing_of(clue->impact) : BEARING_ELSEWHERE;
	} else if (!listed && was_judged(dossier, fault)) {
		clue->bearing = BEARING_ELSEWHERE;
	}
	return status < 0 ? status : 1;
}

/* A job cannot avoid its own NIC, as it may a link. */
static unsigned strength(const struct clue *clue)
{
	enum bearing bearing = clue->on_host && clue->bearing == BEARING_POSSIBLE ? BEARING_OBSERVED
	                                                                          : clue->bearing;

	return bearing * 2 + clue->stalls;
}

/* Takes the clue's impact. When the list is full, the weakest goes. */
static void insert(struct dossier *dossier, struct clue clue)
{
	for (size_t i = 0; i < dossier->n_clues; i++) {
		if (strength(&clue) > strength(&dossier->clues[i])) {
			struct clue displaced = dossier->clues[i];

			dossier->clues[i] = clue;
			clue = displaced;
		}
	}
	if (dossier->n_clues < DOSSIER_FAULTS_MAX)
		dossier->clues[dossier->n_clues++] = clue;
	else
		json_decref(clue.impact);
}

static bool is_on_host(const struct suspects *suspects)
{
	for (uint32_t i = 0; i < suspects->count; i++)
		if (suspects->list[i].type != COMPONENT_NIC &&
		    suspects->list[i].type != COMPONENT_HOST)
			return false;
	return true;
}

static int follow(struct dossier *dossier, const json_t *published, bool past)
{
	struct fault fault;

	report_read_fault(dossier->knowledge->reporter, published, &fault);
	if (!fault_accuses(&fault) || is_anothers_container(dossier, published))
		return 0;

	struct harm harm = harm_of(&fault);
	struct clue clue = {
		.fault = published, .stalls = harm.stalls, .on_host = is_on_host(&fault.suspects)};
	int status = relate(dossier, &harm, &clue);

	if (status <= 0 || (past && clue.bearing == BEARING_ELSEWHERE)) {
		json_decref(clue.impact);
		return MIN_OF(status, 0);
	}
	if (past)
		clue.bearing = BEARING_PAST;
	else if (fault.warning)
		clue.bearing = MIN_OF(clue.bearing, BEARING_WARNING);
	insert(dossier, clue);
	return 0;
}

int clues_gather(struct dossier *dossier)
{
	uint64_t recent_ns = elapsed_ns(dossier->from_ns, RECENT_NS);
	json_t *fault;
	size_t i;

	if (is_registered(dossier))
		recent_ns = MAX_OF(recent_ns, dossier->version->from_ns);
	json_array_foreach(dossier->knowledge->faults, i, fault) {
		bool then = fault_was_open(fault, dossier->from_ns, dossier->at_ns);
		bool before = !then && dossier->n_clues < DOSSIER_FAULTS_MAX &&
		              !json_object_get(fault, "merged_into") &&
		              fault_was_open(fault, recent_ns, dossier->at_ns);

		if ((then || before) && follow(dossier, fault, before))
			return -ENOMEM;
	}
	return 0;
}
