#include "localizer/locate/recall.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "localizer/locate/locator.h"

#define TICK_NS (250 * NS_PER_MS)
#define RATE_MIN 1e-4
/* A storm or a decaying cable takes this many readings to show. */
#define PERIODS_TO_SHOW 3

int recall_init(struct recall *recall, const struct topology *topology)
{
	recall->topology = topology;
	recall->by_link = calloc(topology->n_links + 1, sizeof(*recall->by_link));
	return recall->by_link ? 0 : -ENOMEM;
}

void recall_fini(struct recall *recall)
{
	free(recall->by_link);
}

static void mark_links(struct recall *recall, const struct fault *fault, uint32_t from, uint32_t to)
{
	for (struct suspect_walk walk = {0};
	     fault_accuses(fault) && suspects_next_link(recall->topology, &fault->suspects, &walk);)
		if (recall->by_link[walk.link] == from)
			recall->by_link[walk.link] = to;
}

static void release(struct recall *recall, uint32_t at)
{
	uint32_t last = --recall->count;

	mark_links(recall, &recall->waiting[at].fault, at + 1, 0);
	mark_links(recall, &recall->waiting[last].fault, last + 1, at + 1);
	recall->waiting[at] = recall->waiting[last];
}

static bool rests_on_counters(const struct fault *fault)
{
	return fault->warning || fault_is_of_traffic(fault);
}

static bool belongs_in_ledger(const struct fault *fault)
{
	return fault->suspects.count && !rests_on_counters(fault) &&
	       (fault_accuses(fault) || fault->blindness == BLIND_OWN_LINK);
}

static double rate_of(const struct fault *fault)
{
	double probes = (double)fault->proof.lost + fault->proof.passed;

	if (fault_is_total(fault) || fault->diagnosis.kind == KIND_MISCABLED)
		return 1;
	return MAX_OF(fault->loss > 0 ? fault->loss : fault->proof.lost / MAX_OF(probes, 1),
	              RATE_MIN);
}

static void reopen(struct locator *locator, const struct fault *fault, uint64_t now_ns)
{
	struct ledger *ledger =
		fault->diagnosis.kind == KIND_LATENCY ? &locator->delays.ledger : &locator->ledger;
	uint32_t id = fault->id, *next_id = ledger->next_id;

	ledger->ticked_ns = now_ns;
	ledger->next_id = &id;

	struct open_fault *entry = ledger_open(ledger, fault, rate_of(fault), now_ns);

	ledger->next_id = next_id;
	if (entry && fault_is_mass_outage(fault) && !locator->outage.entry)
		outage_recall(&locator->outage, entry);
	if (entry)
		entry->search.ended = fault->passing_bytes != 0;
}

void recall_faults(struct locator *locator, const struct fault *faults, size_t count,
                   uint64_t now_ns)
{
	struct recall *recall = &locator->recall;

	recall->began_ns = recall->ticked_ns = locator->docket.now_ns = now_ns;
	for (const struct fault *fault = faults; fault < faults + count; fault++) {
		if (fault->diagnosis.kind == KIND_OVERLAY) {
			overlay_recall(&locator->overlay, fault, now_ns);
		} else if (belongs_in_ledger(fault)) {
			reopen(locator, fault, now_ns);
		} else if (recall->count < OPEN_FAULTS_MAX) {
			recall->waiting[recall->count++] = (struct waiting_fault){*fault, 0};
			mark_links(recall, fault, 0, recall->count);
		}
	}
}

static bool continues(const struct topology *topology, const struct fault *old,
                      const struct fault *fresh)
{
	enum fault_kind kind = fresh->diagnosis.kind;

	if (!fault_accuses(old) || !fault_accuses(fresh))
		return old->diagnosis.kind == kind && old->plane == fresh->plane &&
		       old->server == fresh->server && fresh->blindness != BLIND_OWN_LINK;
	if (!suspects_share_link(topology, &old->suspects, &fresh->suspects))
		return false;
	if (old->warning)
		return kind == KIND_LOSS || fault_is_total(fresh);
	/* Probes feel a full queue before its counters tell of it. */
	return kind == old->diagnosis.kind || (old->diagnosis.kind == KIND_CONGESTION &&
	                                       (kind == KIND_LOSS || kind == KIND_LATENCY));
}

uint32_t recall_adopt(struct recall *recall, const struct fault *fault)
{
	for (uint32_t i = 0; !fault->recalled && i < recall->count; i++) {
		uint32_t id = recall->waiting[i].fault.id;

		if (continues(recall->topology, &recall->waiting[i].fault, fault)) {
			release(recall, i);
			return id;
		}
	}
	return 0;
}

/* Any blindness would have been reported by now, and would have taken the fault over. */
static bool sees_again(const struct locator *locator, const struct fault *fault, uint64_t now_ns)
{
	for (uint32_t i = 0; i < fault->suspects.count; i++)
		if (fault->suspects.list[i].type == COMPONENT_SWITCH &&
		    !sight_is_recent(locator->health.streams[fault->suspects.list[i].id].heard_ns,
		                     now_ns))
			return false;
	return now_ns > locator->recall.began_ns + 2 * SILENCE_NS + TICK_NS;
}

static bool bears_on(const struct fault *fault, enum sign sign)
{
	if (fault->warning)
		return sign >= SIGN_ERRORS && sign <= SIGN_BIT_ERRORS;
	return sign >= (fault->diagnosis.kind == KIND_PFC_STORM ? SIGN_PAUSES : SIGN_DISCARDS);
}

static bool counters_are_clean(const struct signs *signs, const struct fault *fault,
                               uint64_t now_ns)
{
	bool known = false;

	for (struct suspect_walk walk = {0};
	     signs->any && suspects_next_link(signs->topology, &fault->suspects, &walk);) {
		if (signs_warning(signs, walk.link, now_ns) != WARNING_NONE)
			return false;
		for (enum sign sign = 0; sign < SIGNS; sign++)
			known |= bears_on(fault, sign) &&
			         !isnan(sign_value(&signs->links[walk.link], sign, now_ns));
	}
	return known;
}

static bool is_over(const struct locator *locator, struct waiting_fault *waiting, uint64_t span_ns,
                    uint64_t now_ns)
{
	const struct signs *signs = &locator->docket.signs;
	struct fault *fault = &waiting->fault;
	uint64_t needed_ns = locator->settings.clear_after_ns;
	bool clean;

	if (rests_on_counters(fault)) {
		clean = counters_are_clean(signs, fault, now_ns);
		needed_ns += PERIODS_TO_SHOW * signs_period_ns(signs);
		/* As when counters fall silent at any other time. */
		fault->lapsed = !clean && now_ns > locator->recall.began_ns + SIGNS_LAPSE_NS;
	} else {
		clean = sees_again(locator, fault, now_ns);
	}
	waiting->clean_ns = clean ? waiting->clean_ns + span_ns : 0;
	return fault->lapsed || waiting->clean_ns >= needed_ns;
}

void recall_tick(struct locator *locator, uint64_t now_ns)
{
	struct recall *recall = &locator->recall;
	struct fault_sink sink = locator->docket.sink;
	uint64_t span_ns = elapsed_ns(now_ns, recall->ticked_ns);

	if (!recall->count || span_ns < TICK_NS)
		return;
	recall->ticked_ns = now_ns;
	for (uint32_t i = recall->count; i-- > 0;) {
		struct fault *fault = &recall->waiting[i].fault;

		if (!is_over(locator, &recall->waiting[i], MIN_OF(span_ns, 2 * TICK_NS), now_ns))
			continue;
		fault->open = false;
		fault->closed_ns = now_ns;
		fault->revision++;
		sink.changed(sink.context, fault);
		release(recall, i);
	}
}

size_t recall_list_open(const struct recall *recall, struct fault *open, size_t room)
{
	size_t count = MIN_OF(recall->count, room);

	for (size_t i = 0; i < count; i++)
		open[i] = recall->waiting[i].fault;
	return count;
}
