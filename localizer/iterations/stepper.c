#include "localizer/iterations/stepper.h"

#include <stdlib.h>

#include "common/base/random.h"
#include "localizer/iterations/gauge.h"
#include "localizer/iterations/pacing.h"
#include "localizer/iterations/swell.h"
#include "localizer/jobs/grid.h"
#include "localizer/jobs/skeleton.h"

#define ROUND_NS (500 * NS_PER_MS)
#define ESTIMATE_NS (2 * NS_PER_S)
#define SWEEP_NS (500 * NS_PER_MS) /* the meter ends an interval at most this late */
#define WATCHED_NICS 8
#define SEEN_PER_NIC 256
#define WATCH_PATIENCE_NS (10 * NS_PER_S)
#define OUTING_BYTES (64 << 20)
#define STRAGGLER_STEPS 2
#define COMPLETE_STEPS 3
#define COMPLETE_SHARE 0.95
/* A flow whose steps carry this many times the bytes shows that the earlier ones were only parts.
 */
#define COARSER 1.5
/* After so many periods of traffic without a step, the job has changed its ways. */
#define RELEARN_PERIODS 10

struct member {
	uint32_t rank; /* the lowest that uses the NIC, or NONE */
	uint32_t late_steps;
};

struct stepper {
	const struct job *job;
	struct grid grid;           /* if it has a layout */
	enum job_axis closing_axis; /* JOB_ANY if the job does not say */
	uint64_t settle_ns;
	uint64_t round_ns, estimate_ns; /* when the next is due */
	struct member *members;         /* these two by the job's NICs */
	uint64_t *late_ns;
	uint32_t *seen, seen_mask; /* flows by their hash; a newer one takes the place */
	struct {
		uint32_t nic;
		uint64_t heard_ns;
	} watched[WATCHED_NICS];

	struct transfers waiting;
	struct memoir memoir;
	struct cadence cadence;
	uint64_t end_ns, first_packet_ns; /* of the latest step */
	uint64_t lull_ns;                 /* all up to this time have been dealt with */
	uint64_t slowest_ns;              /* that two steps in a row have taken */
	uint64_t gaps, short_gaps;        /* since the latest step */
	uint64_t whole_ns, sampled_ns;    /* the latest burst of each sort */
	struct swell swell;
	struct series series;
	struct pacing pacing;
};

/* Without a reduction on the fabric, a step ends with the last hop of its backward pass. */
static enum job_axis find_closing_axis(const struct job *job)
{
	enum job_axis axis = JOB_ANY;

	for (size_t i = 0; i < job->n_flows && axis != JOB_DP; i++)
		if (job->flows[i].axis == JOB_DP ||
		    (job->flows[i].axis == JOB_PP && job->has_parallel))
			axis = job->flows[i].axis;
	return axis;
}

struct stepper *stepper_new(const struct job *job, uint64_t interval_ns)
{
	struct stepper *stepper = calloc(1, sizeof(*stepper));

	if (!stepper)
		return NULL;
	stepper->job = job;
	if (job->has_parallel)
		stepper->grid = grid_of(job, GRID_DENSE);
	stepper->closing_axis = find_closing_axis(job);
	stepper->settle_ns = interval_ns + SWEEP_NS;
	stepper->waiting.bound =
		MIN_OF((size_t)job->n_nics * STEPPER_BURSTS_PER_NIC, STEPPER_BURSTS_MAX);
	stepper->memoir.bursts.bound = CADENCE_BURSTS_MAX;
	stepper->members = calloc(job->n_nics + 1, sizeof(*stepper->members));
	stepper->late_ns = calloc(job->n_nics + 1, sizeof(*stepper->late_ns));
	stepper->seen_mask = round_up_pow2(SEEN_PER_NIC * job->n_nics) - 1;
	stepper->seen = calloc(stepper->seen_mask + 1UL, sizeof(*stepper->seen));
	if (!stepper->members || !stepper->late_ns || !stepper->seen) {
		stepper_free(stepper);
		return NULL;
	}
	for (uint32_t i = 0; i < job->n_nics; i++)
		stepper->members[i].rank = NONE;
	for (uint32_t rank = job->n_ranks; rank--;)
		stepper->members[skeleton_find_nic(job, job->rank_nics[rank])].rank = rank;
	return stepper;
}

void stepper_free(struct stepper *stepper)
{
	if (!stepper)
		return;
	transfers_fini(&stepper->waiting);
	transfers_fini(&stepper->memoir.bursts);
	free(stepper->members);
	free(stepper->late_ns);
	free(stepper->seen);
	free(stepper);
}

static uint32_t stage_of(const struct stepper *stepper, uint32_t rank)
{
	return stepper->job->has_parallel ? grid_coordinate(&stepper->grid, rank, JOB_PP) : 0;
}

static bool is_closing(const struct stepper *stepper, const struct job_flow *flow)
{
	return flow->axis == stepper->closing_axis &&
	       (flow->axis != JOB_PP ||
	        stage_of(stepper, flow->to) + 1 == stage_of(stepper, flow->from));
}

/* Returns false for two of the job's NICs that it does not pair, whose traffic is another's. */
static bool find_traits(const struct stepper *stepper, struct flow_nics nics, uint8_t *traits)
{
	const struct job_flow *flows;
	size_t count = skeleton_find(stepper->job, nics.source, nics.destination, &flows);

	*traits = stepper->closing_axis == JOB_ANY ? TRAIT_CLOSING | TRAIT_SHARED : 0;
	for (size_t i = 0; i < count; i++) {
		*traits |= is_closing(stepper, &flows[i]) ? TRAIT_CLOSING : TRAIT_SHARED;
		*traits |= flows[i].axis == JOB_PP ? TRAIT_PIPELINE : 0;
		*traits |= stage_of(stepper, flows[i].to) ? TRAIT_LATER_STAGE : 0;
		/* An inferred pair has one role, whatever else it carries. */
		*traits |= stepper->job->source == JOB_FROM_FLOWS ? TRAIT_SHARED : 0;
	}
	return count || !job_lists_flows(stepper->job);
}

static bool is_watched(struct stepper *stepper, uint32_t nic, uint64_t now_ns)
{
	uint64_t patience_ns =
		MAX_OF(WATCH_PATIENCE_NS, RELEARN_PERIODS * stepper->cadence.period_ns);
	unsigned place = 0;

	for (unsigned i = 0; i < WATCHED_NICS && stepper->watched[place].nic != nic; i++)
		if (stepper->watched[i].nic == nic ||
		    stepper->watched[i].heard_ns < stepper->watched[place].heard_ns)
			place = i;
	if (stepper->watched[place].nic != nic && stepper->watched[place].heard_ns &&
	    elapsed_ns(now_ns, stepper->watched[place].heard_ns) < patience_ns)
		return false;
	stepper->watched[place].nic = nic;
	stepper->watched[place].heard_ns = now_ns;
	return true;
}

static void take_bursts(struct stepper *stepper, const struct flow_record *record,
                        struct transfer transfer)
{
	bool watched = transfer.traits & TRAIT_CLOSING &&
	               is_watched(stepper, transfer.from, record->last_ns);

	transfer.message_bytes = (float)record->latest_message_bytes;
	if (record->resumed && record->counts[COUNT_RETRANSMISSIONS])
		transfer.traits |= TRAIT_RETRIED;
	for (const struct flow_burst *burst = record->bursts;
	     burst < record->bursts + record->n_bursts; burst++) {
		uint32_t scale = burst->packets / UINT16_MAX + 1;

		transfer.start_ns = burst->start_ns;
		transfer.end_ns = burst->end_ns;
		transfer.bytes = (float)burst->bytes;
		transfer.packets = burst->packets / scale;
		transfer.ecn_marks = MIN_OF(burst->ecn_marks, burst->packets) / scale;
		if (transfer.to == NONE && burst->bytes >= OUTING_BYTES)
			memoir_note_outing(&stepper->memoir, burst->start_ns);
		if (watched)
			transfers_add(&stepper->memoir.bursts, &transfer);
		if (burst->end_ns > stepper->end_ns)
			transfers_add(&stepper->waiting, &transfer);
		transfer.traits &= ~TRAIT_RETRIED;
	}
}

static void count_gaps(struct stepper *stepper, const struct flow_record *record)
{
	if (record->bursts_merged)
		return;
	stepper->gaps += record->counts[COUNT_MESSAGES];
	stepper->short_gaps += elapsed_ns(record->counts[COUNT_MESSAGES], record->n_bursts);
}

static void note_signs(struct pacing *pacing, const struct flow_record *record, bool is_own)
{
	struct signs *signs = &pacing->signs;
	uint64_t *latest_ns = is_own ? &signs->progress_ns : &signs->outing_ns;

	if (is_own && !record->n_bursts && record->counts[COUNT_RETRANSMISSIONS])
		signs->retry_ns = MAX_OF(signs->retry_ns, record->last_ns);
	if (record->n_bursts && (is_own || record->bursts[0].bytes >= OUTING_BYTES))
		*latest_ns = MAX_OF(*latest_ns, record->bursts[record->n_bursts - 1].end_ns);
}

/* Others use the job's NICs too, but seldom with one queue pair for long. */
static bool has_returned(struct stepper *stepper, uint32_t flow)
{
	uint32_t *place = &stepper->seen[flow & stepper->seen_mask];
	bool seen = *place == flow;

	*place = flow;
	return seen;
}

void stepper_see(struct stepper *stepper, const struct flow_record *record, struct flow_nics nics)
{
	struct transfer transfer = {.from = skeleton_find_nic(stepper->job, nics.source),
	                            .to = skeleton_find_nic(stepper->job, nics.destination)};

	if (transfer.from == NONE ||
	    (transfer.to != NONE && !find_traits(stepper, nics, &transfer.traits)))
		return;
	transfer.flow = random_mix(random_mix((uint64_t)transfer.from << 32 | transfer.to) +
	                           record->key.selector);
	if (transfer.to == NONE || has_returned(stepper, transfer.flow))
		note_signs(&stepper->pacing, record, transfer.to != NONE);
	else
		transfer.traits |= TRAIT_SHARED;
	if (!record->n_bursts)
		return;
	if (!record->estimated)
		take_bursts(stepper, record, transfer);
	if (transfer.to == NONE)
		return;
	if (!record->estimated) {
		stepper->whole_ns = MAX_OF(stepper->whole_ns, record->last_ns);
		count_gaps(stepper, record);
		return;
	}
	stepper->sampled_ns = MAX_OF(stepper->sampled_ns, record->last_ns);
	/* Stages reduce in turn, and together would beat like a quicker job. */
	if (!(transfer.traits & TRAIT_CLOSING) || transfer.traits & TRAIT_LATER_STAGE)
		return;
	for (unsigned i = 0; i < record->n_bursts; i++)
		swell_add(&stepper->swell, record->bursts[i].start_ns, record->bursts[i].end_ns,
		          (double)record->bursts[i].bytes);
}

/* Keeps the latest to be late, in order. */
static void list_straggler(struct series *series, struct straggler straggler)
{
	uint32_t at = series->n_stragglers;

	if (at == SERIES_STRAGGLERS_MAX)
		series->stragglers_omitted++;
	else
		series->n_stragglers++;
	for (; at && series->stragglers[at - 1].late_ns < straggler.late_ns; at--)
		if (at < SERIES_STRAGGLERS_MAX)
			series->stragglers[at] = series->stragglers[at - 1];
	if (at < SERIES_STRAGGLERS_MAX)
		series->stragglers[at] = straggler;
}

static void list_stragglers(struct stepper *stepper)
{
	stepper->series.n_stragglers = stepper->series.stragglers_omitted = 0;
	for (uint32_t i = 0; i < stepper->job->n_nics; i++) {
		struct member *member = &stepper->members[i];

		member->late_steps = stepper->late_ns[i] ? member->late_steps + 1 : 0;
		if (member->late_steps >= STRAGGLER_STEPS)
			list_straggler(&stepper->series,
			               (struct straggler){member->rank, stepper->job->nics[i],
			                                  member->late_steps, stepper->late_ns[i]});
	}
}

static void note_duration(struct stepper *stepper, uint64_t duration_ns)
{
	const struct series *series = &stepper->series;
	uint64_t before_ns = series->n_steps ? series->steps[series->n_steps - 1].duration_ns : 0;
	uint64_t both_ns = MIN_OF(before_ns, duration_ns);

	stepper->slowest_ns = MAX_OF(stepper->slowest_ns, both_ns);
}

/* The first end that is found only starts the count. */
static void close_step(struct stepper *stepper, uint64_t end_ns)
{
	size_t first = transfers_split(&stepper->waiting, end_ns);
	struct gauging gauging = {.job = stepper->job,
	                          .cadence = &stepper->cadence,
	                          .transfers = stepper->waiting.items + first,
	                          .count = stepper->waiting.count - first,
	                          .from_ns = stepper->end_ns,
	                          .step = {.end_ns = end_ns,
	                                   .duration_ns = end_ns - stepper->end_ns,
	                                   .gaps = MIN_OF(stepper->gaps, UINT32_MAX),
	                                   .short_gaps = MIN_OF(stepper->short_gaps, UINT32_MAX)},
	                          .late_ns = stepper->late_ns};

	if (stepper->end_ns && gauging.count && !gauge_step(&gauging)) {
		if (stepper->first_packet_ns)
			gauging.step.start_gap_ns =
				elapsed_ns(gauging.first_packet_ns, stepper->first_packet_ns);
		/* With bursts missing, whoever lost its first would look late. */
		if (stepper->waiting.dropped_ns > stepper->end_ns) {
			memset(stepper->late_ns, 0,
			       stepper->job->n_nics * sizeof(*stepper->late_ns));
			gauging.step = (struct step){.end_ns = end_ns,
			                             .duration_ns = gauging.step.duration_ns};
		}
		note_duration(stepper, gauging.step.duration_ns);
		series_add(&stepper->series, &gauging.step);
		list_stragglers(stepper);
	}
	stepper->waiting.count = first;
	stepper->end_ns = end_ns;
	stepper->first_packet_ns = gauging.first_packet_ns;
	stepper->gaps = stepper->short_gaps = 0;
}

/* Steps keep their numbers, so that nobody takes the new ones for old. */
static void start_series(struct stepper *stepper, enum series_source source)
{
	stepper->series = (struct series){.source = source, .n_seen = stepper->series.n_seen};
	stepper->end_ns = stepper->first_packet_ns = stepper->slowest_ns = 0;
}

static void learn(struct stepper *stepper, uint64_t settled_ns)
{
	struct cadence found = cadence_learn(&stepper->memoir, settled_ns),
		       *known = &stepper->cadence;
	bool is_lost = elapsed_ns(MIN_OF(stepper->whole_ns, settled_ns), stepper->end_ns) >
	                       RELEARN_PERIODS * known->period_ns &&
	               !transfer_sizes_match(found.message_bytes, known->message_bytes);
	/* A job that has only slowed down must keep its baseline. */
	uint64_t familiar_ns = MAX_OF(known->period_ns, stepper->slowest_ns);
	bool is_coarser = (double)found.period_ns > COARSER * (double)familiar_ns &&
	                  (found.step_bytes > COARSER * known->step_bytes ||
	                   !transfer_sizes_match(found.message_bytes, known->message_bytes));

	if (!found.period_ns || (known->period_ns && !is_lost && !is_coarser))
		return;
	*known = found;
	stepper->lull_ns = stepper->end_ns;
	start_series(stepper, SERIES_MIRROR);
}

/* Whether what ended by then is about as much as one of the latest steps carried. */
static bool is_complete(const struct stepper *stepper, uint64_t end_ns)
{
	const struct series *series = &stepper->series;
	double bytes = 0;

	for (size_t i = 0; i < stepper->waiting.count; i++)
		if (stepper->waiting.items[i].end_ns <= end_ns &&
		    stepper->waiting.items[i].to != NONE)
			bytes += stepper->waiting.items[i].bytes;
	for (uint32_t back = 1; back <= MIN_OF(series->n_steps, COMPLETE_STEPS); back++)
		if (bytes >= COMPLETE_SHARE * (double)series->steps[series->n_steps - back].bytes)
			return true;
	return !series->n_steps;
}

/* A step that stalls when only some stages have reduced has not ended. Returns 0 until it has. */
static uint64_t find_end(const struct stepper *stepper, struct lull lull, uint64_t settled_ns)
{
	uint64_t end_ns = gauge_find_end(&stepper->waiting, &stepper->cadence, lull);

	return end_ns && lull.until_ns == settled_ns && !is_complete(stepper, end_ns) ? 0 : end_ns;
}

static void find_steps(struct stepper *stepper, uint64_t settled_ns)
{
	uint64_t n_before = stepper->series.n_seen, end_ns;
	struct lull lull;

	memoir_sort(&stepper->memoir);
	learn(stepper, settled_ns);
	while (stepper->cadence.period_ns &&
	       cadence_next_lull(&stepper->cadence, &stepper->memoir, stepper->lull_ns, settled_ns,
	                         &lull) &&
	       (end_ns = find_end(stepper, lull, settled_ns))) {
		/* In a slowed pipeline, micro-batches can be as far apart as steps once were. */
		if (stepper->closing_axis != JOB_PP || is_complete(stepper, end_ns))
			close_step(stepper, end_ns);
		stepper->lull_ns = end_ns;
	}
	if (stepper->series.n_seen != n_before)
		series_judge(&stepper->series);
	pacing_take_steps(&stepper->pacing, &stepper->series);
}

static void estimate_steps(struct stepper *stepper, uint64_t settled_ns)
{
	if (stepper->series.source != SERIES_SAMPLES) {
		start_series(stepper, SERIES_SAMPLES);
		stepper->cadence = (struct cadence){0};
	}
	if (settled_ns < stepper->estimate_ns)
		return;
	stepper->estimate_ns = settled_ns + ESTIMATE_NS;
	pacing_take_estimate(
		&stepper->pacing,
		swell_estimate(&stepper->swell, MIN_OF(settled_ns, stepper->sampled_ns)),
		settled_ns);
	stepper->series.baseline_ns = stepper->pacing.pace.baseline_ns;
}

bool stepper_tick(struct stepper *stepper, uint64_t now_ns)
{
	uint64_t settled_ns = elapsed_ns(now_ns, stepper->settle_ns);

	if (now_ns < stepper->round_ns)
		return false;
	stepper->round_ns = now_ns + ROUND_NS;
	if (stepper->sampled_ns &&
	    (!stepper->whole_ns ||
	     elapsed_ns(stepper->sampled_ns, stepper->whole_ns) >
	             WATCH_PATIENCE_NS + RELEARN_PERIODS * stepper->cadence.period_ns))
		estimate_steps(stepper, settled_ns);
	else
		find_steps(stepper, settled_ns);
	pacing_judge(&stepper->pacing, settled_ns);
	return true;
}

const struct series *stepper_series(const struct stepper *stepper)
{
	return &stepper->series;
}

const struct pace *stepper_pace(const struct stepper *stepper)
{
	return &stepper->pacing.pace;
}
