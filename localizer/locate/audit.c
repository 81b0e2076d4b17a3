#include "localizer/locate/audit.h"

#define AUDIT_LOSSES 96
#define AUDIT_LOSSES_MIN 24
#define AUDIT_CLEAN_NS (100 * NS_PER_MS)
#define AUDIT_MAJORITY 0.6
#define AUDIT_SPAN_NS NS_PER_S
#define AUDIT_INTERVAL_MAX_NS (4 * NS_PER_S)
/* So many losses give the share to about 7%, a third of what is worth a revision. */
#define REFINE_LOSSES 200
#define REFINE_FACTOR 1.25

static bool outdates(const struct fault *fresh, enum readiness readiness, const struct fault *old)
{
	bool same_place = suspects_equal(&fresh->suspects, &old->suspects);

	if (readiness == VERDICT_PREMATURE || old->diagnosis.kind == KIND_FLAP ||
	    old->diagnosis.kind == KIND_DOWN)
		return false;
	if (readiness == VERDICT_OVERDUE && same_place)
		return old->diagnosis.kind == KIND_LOSS && fault_is_total(fresh);
	if (readiness == VERDICT_OVERDUE)
		return suspects_within(&fresh->suspects, &old->suspects);
	if (!same_place && fault_is_total(old) && !fault_is_total(fresh))
		return false;
	if (!same_place || fresh->diagnosis.kind != old->diagnosis.kind)
		return true;
	if (old->diagnosis.kind == KIND_LATENCY)
		return fresh->diagnosis.detail / 2 > old->diagnosis.detail ||
		       fresh->diagnosis.detail < old->diagnosis.detail / 2;
	return old->diagnosis.kind == KIND_LOSS &&
	       (fresh->loss > 3 * old->loss || 3 * fresh->loss < old->loss);
}

/* An audit sees only a fault's own losses, so it takes two in a row that agree to change it. */
static void reconsider(struct inquiry *inquiry, struct open_fault *entry,
                       const struct hearing *hearing, unsigned number)
{
	const struct lead *lead = &hearing->solution->leads[number];
	struct fault verdict;
	enum readiness readiness = verdict_reach(hearing, number, &verdict);
	bool dissents = outdates(&verdict, readiness, &entry->fault);
	bool seconded = dissents && entry->dissent.count &&
	                suspects_equal(&entry->dissent, &verdict.suspects);

	/* Our own watch has skewed the passes, and guesses have nothing else to go by. */
	if (dissents && lead->guessed && verdict.suspects.count < entry->fault.suspects.count &&
	    verdict.suspects.list[0].type == entry->fault.suspects.list[0].type && lead->rate < 0.5)
		dissents = seconded = false;
	entry->dissent = dissents && !seconded ? verdict.suspects : (struct suspects){0};
	if (seconded)
		ledger_revise(inquiry->ledger, entry, &verdict, lead->rate);
	else if (dissents)
		entry->audit_ns = hearing->now_ns;
}

/* A fault opens on a few losses, so a link's share is counted again over several audits. */
static void refine_loss(struct ledger *ledger, struct open_fault *entry)
{
	struct fault *fault = &entry->fault;
	struct component suspect = fault->suspects.list[0];

	if (fault->diagnosis.kind != KIND_LOSS || fault->suspects.count > 1 ||
	    (suspect.type != COMPONENT_LINK && suspect.type != COMPONENT_CABLE) ||
	    entry->recounted_losses < REFINE_LOSSES)
		return;

	struct passes now = health_passes(ledger->health, suspect);
	struct passes passed = passes_between(entry->passes_at_recount, now);
	uint32_t lost = entry->recounted_losses;
	double loss = lost / ((double)lost + passed.exact);

	entry->passes_at_recount = now;
	entry->recounted_losses = 0;
	if (passed.shared > passed.exact / 10 ||
	    (loss < REFINE_FACTOR * fault->loss && fault->loss < REFINE_FACTOR * loss))
		return;
	fault->loss = loss;
	fault->proof.lost = lost;
	fault->proof.passed = passed.exact;
	ledger_announce(ledger, entry);
}

/* The losses that a fault took for its own may by now point elsewhere, or be of another kind. */
static void audit(struct inquiry *inquiry, struct open_fault *entry, uint64_t now_ns)
{
	const struct suspects *suspects = &entry->fault.suspects;
	struct solution solution = {0};
	struct hearing hearing = inquiry_hearing(inquiry, &solution, true, now_ns);

	evidence_begin(&inquiry->evidence, &inquiry->set);
	for (uint32_t i = 0; i < suspects->count; i++)
		evidence_gather(&inquiry->evidence, suspects->list[i], entry->fault.id,
		                entry->audit_first_loss, DEPTH_FULL, &inquiry->set);
	evidence_finish(&inquiry->evidence, &inquiry->set);
	inquiry_solve(inquiry, false, &solution);
	refine_loss(inquiry->ledger, entry);
	entry->audit_losses = 0;
	entry->audit_interval_ns = MIN_OF(2 * entry->audit_interval_ns, AUDIT_INTERVAL_MAX_NS);
	entry->audit_ns = now_ns + entry->audit_interval_ns;
	for (unsigned i = 0; i < solution.n_leads; i++) {
		if (!suspects_share_link(inquiry->health->topology, &solution.leads[i].suspects,
		                         suspects))
			continue;
		/* A repair during the audit makes any fault look like partial loss. */
		if ((entry->clean_ns < AUDIT_CLEAN_NS || entry->fault.loss < 0.5) &&
		    solution.leads[i].n_losses >= AUDIT_MAJORITY * inquiry->set.count)
			reconsider(inquiry, entry, &hearing, i);
		return;
	}
}

static bool audit_is_due(const struct open_fault *entry, uint64_t now_ns)
{
	uint64_t span_ns = elapsed_ns(now_ns, entry->audit_ns);

	/* The search for a size sends probes that tell little of the place. */
	return ledger_is_from_losses(entry) && (!entry->search.ends_ns || entry->search.ended) &&
	       ((entry->audit_losses >= AUDIT_LOSSES && span_ns >= AUDIT_SPAN_NS / 4) ||
	        (entry->audit_losses >= AUDIT_LOSSES_MIN && span_ns >= AUDIT_SPAN_NS));
}

void audit_tick(struct inquiry *inquiry, uint64_t now_ns)
{
	for (uint32_t i = 0; i < inquiry->ledger->n_entries; i++) {
		if (audit_is_due(&inquiry->ledger->entries[i], now_ns)) {
			audit(inquiry, &inquiry->ledger->entries[i], now_ns);
			break;
		}
	}
}
