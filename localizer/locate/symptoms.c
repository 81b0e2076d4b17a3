#include "localizer/locate/symptoms.h"

#include <math.h>

#include "common/base/random.h"

#define TOTAL_LOSSES_MIN 28
#define DAMAGED_COPIES_MIN 16
/* A trait counts once random loss would show it in fewer than one case in e^this. */
#define LOG_COINCIDENCE 8.0
/* No more than this share of probes is large. */
#define LARGE_SHARE 0.25
/* Damage to a reply or to a probe's id looks like plain loss. */
#define DAMAGED_SHARE_MIN 0.15
#define PART_WEIGHT_MIN 0.1
#define TOTAL_LOSS_MIN 0.85
/* Sprayed, a flow that was never answered counts when it passes but not when it is lost. */
#define SPRAYED_TOTAL_LOSS_MIN 0.7
/* Five-tuples fall unevenly on parallel links. */
#define MEMBER_LOSS_MIN 0.6

static uint64_t earliest(uint64_t a, uint64_t b)
{
	return a && (!b || a < b) ? a : b;
}

static void count_traits(const struct outcome *probe, uint32_t bytes, struct symptoms *symptoms)
{
	const struct probe_variant *variant = &probe->variant;

	symptoms->first_tries++;
	symptoms->dscps |= UINT64_C(1) << variant->dscp % 64;
	if (probe->marks & MARK_IN_CLASS) {
		symptoms->in_class++;
		symptoms->in_class_by_dscp[variant->dscp % 64]++;
	} else {
		symptoms->by_dscp[variant->dscp % 64]++;
	}
	symptoms->by_pattern[variant->pattern % PROBE_PATTERNS]++;
	if (!outcome_is_large_at(probe, bytes))
		return;
	if (symptoms->large++ == 0 || bytes < symptoms->smallest_large)
		symptoms->smallest_large = bytes;
}

static void count_marks(const struct path_record *record, struct symptoms *symptoms)
{
	symptoms->last_sent_ns = MAX_OF(symptoms->last_sent_ns, record->probe.sent_ns);
	symptoms->damaged += record->damaged;
	symptoms->damaged_bounces += record->probe.result == RESULT_DAMAGED;
	symptoms->clocked += record->late != 0;
	symptoms->current += !record->outdated || record->unstable;
	symptoms->pathless += record->unstable;
	symptoms->total_delay_ns += record->delay_ns;
}

/* Notes the links or NICs of a larger component that a loss may have hit. */
static void count_parts(const struct topology *topology, const struct loss *loss,
                        struct component whole, struct suspects *parts, struct symptoms *symptoms)
{
	struct suspects own = {0};
	bool all_new = true;

	for (const struct hit *hit = loss->hits; hit < loss->hits + loss->n_hits; hit++) {
		struct component part = hit->component;

		if ((part.type != COMPONENT_LINK && part.type != COMPONENT_NIC) ||
		    hit->weight < PART_WEIGHT_MIN * loss->top_weight)
			continue;
		if (component_has_link(topology, whole,
		                       part.type == COMPONENT_NIC
		                               ? topology_nic_downlink(topology, part.id)
		                               : part.id))
			suspects_add(&own, part);
	}
	for (uint32_t i = 0; i < own.count; i++)
		all_new &= !suspects_contain(parts, own.list[i]);
	symptoms->disjoint += own.count && all_new;
	for (uint32_t i = 0; i < own.count && all_new; i++)
		suspects_add(parts, own.list[i]);
	if (whole.type == COMPONENT_CABLE && own.count == 1)
		symptoms->one_way[own.list[0].id != whole.id] += loss->record.probe.retries == 0;
}

/* The clearest loss has a known path and its last copy right before the suspect. */
static double clarity(const struct loss *loss, const struct hit *hit)
{
	return (hit->guessed ? 0.5 : 1) * fmin(hit->weight, 1) / loss->total_weight;
}

void symptoms_collect(const struct topology *topology, const struct loss_set *set,
                      const struct solution *solution, unsigned lead, struct symptoms *symptoms)
{
	struct component suspect = solution->leads[lead].suspects.list[0];
	struct suspects parts = {0};
	const struct hit *first = NULL;
	uint64_t flows = 0; /* a bit for each hash */
	double clearest = 0;

	*symptoms = (struct symptoms){0};
	for (uint32_t i = 0; i < set->count; i++) {
		const struct loss *loss = set->losses[i];
		const struct outcome *probe = &loss->record.probe;
		const struct hit *hit =
			solution->lead_of[i] == lead ? loss_find_hit(loss, suspect) : NULL;

		if (!hit)
			continue;
		first = first ? first : hit;
		if (4 * symptoms->lost++ < 3 * solution->leads[lead].n_losses)
			symptoms->passed_early =
				passes_total(passes_between(first->passes, hit->passes));
		symptoms->first_sent_ns = earliest(symptoms->first_sent_ns, probe->sent_ns);
		symptoms->suspected_ns = earliest(symptoms->suspected_ns, loss->suspected_ns);
		symptoms->believed_ns = earliest(symptoms->believed_ns, loss->believed_ns);
		symptoms->lost_in_burst +=
			symptoms->suspected_ns && probe->sent_ns >= symptoms->suspected_ns;
		symptoms->lost_unseen += hit - loss->hits >= COMPONENTS_PER_LINK && !hit->guessed;
		symptoms->retries_lost += loss->retry == RETRY_LOST;
		symptoms->retries_answered += loss->retry == RETRY_ANSWERED;
		if (probe->retries == 0)
			count_traits(probe, blame_bytes_at(topology, &loss->record, suspect),
			             symptoms);
		flows |= UINT64_C(1) << random_mix(probe->flow) % 64;
		count_marks(&loss->record, symptoms);
		count_parts(topology, loss, suspect, &parts, symptoms);
		if (clarity(loss, hit) >= clearest) {
			clearest = clarity(loss, hit);
			symptoms->example = loss;
		}
	}
	symptoms->parts = parts.count;
	symptoms->flows = __builtin_popcountll(flows);
	symptoms->span_ns = elapsed_ns(symptoms->last_sent_ns, symptoms->first_sent_ns);
	symptoms->first_sent_ns = earliest(symptoms->first_sent_ns, symptoms->suspected_ns);
}

enum finding {
	ABSENT,
	OPEN,
	PRESENT,
};

/* Whether nearly all of `total` have a trait that each would have by `chance`. */
static enum finding nearly_all(uint32_t with_trait, uint32_t total, double chance)
{
	uint32_t exceptions = total - with_trait;

	if (chance >= 1 || exceptions > 1 + total / 10)
		return ABSENT;

	double surprise = -log(chance) * with_trait - log(total + 1.0) * exceptions;

	return surprise >= LOG_COINCIDENCE ? PRESENT : OPEN;
}

/* Under random loss a retry passes as often as any probe does, however seldom that is. */
static enum finding retries_repeat(const struct symptoms *symptoms, double share)
{
	uint32_t retries = symptoms->retries_lost + symptoms->retries_answered;

	if (symptoms->retries_answered >= 2 &&
	    symptoms->retries_answered >= retries * (1 - share) / 2)
		return ABSENT;
	return nearly_all(symptoms->retries_lost, retries, CLAMP(share, 0.1, 0.97));
}

static unsigned commonest(const uint32_t *counts, unsigned n_counts)
{
	unsigned best = 0;

	for (unsigned i = 1; i < n_counts; i++)
		if (counts[i] > counts[best])
			best = i;
	return best;
}

/* A probe in a job's class had no choice of DSCP, so it can only speak against another one. */
static enum finding shares_dscp(const struct symptoms *symptoms, unsigned dscp, unsigned n_dscps)
{
	return nearly_all(symptoms->by_dscp[dscp],
	                  symptoms->first_tries - symptoms->in_class_by_dscp[dscp], 1.0 / n_dscps);
}

/* Whether a job's probes crowd out those that would pass in another class. */
static bool may_spare_other_classes(const struct symptoms *symptoms)
{
	return symptoms->in_class && __builtin_popcountll(symptoms->dscps) == 1;
}

static bool diagnose_partial(const struct symptoms *symptoms, double share, unsigned n_dscps,
                             struct diagnosis *diagnosis)
{
	unsigned dscp =
		commonest(symptoms->first_tries > symptoms->in_class ? symptoms->by_dscp
	                                                             : symptoms->in_class_by_dscp,
	                  ARRAY_SIZE(symptoms->by_dscp));
	unsigned pattern = commonest(symptoms->by_pattern, PROBE_PATTERNS);
	uint32_t tries = symptoms->first_tries;
	const struct {
		enum finding finding;
		struct diagnosis diagnosis;
	} tests[] = {
		{nearly_all(symptoms->large, tries, LARGE_SHARE),
	         {KIND_MTU, SELECTS_ALL, symptoms->smallest_large}},
		{nearly_all(symptoms->by_pattern[pattern], tries, 1.0 / PROBE_PATTERNS),
	         {KIND_BLACKHOLE, SELECTS_PATTERN, probe_pattern_byte(pattern)}},
		{shares_dscp(symptoms, dscp, n_dscps), {KIND_BLACKHOLE, SELECTS_DSCP, dscp}},
		{symptoms->pathless ? ABSENT : retries_repeat(symptoms, share),
	         {KIND_BLACKHOLE, SELECTS_FLOWS, 0}},
	};
	bool certain = true;

	*diagnosis = (struct diagnosis){.kind = KIND_LOSS};
	for (unsigned i = 0; i < ARRAY_SIZE(tests); i++) {
		if (tests[i].finding == PRESENT) {
			*diagnosis = tests[i].diagnosis;
			break;
		}
		certain &= tests[i].finding == ABSENT;
	}
	return certain;
}

double symptoms_loss(const struct symptoms *symptoms, struct passes passed, uint32_t sharing)
{
	double total = (double)symptoms->lost + (double)passes_total(passed);
	double shared = passed.shared / fmax((double)passes_total(passed), 1);

	return fmin(1, symptoms->lost / (total * (1 - shared + shared / sharing)));
}

/*
 * A black hole among parallel links that no copy names takes only its share of their probes. With
 * fixed paths it takes the same ones again; sprayed, only the size of the share tells.
 */
static bool diagnose_member(const struct symptoms *symptoms, double loss,
                            struct diagnosis *diagnosis)
{
	double margin = 1.5 / sqrt(symptoms->lost);

	if (diagnosis->selection == SELECTS_FLOWS && loss > MEMBER_LOSS_MIN)
		diagnosis->selection = SELECTS_ALL;
	if (diagnosis->kind == KIND_LOSS && !symptoms->pathless && loss > TOTAL_LOSS_MIN &&
	    symptoms->retries_answered <= symptoms->retries_lost / 8)
		diagnosis->kind = KIND_BLACKHOLE;
	if (diagnosis->kind != KIND_LOSS || !symptoms->pathless)
		return true;
	if (loss > SPRAYED_TOTAL_LOSS_MIN)
		diagnosis->kind = KIND_BLACKHOLE;
	return fabs(loss - SPRAYED_TOTAL_LOSS_MIN) > margin;
}

bool symptoms_diagnose(const struct symptoms *symptoms, const struct lead *lead, uint32_t sharing,
                       unsigned n_dscps, struct diagnosis *diagnosis)
{
	enum component_type type = lead->suspects.list[0].type;
	uint64_t passed = passes_total(lead->passed);

	/* A copy can be damaged on its own way, so it takes a bounce to be sure. */
	if (symptoms->damaged > symptoms->lost * DAMAGED_SHARE_MIN) {
		*diagnosis = (struct diagnosis){.kind = KIND_CORRUPTION};
		return symptoms->damaged_bounces > 0 || symptoms->damaged >= DAMAGED_COPIES_MIN;
	}
	if (!is_nearly_total(passed, symptoms->lost)) {
		bool certain = diagnose_partial(symptoms,
		                                symptoms->lost / (double)(symptoms->lost + passed),
		                                n_dscps, diagnosis);

		if (is_nearly_total(lead->passed.exact, symptoms->lost))
			certain &= diagnose_member(symptoms,
			                           symptoms_loss(symptoms, lead->passed, sharing),
			                           diagnosis);
		return certain;
	}
	*diagnosis = (struct diagnosis){.kind = type == COMPONENT_NIC || type == COMPONENT_HOST
	                                                ? KIND_UNREACHABLE
	                                                : KIND_BLACKHOLE};
	return symptoms->lost >= TOTAL_LOSSES_MIN && !may_spare_other_classes(symptoms);
}
