#include "localizer/advise/moves.h"

#include <stdio.h>

#include "localizer/advise/remedies.h"

static bool has_nic_on(const struct topology *topology, const struct job *job,
                       const struct suspects *suspects)
{
	for (uint32_t i = 0; i < job->n_nics; i++) {
		uint32_t uplink = topology->nics[job->nics[i]].uplink;

		if (uplink != NONE &&
		    (suspects_have_link(topology, suspects, uplink) ||
		     suspects_have_link(topology, suspects, topology->links[uplink].reverse)))
			return true;
	}
	return false;
}

static bool has_flow_on(const struct outlook *outlook, uint32_t job,
                        const struct suspects *suspects)
{
	const struct crowding *crowding = &outlook->crowding;
	struct suspect_walk walk = {0};

	while (suspects_next_link(outlook->topology, suspects, &walk))
		for (uint32_t at = crowding->first[walk.link]; at && !outlook->gone[walk.link];
		     at = crowding->tenants[at].next)
			if (outlook->timetable.phases[crowding->tenants[at].phase].job == job)
				return true;
	return false;
}

static bool can_be_drained(const struct advice *advice, const struct fault *fault)
{
	for (const struct action *drain = advice->list; drain < advice->list + advice->count;
	     drain++)
		if (drain->kind == ACTION_DRAIN && drain->occasion == fault->id)
			return drain->guard != GUARD_LAST_PATH && drain->guard != GUARD_FLOOR;
	return false;
}

/* Queues and loops pass by themselves, and a delay or a wrong cable stops no job. */
static bool may_warrant_a_move(const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	return fault_accuses(fault) && !fault->warning && kind != KIND_CONGESTION &&
	       kind != KIND_LOOP && kind != KIND_LATENCY && kind != KIND_MISCABLED;
}

static const struct fault *find_cause(const struct review *review, uint32_t job)
{
	const struct situation *situation = review->situation;

	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		if (may_warrant_a_move(fault) &&
		    elapsed_ns(situation->now_ns, fault->located_ns) >=
		            review->policy->hold_down_ns &&
		    !can_be_drained(review->advice, fault) &&
		    (has_nic_on(review->outlook->topology, situation->beats[job].job,
		                &fault->suspects) ||
		     has_flow_on(review->outlook, job, &fault->suspects)))
			return fault;
	return NULL;
}

static void advise_job(const struct review *review, uint32_t job)
{
	const struct policy *policy = review->policy;
	const struct beat *beat = &review->situation->beats[job];
	uint64_t left_ns =
		beat->job->end_ns ? elapsed_ns(beat->job->end_ns, review->today_ns) : UINT64_MAX;
	double horizon_s = (double)MIN_OF(left_ns, policy->repair_ns) / NS_PER_S;
	double loss_s = beat->lost_share * horizon_s,
	       restart_s = (double)policy->restart_ns / NS_PER_S;

	if (loss_s <= restart_s || journal_current(review->journal, ACTION_MOVE, beat->name, true))
		return;

	const struct fault *fault = find_cause(review, job);
	struct action *advice = fault ? advice_add(review->advice, ACTION_MOVE) : NULL;

	if (!advice)
		return;
	advice->occasion = fault->id;
	advice->forecast =
		(struct forecast){.gain = (loss_s - restart_s) / horizon_s, .capacity = 1};
	snprintf(advice->subject, sizeof(advice->subject), "%s", beat->name);
	snprintf(advice->summary, sizeof(advice->summary),
	         "Move job %s: fault %u would cost it %.0f s more, and a restart %.0f s",
	         beat->name, fault->id, loss_s, restart_s);
	advice_guard(advice, GUARD_STALE, review->outlook->blind);
	remedies_guard_evidence(review, fault, advice);
	advice_guard(advice, GUARD_SLIGHT, advice->forecast.gain < policy->min_gain);
}

void moves_advise(const struct review *review)
{
	for (uint32_t job = 0; job < review->situation->n_beats; job++)
		advise_job(review, job);
}
