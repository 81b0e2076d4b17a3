#include "localizer/locate/ledger.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* In losses that the fault's rate would have caused meanwhile. */
#define DORMANT_AFTER_LOSSES 14
#define REPAIRED_AFTER_LOSSES 10
/* A report tells all its passes before its losses, and on a busy link those are many. */
#define DORMANT_AFTER_NS (100 * NS_PER_MS)
/* Time counts as clean only while probes keep getting through this often. */
#define CLEAN_GAP_NS (2 * NS_PER_S)
#define FIRST_AUDIT_NS (250 * NS_PER_MS)

int ledger_init(struct ledger *ledger, const struct health *health, struct fault_sink sink,
                uint64_t clear_after_ns, uint32_t *next_id)
{
	ledger->health = health;
	ledger->sink = sink;
	ledger->clear_after_ns = clear_after_ns;
	ledger->next_id = next_id;
	ledger->n_entries = 0;
	ledger->holders = calloc(component_count(health->topology), sizeof(*ledger->holders));
	return ledger->holders ? 0 : -ENOMEM;
}

void ledger_fini(struct ledger *ledger)
{
	free(ledger->holders);
}

struct open_fault *ledger_holder(const struct ledger *ledger, struct component component)
{
	unsigned holder = ledger->holders[component_index(ledger->health->topology, component)];

	return holder ? (struct open_fault *)&ledger->entries[holder - 1] : NULL;
}

struct open_fault *ledger_covering(const struct ledger *ledger, struct component component)
{
	struct open_fault *entry = ledger_holder(ledger, component);

	if (entry || component.type != COMPONENT_LINK)
		return entry;

	return ledger_holder(ledger, component_cable(ledger->health->topology, component.id));
}

struct open_fault *ledger_find(struct ledger *ledger, struct component component,
                               enum fault_kind kind)
{
	for (struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++)
		if (entry->fault.id && entry->fault.diagnosis.kind == kind &&
		    component_equal(entry->fault.suspects.list[0], component))
			return entry;
	return NULL;
}

static void set_holder(struct ledger *ledger, const struct open_fault *entry, bool holds)
{
	const struct suspects *suspects = &entry->fault.suspects;
	unsigned number = entry - ledger->entries + 1;

	for (uint32_t i = 0; i < suspects->count && ledger_is_from_losses(entry); i++) {
		uint16_t *holder = &ledger->holders[component_index(ledger->health->topology,
		                                                    suspects->list[i])];

		if (holds || *holder == number)
			*holder = holds ? number : 0;
	}
}

void ledger_hold(struct ledger *ledger, const struct open_fault *entry, struct component component,
                 bool holds)
{
	uint16_t *holder = &ledger->holders[component_index(ledger->health->topology, component)];
	unsigned number = entry - ledger->entries + 1;

	if (*holder == (holds ? 0 : number)) {
		*holder = holds ? number : 0;
		ledger->revision++;
	}
}

static struct passes passes_now(const struct ledger *ledger, const struct open_fault *entry)
{
	struct component suspect = entry->fault.suspects.list[0];

	if (entry->routed_around || entry->fault.diagnosis.kind == KIND_MISCABLED)
		return (struct passes){.exact = health_witnessed(ledger->health, suspect)};
	return health_passes(ledger->health, suspect);
}

static double losses_missed(const struct ledger *ledger, const struct open_fault *entry)
{
	struct passes passes = passes_between(entry->passes_at_loss, passes_now(ledger, entry));

	return (double)passes_total(passes) * entry->share;
}

bool ledger_is_active(const struct ledger *ledger, const struct open_fault *entry)
{
	return ledger->ticked_ns < entry->loss_ns + DORMANT_AFTER_NS ||
	       losses_missed(ledger, entry) < DORMANT_AFTER_LOSSES;
}

void ledger_note_loss(const struct ledger *ledger, struct open_fault *entry)
{
	entry->passes_at_loss = entry->passes_at_tick = passes_now(ledger, entry);
	entry->loss_ns = ledger->ticked_ns;
	entry->passed_ns = 0;
	entry->clean_ns = 0;
	/* Passes over a parallel link can look like a repair; only a pause in the losses is one. */
	entry->outage_ns = ledger->ticked_ns;
}

void ledger_announce(struct ledger *ledger, struct open_fault *entry)
{
	ledger->revision++;
	entry->fault.revision++;
	ledger->sink.changed(ledger->sink.context, &entry->fault);
}

void ledger_revise(struct ledger *ledger, struct open_fault *entry, const struct fault *verdict,
                   double rate)
{
	struct fault revised = *verdict;

	revised.id = entry->fault.id;
	revised.revision = entry->fault.revision;
	revised.open = true;
	revised.first_seen_ns = MIN_OF(entry->fault.first_seen_ns, verdict->first_seen_ns);
	revised.located_ns = entry->fault.located_ns;
	revised.outages =
		MAX_OF(entry->fault.outages, MAX_OF(verdict->outages, fault_is_total(verdict)));
	if (verdict->diagnosis.kind != KIND_MTU ||
	    !suspects_equal(&verdict->suspects, &entry->fault.suspects)) {
		entry->search = (struct size_search){0};
	} else if (entry->search.ended) {
		revised.diagnosis = entry->fault.diagnosis;
		revised.passing_bytes = entry->fault.passing_bytes;
	}
	set_holder(ledger, entry, false);
	entry->fault = revised;
	entry->routed_around = verdict->diagnosis.kind == KIND_DOWN;
	entry->share = verdict->proof.lost ? verdict->proof.lost / ((double)verdict->proof.lost +
	                                                            verdict->proof.passed)
	                                   : 1;
	entry->rate = rate;
	entry->audit_interval_ns = FIRST_AUDIT_NS;
	entry->audit_ns = ledger->ticked_ns + FIRST_AUDIT_NS;
	entry->audit_losses = entry->recounted_losses = 0;
	set_holder(ledger, entry, true);
	if (ledger_is_from_probes(entry))
		ledger_note_loss(ledger, entry);
	entry->passes_at_recount = entry->passes_at_loss;
	ledger_announce(ledger, entry);
}

struct open_fault *ledger_open(struct ledger *ledger, const struct fault *verdict, double rate,
                               uint64_t now_ns)
{
	uint32_t at = 0;

	while (at < ledger->n_entries && ledger->entries[at].fault.id)
		at++;
	if (at == OPEN_FAULTS_MAX) {
		ledger->refused++;
		return NULL;
	}
	ledger->n_entries = MAX_OF(ledger->n_entries, at + 1);
	ledger->entries[at] = (struct open_fault){.fault = {.id = (*ledger->next_id)++,
	                                                    .first_seen_ns = now_ns,
	                                                    .located_ns = now_ns},
	                                          .outage_ns = now_ns};
	ledger_revise(ledger, &ledger->entries[at], verdict, rate);
	return &ledger->entries[at];
}

void ledger_close(struct ledger *ledger, struct open_fault *entry, uint64_t now_ns)
{
	set_holder(ledger, entry, false);
	entry->fault.open = false;
	entry->fault.closed_ns = now_ns;
	ledger_announce(ledger, entry);
	entry->fault.id = 0;
}

static bool has_like_fault(const struct ledger *ledger, struct component component,
                           const struct fault *verdict)
{
	const struct open_fault *entry = ledger_holder(ledger, component);

	return entry && ledger_is_active(ledger, entry) &&
	       entry->fault.diagnosis.kind == verdict->diagnosis.kind &&
	       entry->fault.suspects.count == verdict->suspects.count;
}

/* A link whose way back has failed alike is a cable. */
static struct component widen_link(const struct ledger *ledger, uint32_t link,
                                   const struct fault *verdict)
{
	uint32_t reverse = ledger->health->topology->links[link].reverse;

	if (has_like_fault(ledger, (struct component){COMPONENT_LINK, reverse}, verdict))
		return component_cable(ledger->health->topology, link);
	return (struct component){COMPONENT_LINK, link};
}

/* The last of a host's NICs to fail makes it the host's fault. */
static struct component widen_nic(const struct ledger *ledger, uint32_t nic,
                                  const struct fault *verdict)
{
	const struct health *health = ledger->health;
	uint32_t host = health->topology->nics[nic].host;
	const struct node *node = &health->topology->nodes[host];
	unsigned failed = 1;

	for (uint32_t other = node->first_nic; other < node->first_nic + node->n_nics; other++)
		failed += other != nic &&
		          has_like_fault(ledger, (struct component){COMPONENT_NIC, other}, verdict);
	if (failed > 1 && failed >= health_answering_nics(health, host))
		return (struct component){COMPONENT_HOST, host};
	return (struct component){COMPONENT_NIC, nic};
}

/* Whether the new verdict only blurs what the open fault says precisely. */
static bool adds_nothing(const struct fault *open, const struct fault *verdict)
{
	return verdict->diagnosis.kind != KIND_MISCABLED && verdict->diagnosis.kind != KIND_DOWN &&
	       verdict->suspects.count > open->suspects.count &&
	       suspects_within(&open->suspects, &verdict->suspects);
}

/* An outage that ends before it is confirmed looks like heavy loss. */
static bool is_outage(const struct fault *verdict)
{
	return fault_is_total(verdict) ||
	       (verdict->diagnosis.kind == KIND_LOSS && verdict->loss > 0.5);
}

static void count_outage(struct ledger *ledger, struct open_fault *entry, uint64_t began_ns)
{
	if (began_ns < entry->outage_ns)
		return;
	entry->outage_ns = ledger->ticked_ns;
	entry->audit_losses = 0;
	if (++entry->fault.outages >= FLAP_OUTAGES)
		entry->fault.diagnosis = (struct diagnosis){.kind = KIND_FLAP};
	ledger_announce(ledger, entry);
}

static void continue_fault(struct ledger *ledger, struct open_fault *entry,
                           const struct fault *verdict, double rate)
{
	struct fault *open = &entry->fault;
	bool active = ledger_is_active(ledger, entry);
	bool again = fault_is_total(open) && is_outage(verdict) &&
	             suspects_cover(ledger->health->topology, &open->suspects,
	                            verdict->suspects.list[0]);

	bool rerouted = verdict->diagnosis.kind == KIND_DOWN &&
	                open->diagnosis.kind == KIND_BLACKHOLE &&
	                verdict->first_seen_ns < entry->outage_ns;

	if (again && !rerouted && (!active || open->diagnosis.kind == KIND_FLAP)) {
		entry->routed_around = verdict->diagnosis.kind == KIND_DOWN;
		if (!active)
			count_outage(ledger, entry, verdict->first_seen_ns);
		ledger_note_loss(ledger, entry);
	} else if (open->diagnosis.kind == KIND_MISCABLED &&
	           verdict->diagnosis.kind != KIND_MISCABLED && active) {
		return;
	} else if (adds_nothing(open, verdict)) {
		ledger_note_loss(ledger, entry);
	} else {
		ledger_revise(ledger, entry, verdict, rate);
	}
}

/* Earlier outages that were too brief to report count toward a flap. */
static struct open_fault *open_after_blips(struct ledger *ledger, struct fault *verdict,
                                           double rate, uint64_t now_ns)
{
	const struct topology *topology = ledger->health->topology;
	bool routed_around = verdict->diagnosis.kind == KIND_DOWN;

	if (fault_is_total(verdict) &&
	    blips_find(&ledger->blips, topology, &verdict->suspects, now_ns)) {
		struct blip *blip = blips_add(&ledger->blips, topology, &verdict->suspects,
		                              verdict->first_seen_ns, now_ns);

		verdict->outages = blip->count;
		verdict->first_seen_ns = blip->first_ns;
		if (blip->count >= FLAP_OUTAGES) {
			verdict->suspects = blip->suspects;
			verdict->diagnosis = (struct diagnosis){.kind = KIND_FLAP};
		}
		*blip = (struct blip){0};
	}

	struct open_fault *entry = ledger_open(ledger, verdict, rate, now_ns);

	if (entry) {
		entry->routed_around = routed_around;
		ledger_note_loss(ledger, entry);
	}
	return entry;
}

/* Some losses near a place that passes nothing are a cause of their own, or no cause at all. */
static bool outranks(const struct ledger *ledger, const struct open_fault *entry,
                     const struct fault *verdict)
{
	return fault_is_total(&entry->fault) && !is_outage(verdict) &&
	       (entry->fault.diagnosis.kind == KIND_FLAP || ledger_is_active(ledger, entry));
}

static bool overlaps(const struct ledger *ledger, const struct open_fault *entry,
                     struct component component)
{
	return suspects_share_link(ledger->health->topology, &entry->fault.suspects,
	                           &(struct suspects){.list = {component}, .count = 1});
}

/* No probe can clear a rival that lies partly behind another fault, so it says nothing. */
static void drop_hidden_rivals(const struct ledger *ledger, struct suspects *suspects)
{
	for (const struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++) {
		uint32_t kept = 1;

		if (!ledger_is_from_losses(entry) || !fault_is_total(&entry->fault) ||
		    !ledger_is_active(ledger, entry) || overlaps(ledger, entry, suspects->list[0]))
			continue;
		for (uint32_t i = 1; i < suspects->count; i++)
			if (suspects->list[i].type < COMPONENT_HOST ||
			    !overlaps(ledger, entry, suspects->list[i]))
				suspects->list[kept++] = suspects->list[i];
		suspects->count = kept;
	}
}

struct open_fault *ledger_file(struct ledger *ledger, const struct fault *verdict, double rate,
                               uint64_t now_ns)
{
	struct fault widened = *verdict;
	struct open_fault *kept = NULL;

	drop_hidden_rivals(ledger, &widened.suspects);
	for (uint32_t i = 0; i < widened.suspects.count; i++) {
		struct component *suspect = &widened.suspects.list[i];

		if (suspect->type == COMPONENT_LINK)
			*suspect = widen_link(ledger, suspect->id, verdict);
		else if (suspect->type == COMPONENT_NIC)
			*suspect = widen_nic(ledger, suspect->id, verdict);
	}
	for (uint32_t i = 0; i < ledger->n_entries; i++) {
		struct open_fault *entry = &ledger->entries[i];

		if (!ledger_is_from_losses(entry) ||
		    fault_accuses(&entry->fault) != fault_accuses(verdict) ||
		    !suspects_share_link(ledger->health->topology, &entry->fault.suspects,
		                         &widened.suspects))
			continue;
		if (outranks(ledger, entry, verdict) && verdict->diagnosis.kind != KIND_MISCABLED)
			return entry;
		if (!kept) {
			kept = entry;
			continue;
		}
		widened.first_seen_ns = MIN_OF(widened.first_seen_ns, entry->fault.first_seen_ns);
		entry->fault.merged_into = kept->fault.id;
		ledger_close(ledger, entry, now_ns);
	}
	if (!kept)
		return open_after_blips(ledger, &widened, rate, now_ns);
	continue_fault(ledger, kept, &widened, rate);
	return kept;
}

void ledger_note_blip(struct ledger *ledger, const struct fault *outage, uint64_t now_ns)
{
	const struct topology *topology = ledger->health->topology;

	for (struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++) {
		if (!ledger_is_from_losses(entry) ||
		    !suspects_share_link(topology, &entry->fault.suspects, &outage->suspects))
			continue;
		if (fault_is_total(&entry->fault)) {
			entry->clean_ns = 0;
			count_outage(ledger, entry, outage->first_seen_ns);
		}
		return;
	}

	struct blip *blip = blips_add(&ledger->blips, topology, &outage->suspects,
	                              outage->first_seen_ns, now_ns);

	if (blip->count >= FLAP_OUTAGES) {
		struct fault verdict = *outage;

		open_after_blips(ledger, &verdict, 1, now_ns);
	}
}

void ledger_tick(struct ledger *ledger, uint64_t now_ns)
{
	ledger->ticked_ns = now_ns;
	for (uint32_t i = 0; i < ledger->n_entries; i++) {
		struct open_fault *entry = &ledger->entries[i];

		if (!ledger_is_from_probes(entry))
			continue;

		struct passes passes = passes_now(ledger, entry);

		if (passes_total(passes_between(entry->passes_at_tick, passes)) == 0)
			continue;
		if (entry->passed_ns && now_ns - entry->passed_ns < CLEAN_GAP_NS)
			entry->clean_ns += now_ns - entry->passed_ns;
		entry->passes_at_tick = passes;
		entry->passed_ns = now_ns;
		if (entry->clean_ns >= ledger->clear_after_ns &&
		    losses_missed(ledger, entry) >= REPAIRED_AFTER_LOSSES)
			ledger_close(ledger, entry, now_ns);
	}
}
