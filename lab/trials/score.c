#include "lab/trials/score.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "lab/sim/world.h"

#define RATE_WINDOW_NS (3 * NS_PER_S)
#define LINGER_NS (2 * NS_PER_S)
#define PATIENCE_MAX_S 1200
#define STOPPED_SHARE 0.9

struct run {
	const struct trial *trial;
	struct score *score;
	struct world *world;
	struct baseline_input input;
	FILE *log;
	uint64_t found_ns;
};

static double seconds(uint64_t ns)
{
	return (double)ns * 1e-9;
}

static void log_suspects(const struct run *run, const struct suspects *suspects)
{
	char text[COMPONENT_TEXT_SIZE];

	for (uint32_t i = 0; i < suspects->count; i++)
		fprintf(run->log, " %s;",
		        component_text(run->trial->scenario->topology, suspects->list[i], text));
	fputc('\n', run->log);
}

static void log_lead(const struct run *run, const struct lead *lead)
{
	fprintf(run->log, "%8.3f  lead, log odds %.0f, rate %g, lost %u, passed %lu%s:",
	        seconds(run->world->now_ns - SCENARIO_START_NS), lead->log_odds, lead->rate,
	        lead->n_losses, passes_total(lead->passed), lead->settled ? "" : ", unsettled");
	log_suspects(run, &lead->suspects);
}

static void log_fault(const struct run *run, const struct fault *fault)
{
	fprintf(run->log, "%8.3f  #%u %s %s, loss %.4f, lost %u:",
	        seconds(run->world->now_ns - SCENARIO_START_NS), fault->id,
	        fault->open ? "open" : "closed", fault_kind_name(fault->diagnosis.kind),
	        fault->loss, fault->proof.lost);
	if (fault->merged_into)
		fprintf(run->log, " (into #%u)", fault->merged_into);
	log_suspects(run, &fault->suspects);
}

/* Whether a suspect has a link on which the defect acts, such as one that it pauses. */
static bool is_harmed(const struct run *run, unsigned number, const struct suspects *suspects)
{
	const struct fabric *fabric = run->world->fabric;

	for (struct suspect_walk walk = {0};
	     suspects_next_link(fabric->topology, suspects, &walk);) {
		uint32_t defects = fabric->links[walk.link].defects;

		if (suspects->list[walk.suspect].type == COMPONENT_SWITCH)
			defects |=
				fabric->links[fabric->topology->links[walk.link].reverse].defects;
		if (defects >> number & 1)
			return true;
	}
	return false;
}

static bool is_at(const struct run *run, unsigned number, const struct suspects *suspects)
{
	const struct truth *truth = &run->score->findings[number].truth;

	if (run->trial->scenario->defects[number].depth)
		return is_harmed(run, number, suspects);
	return suspects_within(&truth->exact, suspects) &&
	       suspects_within(suspects, &truth->suspects);
}

static unsigned finding_at(const struct run *run, const struct suspects *suspects)
{
	for (unsigned i = 0; i < run->score->n_findings; i++)
		if (run->world->now_ns > run->trial->scenario->defects[i].start_ns &&
		    is_at(run, i, suspects))
			return i;
	return NONE;
}

/* Until counters come, probes can only name what they see of a full queue or a storm. */
static bool may_be_provisional(const struct run *run, const struct claim *claim)
{
	return claim->finding != NONE &&
	       defect_pauses(&run->trial->scenario->defects[claim->finding]);
}

static struct claim *claim_for(struct run *run, const struct fault *fault)
{
	struct score *score = run->score;
	struct claim fresh = {.id = fault->id,
	                      .finding = finding_at(run, &fault->suspects),
	                      .warned = fault->warning};

	for (unsigned i = 0; i < score->n_claims; i++) {
		if (score->claims[i].id == fault->id)
			return &score->claims[i];
		/* One cause is one fault. */
		fresh.strayed |= score->claims[i].finding == fresh.finding &&
		                 !score->claims[i].strayed &&
		                 (!may_be_provisional(run, &fresh) || score->claims[i].right);
	}
	if (score->n_claims == CLAIMS_MAX)
		return NULL;
	score->claims[score->n_claims] = fresh;
	return &score->claims[score->n_claims++];
}

/* No counter tells the true cycle from others that its stopped victims close. */
static bool holds_only_cycles(const struct run *run, const struct suspects *suspects)
{
	const struct fabric *fabric = run->world->fabric;
	const struct link *links = fabric->topology->links;

	for (const struct component *suspect = suspects->list;
	     suspect < suspects->list + suspects->count; suspect++) {
		bool fed = false, held = false;

		if (suspect->type != COMPONENT_LINK ||
		    fabric->links[suspect->id].paused < STOPPED_SHARE)
			return false;
		for (uint32_t i = 0; i < suspects->count; i++) {
			fed |= suspects->list[i].type == COMPONENT_LINK &&
			       links[suspects->list[i].id].to == links[suspect->id].from;
			held |= suspects->list[i].type == COMPONENT_LINK &&
			        links[suspects->list[i].id].from == links[suspect->id].to;
		}
		if (!fed || !held)
			return false;
	}
	return true;
}

static bool tells_all(const struct run *run, const struct claim *claim, const struct fault *fault)
{
	const struct truth *truth = &run->score->findings[claim->finding].truth;
	enum effect effect = run->trial->scenario->defects[claim->finding].effect;

	bool exact = effect == EFFECT_DEADLOCK ? suspects_within(&truth->exact, &fault->suspects) &&
	                                                 holds_only_cycles(run, &fault->suspects)
	                                       : suspects_equal(&fault->suspects, &truth->exact);

	return strcmp(fault_kind_name(claim->kind), truth->kind) == 0 &&
	       (truth->counters_s == 0 || exact) &&
	       (fault->pausing.origin == ORIGIN_DEADLOCK) == (effect == EFFECT_DEADLOCK) &&
	       !fault->warning && (claim->warned || effect != EFFECT_DECAY);
}

static void judge_claim(struct run *run, struct claim *claim, const struct fault *fault)
{
	if (fault->merged_into && may_be_provisional(run, claim) && !claim->strayed &&
	    !claim->right) {
		*claim = run->score->claims[--run->score->n_claims];
		run->score->n_provisional++;
		return;
	}
	claim->kind = fault->diagnosis.kind;
	claim->strayed |= fault_is_of_traffic(fault) && !may_be_provisional(run, claim);
	claim->strayed |= !fault->open || finding_at(run, &fault->suspects) != claim->finding;
	if (claim->finding == NONE)
		return;

	struct finding *finding = &run->score->findings[claim->finding];
	bool right = !claim->strayed && tells_all(run, claim, fault);

	if (right && !claim->right) {
		finding->took_s =
			seconds(elapsed_ns(run->world->now_ns, finding->truth.counts_from_ns));
		run->found_ns = run->world->now_ns;
	}
	if (right || claim->right)
		finding->found = right;
	claim->right = right;
}

/* A silent mirror stream accuses nothing, so saying so is neither right nor wrong. */
static void note_fault(void *context, const struct fault *fault)
{
	struct run *run = context;
	bool counts = fault_accuses(fault) || fault->blindness == BLIND_OWN_LINK;
	struct claim *claim = counts ? claim_for(run, fault) : NULL;

	if (run->log)
		log_fault(run, fault);
	if (claim)
		judge_claim(run, claim, fault);
}

static void note_path(void *context, const struct path_record *record, unsigned plane)
{
	struct run *run = context;

	(void)plane;
	if (record->reason == PATH_LOST && run->input.count < BASELINE_LOSSES_MAX)
		run->input.losses[run->input.count++] = *record;
}

static bool names_a_fault(const struct run *run, const struct suspects *suspects)
{
	const struct scenario *scenario = run->trial->scenario;

	for (unsigned i = 0; i < scenario->n_defects; i++)
		if (run->world->now_ns > scenario->defects[i].start_ns &&
		    (scenario->defects[i].depth
		             ? is_harmed(run, i, suspects)
		             : suspects_contain(suspects, scenario->defects[i].component)))
			return true;
	return false;
}

static void sample_candidates(struct run *run, const struct inquiry *inquiry)
{

	for (uint32_t i = 0; i < inquiry->leads.n_leads && inquiry->solved_ns == run->world->now_ns;
	     i++) {
		const struct lead *lead = &inquiry->leads.leads[i];
		struct confidence_bin *bin = &run->score->bins[MIN_OF(
			(unsigned)(lead->confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)];

		if (run->log && lead->log_odds > 0)
			log_lead(run, lead);
		bin->candidates++;
		bin->right += names_a_fault(run, &lead->suspects);
		bin->confidence += lead->confidence;
	}
}

static void run_until(struct run *run, uint64_t until_ns)
{
	while (run->world->now_ns < until_ns) {
		world_step(run->world);
		sample_candidates(run, &run->world->locator->inquiry);
		sample_candidates(run, &run->world->locator->delays.inquiry);
	}
}

static uint32_t links_that_count(const struct topology *topology, const struct defect *defect)
{
	uint32_t n_links =
		defect_pauses(defect) ? 1 : component_n_links(topology, defect->component);

	return defect->effect == EFFECT_DEAD && defect->component.type == COMPONENT_SWITCH
	               ? 2 * n_links
	               : n_links;
}

/* Measures how many probes a second each fault is about to harm. */
static void warm_up(struct run *run)
{
	const struct scenario *scenario = run->trial->scenario;
	uint64_t *exposed = run->world->fabric->exposed;

	run_until(run, SCENARIO_START_NS + TRIAL_WARM_UP_NS - RATE_WINDOW_NS);
	memset(exposed, 0, DEFECTS_MAX * sizeof(*exposed));
	run_until(run, SCENARIO_START_NS + TRIAL_WARM_UP_NS);
	for (unsigned i = 0; i < scenario->n_defects; i++) {
		const struct defect *defect = &scenario->defects[i];
		struct finding *finding = &run->score->findings[i];
		/* Congestion that drops nothing delays every probe. */
		double hits = (defect->share > 0 ? defect->share : 1) * (double)exposed[i] /
		              seconds(RATE_WINDOW_NS) /
		              links_that_count(scenario->topology, defect);

		finding->allowed_s = truth_allowed_s(&finding->truth, hits);
		finding->timed = defect->start_ns > SCENARIO_START_NS;
	}
}

static bool is_over(const struct run *run)
{
	for (unsigned i = 0; i < run->score->n_findings; i++) {
		const struct finding *finding = &run->score->findings[i];
		double patience_s = fmin(3 * finding->allowed_s + 15, PATIENCE_MAX_S);
		bool claimed = false;

		/* A fault whose place was first named wrongly can no longer be found. */
		for (unsigned j = 0; j < run->score->n_claims; j++)
			claimed |= run->score->claims[j].finding == NONE;
		if (!finding->found &&
		    seconds(elapsed_ns(run->world->now_ns, finding->truth.counts_from_ns)) <
		            (claimed ? fmin(patience_s, 60) : patience_s))
			return false;
	}
	/* Late readings may yet spoil a verdict. */
	return run->world->now_ns > run->found_ns + LINGER_NS +
	                                    2 * scenario_export_period_ns(run->trial->scenario) *
	                                            draw_needs_counters(run->trial->cases[0]);
}

/* The baselines name links alone, so any link of the faulty component, or beside it, will do. */
static bool is_near(const struct topology *topology, const struct truth *truth, uint32_t link)
{
	struct link_span parallel = topology_segment_links(topology, topology->links[link].bundle);

	for (uint32_t i = 0; i < parallel.count; i++)
		if (suspects_have_link(topology, &truth->suspects, parallel.first + i))
			return true;
	return suspects_contain(&truth->suspects,
	                        (struct component){COMPONENT_SWITCH, topology->links[link].to});
}

static int score_baseline(const struct run *run, enum baseline baseline)
{
	const struct topology *topology = run->trial->scenario->topology;
	struct hits *hits = &run->score->baselines[baseline];
	struct suspects links;
	uint32_t found = 0;
	int status = baseline_accuse(baseline, topology, &run->input, &links);

	for (uint32_t i = 0; i < links.count; i++) {
		uint32_t near = 0;

		for (unsigned j = 0; j < run->score->n_findings; j++)
			near |= (uint32_t)is_near(topology, &run->score->findings[j].truth,
			                          links.list[i].id)
			        << j;
		hits->claimed += !near;
		found |= near;
	}
	hits->injected = run->score->n_findings;
	hits->found = hits->right = __builtin_popcount(found);
	hits->claimed += hits->right;
	return status;
}

static void count_probes(const struct run *run)
{
	for (unsigned i = 0; i < run->trial->scenario->n_planes; i++) {
		const struct prober_report *report = &run->world->locator->planes[i].sight.prober;

		run->score->steady_probes += report->sent - report->burst;
		run->score->burst_probes += report->burst;
	}
	run->score->simulated_s = seconds(run->world->now_ns - SCENARIO_START_NS);
}

int score_trial(const struct trial *trial, uint64_t min_ns, FILE *log, struct score *score)
{
	const struct scenario *scenario = trial->scenario;
	struct run run = {.trial = trial, .score = score, .log = log};
	int status = -ENOMEM;

	*score = (struct score){.n_findings = scenario->n_defects};
	for (unsigned i = 0; i < scenario->n_defects; i++)
		score->findings[i].truth = truth_of(scenario, &scenario->defects[i]);
	run.input.losses = malloc(BASELINE_LOSSES_MAX * sizeof(*run.input.losses));
	run.world = world_new(scenario, (struct world_observer){note_fault, note_path, NULL, &run});
	if (run.world && run.input.losses) {
		warm_up(&run);
		run_until(&run, SCENARIO_START_NS + min_ns);
		while (!is_over(&run))
			run_until(&run, run.world->now_ns + 100 * NS_PER_MS);
		count_probes(&run);
		status = score_baseline(&run, BASELINE_LAST_COPY);
		status = status ? status : score_baseline(&run, BASELINE_VOTING);
	}
	world_free(run.world);
	free(run.input.losses);
	return status;
}

bool score_is_perfect(const struct score *score)
{
	for (unsigned i = 0; i < score->n_findings; i++)
		if (!score->findings[i].found ||
		    (score->findings[i].truth.total && finding_is_late(&score->findings[i])))
			return false;
	return score->n_claims == score->n_findings;
}
