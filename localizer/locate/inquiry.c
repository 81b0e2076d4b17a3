#include "localizer/locate/inquiry.h"

#include <errno.h>
#include <math.h>

#include "localizer/locate/explain.h"
#include "localizer/locate/likelihood.h"
#include "localizer/locate/sizing.h"

#define SOLVE_INTERVAL_NS (15 * NS_PER_MS)
#define RESOLVE_INTERVAL_NS (60 * NS_PER_MS) /* when only passes have come */
/* A hard problem is solved less often, so that solving takes a small share of the time. */
#define REST_PER_WORK_NS 3000
#define REST_MAX_NS (250 * NS_PER_MS)
/* A lead is dropped once passes have worn it down to this share of a single loss's odds. */
#define LEAD_FLOOR 0.1
/* A delay must last before it counts, so it needs no hurry. */
#define DELAY_SLOWDOWN 6
#define SETTLE_MARGIN_NS (500 * NS_PER_MS)
#define CLEAR_WEIGHT_MAX 3 /* about as many hops */
/* Background loss makes faint leads all the time, so they must cost little. */
#define FAINT_LOG_ODDS (-5.0)
#define FAINT_INTERVAL_NS (200 * NS_PER_MS)
#define SURE_WEIGHT 0.9
#define SEED_WEIGHT_MIN 0.1
#define SEED_LOSSES_MAX 256
#define WEAK_LEADS_WATCHED 4
#define FAINT_LOSS_MAX 0.01

enum watch_rate {
	RATE_REPAIR_MIN = 80,
	RATE_WEAK_BESIDE_STRONG = 50,
	RATE_WEAK = 200,
	RATE_REPAIR_MAX = 200,
	RATE_STRONG = 600,
};

int inquiry_init(struct inquiry *inquiry, struct health *health, struct ledger *ledger,
                 struct routes *routes, const struct plane *planes, unsigned n_planes)
{
	inquiry->health = health;
	inquiry->ledger = ledger;
	inquiry->routes = routes;
	inquiry->planes = planes;
	inquiry->n_planes = n_planes;
	inquiry->solver = solver_new(health);
	return inquiry->solver ? evidence_init(&inquiry->evidence, health) : -ENOMEM;
}

void inquiry_fini(struct inquiry *inquiry)
{
	evidence_fini(&inquiry->evidence);
	solver_free(inquiry->solver);
}

/* Only a probe to a NIC that has answered before counts as lost. */
static void note_target(struct health *health, const struct outcome *probe)
{
	if (probe->key.nic != NONE)
		health->nic_answers[probe->key.nic] = true;
}

static void add_owned(struct inquiry *inquiry, struct open_fault *owner, struct loss *draft,
                      uint64_t now_ns)
{
	/* A loss that another fault may have caused must not hide an outage's end. */
	if (!fault_is_total(&owner->fault) || owner->fault.suspects.count > 1 ||
	    draft->explained < owner->rate + 0.01)
		ledger_note_loss(inquiry->ledger, owner);
	sizing_note_loss(inquiry->health, owner, &draft->record);
	owner->recounted_losses++;
	if (now_ns < owner->audit_ns)
		return;
	if (owner->audit_losses++ == 0) {
		owner->audit_first_loss = inquiry->evidence.next_loss;
		owner->audit_ns = now_ns;
	}
	draft->fault = owner->fault.id;
	evidence_keep(&inquiry->evidence);
}

static bool is_accused(const struct inquiry *inquiry, uint32_t link)
{
	struct component holders[COMPONENTS_PER_LINK];

	for (unsigned i = components_of_link(inquiry->health->topology, link, holders); i-- > 0;)
		if (ledger_holder(inquiry->ledger, holders[i]))
			return true;
	return false;
}

static bool implicates_several_faults(const struct ledger *ledger, const struct loss *loss)
{
	const struct open_fault *first = NULL;

	for (const struct hit *hit = loss->hits; hit < loss->hits + loss->n_hits; hit++) {
		const struct open_fault *entry = ledger_holder(ledger, hit->component);

		if (entry && first && entry != first)
			return true;
		first = entry ? entry : first;
	}
	return false;
}

/*
 * A loss that a fault or an outdated path accounts for casts no doubt on other links, nor on an
 * accused one that it merely may have taken instead of another.
 */
static void note_blamed(struct inquiry *inquiry, const struct blame *blame, bool accounted_for)
{
	const struct loss *draft = &inquiry->evidence.draft;
	bool contested = accounted_for && !draft->record.unstable &&
	                 implicates_several_faults(inquiry->ledger, draft);

	for (const struct blamed_link *blamed = blame->links; blamed < blame->links + blame->count;
	     blamed++)
		if (blamed->weight >= BLAMED_WEIGHT_MIN * draft->top_weight &&
		    (!accounted_for || (!(contested && blamed->weight < SURE_WEIGHT) &&
		                        is_accused(inquiry, blamed->link))))
			inquiry->evidence.blamed[blamed->link]++;
}

void inquiry_add_path(struct inquiry *inquiry, const struct path_record *record, uint64_t now_ns)
{
	struct open_fault *owner;
	struct blame blame;

	if (record->probe.retries)
		evidence_note_retry(&inquiry->evidence, &record->probe);
	if (record->reason != (inquiry->of_delays ? PATH_SLOW : PATH_LOST))
		return;
	note_target(inquiry->health, &record->probe);
	blame_lost_probe(inquiry->health, inquiry->routes, record, &blame);
	sampler_charge(&inquiry->health->sampler, blame.count);
	if (blame.count == 0 ||
	    (inquiry->loops && loops_explain(inquiry->loops, &blame, &record->probe)))
		return;

	struct loss *draft = evidence_draft(&inquiry->evidence, record, &blame);
	double explained = explain_loss(inquiry->ledger, inquiry->routes, draft, &owner);

	if (!owner &&
	    (explain_is_doomed(inquiry->ledger, inquiry->routes, record) ||
	     (blame.cut_short && explain_may_be_doomed(inquiry->ledger, inquiry->routes, record))))
		return;

	draft->explained = explained;
	note_blamed(inquiry, &blame,
	            owner || explained > 0.01 || (record->outdated && !record->unstable));
	if (owner) {
		add_owned(inquiry, owner, draft, now_ns);
		return;
	}
	if (record->probe.result != RESULT_DAMAGED && record->damaged)
		draft->record.damaged =
			!explain_damaged_copy(inquiry->ledger, inquiry->routes, record);
	/* A loss with no clear place says as little about the background as about any link. */
	if (explained == 0 && record->probe.retries == 0 &&
	    draft->total_weight < CLEAR_WEIGHT_MAX) {
		draft->background_link = blame.links[0].link;
		health_add_stray_loss(inquiry->health, draft->background_link, 1, now_ns);
	}
	evidence_keep(&inquiry->evidence);
}

void inquiry_void(struct inquiry *inquiry)
{
	evidence_forget_all(&inquiry->evidence);
	inquiry->leads.n_leads = 0;
	memset(inquiry->times, 0, sizeof(inquiry->times));
}

static enum depth depth_for(const struct lead *lead)
{
	return lead->log_odds > FAINT_LOG_ODDS ? DEPTH_FULL : DEPTH_GLANCE;
}

/* The work follows what changed: the losses that share a component with a new one or a lead. */
static void gather_unexplained(struct inquiry *inquiry)
{
	struct evidence *evidence = &inquiry->evidence;
	uint64_t first = MAX_OF(inquiry->weighed_loss, evidence->oldest_loss);
	bool crowded =
		evidence->next_loss - first > DEPTH_GLANCE / 2 || inquiry_has_strong_lead(inquiry);

	evidence_begin(evidence, &inquiry->set);
	for (uint32_t i = 0; i < inquiry->leads.n_leads; i++)
		evidence_gather(evidence, inquiry->leads.leads[i].suspects.list[0], 0, 0,
		                depth_for(&inquiry->leads.leads[i]), &inquiry->set);
	for (uint64_t number = evidence->next_loss, n = 0;
	     number-- > first && n < SEED_LOSSES_MAX;) {
		const struct loss *loss = evidence_loss(evidence, number);

		n += !loss->fault;
		for (uint32_t i = 0; i < loss->n_hits && !loss->fault; i++)
			if (loss->hits[i].weight >= SEED_WEIGHT_MIN * loss->top_weight)
				evidence_gather(evidence, loss->hits[i].component, 0, 0,
				                crowded ? DEPTH_FULL : DEPTH_GLANCE, &inquiry->set);
	}
	/* A lead must stand against its wider rivals with all their losses, new or not. */
	for (uint32_t i = 0; i < inquiry->leads.n_leads; i++) {
		const struct topology *topology = inquiry->health->topology;
		struct component around[COMPONENTS_PER_LINK];
		struct component suspect = inquiry->leads.leads[i].suspects.list[0];
		uint32_t link = component_link(topology, suspect, suspect.type == COMPONENT_NIC);

		for (unsigned j = components_of_link(topology, link, around); j-- > 0;)
			evidence_gather(evidence, around[j], 0, 0,
			                depth_for(&inquiry->leads.leads[i]), &inquiry->set);
	}
	inquiry->weighed_loss = evidence->next_loss;
	evidence_finish(evidence, &inquiry->set);
}

void inquiry_solve(struct inquiry *inquiry, bool beside_open_faults, struct solution *solution)
{
	double background = health_background_loss(inquiry->health);
	struct open_fault *owner;

	for (uint32_t i = 0; i < inquiry->set.count; i++) {
		const struct loss *loss = inquiry->set.losses[i];

		inquiry->otherwise[i] = background * loss->total_weight;
		if (beside_open_faults)
			inquiry->otherwise[i] +=
				fmax(loss->explained,
			             explain_loss(inquiry->ledger, inquiry->routes, loss, &owner));
	}
	solver_run(inquiry->solver, &inquiry->set, inquiry->otherwise,
	           log(LEAD_FLOOR * FAULT_HAZARD / background), solution);
}

/* At a high rate each solution sees all new losses, so a lead also takes over its forerunner's
 * times. */
static void stamp_losses(struct inquiry *inquiry, uint64_t now_ns)
{
	struct lead_times times[LEADS_MAX] = {0};

	for (uint32_t i = 0; i < inquiry->leads.n_leads; i++) {
		const struct suspects *suspects = &inquiry->leads.leads[i].suspects;

		for (const struct lead_times *old = inquiry->times;
		     old < inquiry->times + LEADS_MAX; old++)
			if (old->believed_ns && suspects_contain(suspects, old->suspect))
				times[i] = *old;
		times[i].suspect = suspects->list[0];
	}
	for (uint32_t i = 0; i < inquiry->set.count; i++) {
		struct loss *loss = inquiry->set.losses[i];
		unsigned number = inquiry->leads.lead_of[i];

		if (number == NO_LEAD)
			continue;

		struct lead_times *lead = &times[number];

		if (!lead->suspected_ns)
			lead->suspected_ns = loss->suspected_ns ? loss->suspected_ns : now_ns;
		if (!lead->believed_ns && inquiry->leads.leads[number].log_odds >= STRONG_LOG_ODDS)
			lead->believed_ns = loss->believed_ns ? loss->believed_ns : now_ns;
		if (!loss->suspected_ns)
			loss->suspected_ns = lead->suspected_ns;
		if (!loss->believed_ns)
			loss->believed_ns = lead->believed_ns;
	}
	memcpy(inquiry->times, times, sizeof(times));
}

/* A loss whose cause is known after all must not raise the background, which hides weak faults. */
static void assign(struct inquiry *inquiry, struct loss *loss, uint32_t fault)
{
	loss->fault = fault;
	if (loss->background_link != NONE)
		health_add_stray_loss(inquiry->health, loss->background_link, -1,
		                      inquiry->solved_ns);
	loss->background_link = NONE;
}

/* Hands a fault the lead's losses, and its share of the others since the first of them. */
static void settle_losses(struct inquiry *inquiry, unsigned number, uint32_t fault)
{
	const struct lead *lead = &inquiry->leads.leads[number];
	struct evidence *evidence = &inquiry->evidence;
	uint64_t first_ns = UINT64_MAX, last_ns = 0;

	inquiry->times[number] = (struct lead_times){0};

	for (uint32_t i = 0; i < inquiry->set.count; i++) {
		struct loss *loss = inquiry->set.losses[i];

		if (inquiry->leads.lead_of[i] != number)
			continue;
		assign(inquiry, loss, fault);
		first_ns = MIN_OF(first_ns, MIN_OF(loss->record.probe.sent_ns, loss->suspected_ns));
		last_ns = MAX_OF(last_ns, loss->record.probe.sent_ns);
	}
	for (uint64_t at = evidence->next_loss; at-- > evidence->oldest_loss;) {
		struct loss *loss = evidence_loss(evidence, at);
		double weight = 0;

		if (loss->record.probe.sent_ns + SETTLE_MARGIN_NS < first_ns)
			break;
		if (loss->fault || loss->record.probe.sent_ns > last_ns + SETTLE_MARGIN_NS)
			continue;
		for (const struct hit *hit = loss->hits; hit < loss->hits + loss->n_hits; hit++)
			if (suspects_contain(&lead->suspects, hit->component))
				weight = fmax(weight, EXPLAINED_MARGIN * hit->weight);
		loss->explained += fmin(weight, 1) * (fault == BLIP_ID ? 1 : lead->rate);
		if (weight >= loss->top_weight ||
		    explain_is_doomed(inquiry->ledger, inquiry->routes, &loss->record))
			assign(inquiry, loss, fault);
	}
}

/* Losses that have stopped must not blur the next outage, or add up to a steady loss. */
static bool close_if_over(struct inquiry *inquiry, const struct hearing *hearing, unsigned number,
                          bool of_known_outage)
{
	struct fault outage;
	enum ending ending = verdict_ending(hearing, number, &outage);

	if (ending == ENDING_NONE || (ending == ENDING_QUIET && !of_known_outage))
		return false;
	if (ending == ENDING_BLIP && fault_accuses(&outage))
		ledger_note_blip(inquiry->ledger, &outage, hearing->now_ns);
	settle_losses(inquiry, number, BLIP_ID);
	return true;
}

struct hearing inquiry_hearing(const struct inquiry *inquiry, const struct solution *solution,
                               bool confirmed, uint64_t now_ns)
{
	return (struct hearing){.health = inquiry->health,
	                        .planes = inquiry->planes,
	                        .n_planes = inquiry->n_planes,
	                        .set = &inquiry->set,
	                        .solution = solution,
	                        .confirmed = confirmed,
	                        .of_delays = inquiry->of_delays,
	                        .now_ns = now_ns};
}

/* Damage beyond the end of a truncated copy looks like loss of large probes, and farther on. */
static bool awaits_corruption(const struct inquiry *inquiry, unsigned except)
{
	uint32_t damaged = 0;

	for (uint32_t i = 0; i < inquiry->set.count; i++) {
		unsigned lead = inquiry->leads.lead_of[i];

		damaged += inquiry->set.losses[i]->record.damaged && lead != NO_LEAD &&
		           lead != except && inquiry->leads.leads[lead].log_odds >= STRONG_LOG_ODDS;
	}
	return damaged > 2;
}

static void pursue_leads(struct inquiry *inquiry, uint64_t now_ns)
{
	struct hearing hearing = inquiry_hearing(inquiry, &inquiry->leads, false, now_ns);
	struct fault verdict;

	inquiry->solved_ns = now_ns;
	gather_unexplained(inquiry);
	inquiry_solve(inquiry, true, &inquiry->leads);
	stamp_losses(inquiry, now_ns);
	for (unsigned i = 0; i < inquiry->leads.n_leads; i++) {
		const struct lead *lead = &inquiry->leads.leads[i];
		struct open_fault *entry = ledger_covering(inquiry->ledger, lead->suspects.list[0]);
		bool had_outage = entry ? fault_is_total(&entry->fault)
		                        : lead->log_odds >= STRONG_LOG_ODDS &&
		                                  blips_find(&inquiry->ledger->blips,
		                                             inquiry->health->topology,
		                                             &lead->suspects, now_ns);

		if (close_if_over(inquiry, &hearing, i, had_outage))
			continue;

		/* A fault that seemed repaired must not close while its return is being confirmed.
		 */
		if (entry && lead->log_odds >= STRONG_LOG_ODDS)
			entry->clean_ns = 0;
		hearing.confirmed = entry && fault_is_total(&entry->fault) &&
		                    lead->suspects.count <= entry->fault.suspects.count;
		if (verdict_reach(&hearing, i, &verdict) == VERDICT_PREMATURE ||
		    (verdict.diagnosis.kind == KIND_MTU && awaits_corruption(inquiry, i)))
			continue;
		entry = ledger_file(inquiry->ledger, &verdict, lead->rate, now_ns);
		if (entry)
			settle_losses(inquiry, i, entry->fault.id);
	}
}

static bool has_new_unexplained(struct inquiry *inquiry)
{
	const struct evidence *evidence = &inquiry->evidence;

	inquiry->weighed_loss = MAX_OF(inquiry->weighed_loss, evidence->oldest_loss);
	while (inquiry->weighed_loss < evidence->next_loss &&
	       evidence_loss(evidence, inquiry->weighed_loss)->fault)
		inquiry->weighed_loss++;
	return inquiry->weighed_loss < evidence->next_loss;
}

void inquiry_tick(struct inquiry *inquiry, uint64_t now_ns)
{
	uint64_t idle_ns =
		elapsed_ns(now_ns, inquiry->solved_ns) / (inquiry->of_delays ? DELAY_SLOWDOWN : 1);

	bool rested =
		idle_ns >= MIN_OF((uint64_t)inquiry->leads.work * REST_PER_WORK_NS, REST_MAX_NS);

	if (rested &&
	    ((has_new_unexplained(inquiry) && idle_ns >= SOLVE_INTERVAL_NS) ||
	     (inquiry->leads.n_leads &&
	      idle_ns >= (inquiry->leads.leads[0].log_odds > FAINT_LOG_ODDS ? RESOLVE_INTERVAL_NS
	                                                                    : FAINT_INTERVAL_NS))))
		pursue_leads(inquiry, now_ns);
}

bool inquiry_has_strong_lead(const struct inquiry *inquiry)
{
	return inquiry->leads.n_leads && inquiry->leads.leads[0].log_odds >= STRONG_LOG_ODDS;
}

bool inquiry_suspects_link(const struct inquiry *inquiry, uint32_t link)
{
	for (uint32_t i = 0; i < inquiry->leads.n_leads; i++) {
		const struct lead *lead = &inquiry->leads.leads[i];

		if (lead->log_odds >= STRONG_LOG_ODDS &&
		    suspects_have_link(inquiry->health->topology, &lead->suspects, link))
			return true;
	}
	return false;
}

void inquiry_list_watches(const struct inquiry *inquiry, struct watchlist *list)
{
	uint32_t weak_rate = inquiry_has_strong_lead(inquiry) ? RATE_WEAK_BESIDE_STRONG : RATE_WEAK;
	const struct ledger *ledger = inquiry->ledger;
	struct hearing hearing = inquiry_hearing(inquiry, &inquiry->leads, false, 0);
	unsigned n_weak = 0;

	for (uint32_t i = 0; i < inquiry->leads.n_leads; i++) {
		const struct lead *lead = &inquiry->leads.leads[i];
		bool strong = lead->log_odds >= STRONG_LOG_ODDS;
		struct suspects best = {.list = {lead->suspects.list[0]}, .count = 1};
		uint32_t rate = strong ? RATE_STRONG : weak_rate, first = list->count;

		if (inquiry->of_delays && !verdict_may_be_latency(&hearing, lead))
			continue;
		if (!strong && ++n_weak > WEAK_LEADS_WATCHED)
			break;
		/* Once a fault is certain, only probes that avoid the best suspect can clear the
		 * rest. */
		if (lead->log_odds >= OPEN_LOG_ODDS && !lead->settled) {
			watchlist_add_suspects(list, &lead->suspects, rate);
			watchlist_explore_suspects(list, &lead->suspects, rate / 2);
			watchlist_add_siblings(list, best.list[0], rate / 2);
			continue;
		}
		watchlist_add_suspects(list, &best, rate * 2 / 3);
		watchlist_add_suspects(list, &lead->suspects, rate / 3);
		if (lead->rate <= FAINT_LOSS_MAX)
			watchlist_mark_faint(list, first);
		watchlist_add_siblings(list, best.list[0], strong ? rate : rate / 4);
	}
	/* An open fault gets enough probes to show its repair. */
	for (uint32_t i = 0, start = random_below(&list->random, ledger->n_entries);
	     i < ledger->n_entries; i++) {
		const struct open_fault *entry = &ledger->entries[(start + i) % ledger->n_entries];

		if (!ledger_is_from_probes(entry))
			continue;

		uint32_t rate = CLAMP(10 / entry->share, RATE_REPAIR_MIN, RATE_REPAIR_MAX);

		watchlist_add_suspects(list, &entry->fault.suspects, rate);
		/* The plan may know only the five-tuples that get through. */
		if (entry->fault.diagnosis.selection == SELECTS_FLOWS)
			watchlist_explore_suspects(list, &entry->fault.suspects, rate);
	}
}
