#include "localizer/locate/docket_parts.h"
#include "localizer/locate/quotes.h"

struct probed_fault *docket_next_probed(struct docket *docket, uint32_t *at)
{
	while (*at < DOCKET_LEDGERS * OPEN_FAULTS_MAX) {
		struct docket_feed *feed = &docket->feeds[*at / OPEN_FAULTS_MAX];
		uint32_t index = *at % OPEN_FAULTS_MAX;

		*at += feed->ledger && index < feed->ledger->n_entries ? 1
		                                                       : OPEN_FAULTS_MAX - index;
		if (feed->faults[index].open)
			return &feed->faults[index];
	}
	return NULL;
}

bool docket_has_others(struct docket *docket, const struct probed_fault *probed)
{
	const struct probed_fault *other;

	for (uint32_t at = 0; (other = docket_next_probed(docket, &at));)
		if (other != probed && other->entry == probed->entry)
			return true;
	return probed->entry && probed->entry->basis == BASIS_CONGESTION &&
	       probed->entry->faulty_ns;
}

struct docket_entry *docket_new_entry(struct docket *docket, enum basis basis,
                                      struct probed_fault *probed)
{
	struct docket_entry *entry = docket->entries;
	bool inherits = probed && !probed->published;

	while (entry->fault.id)
		entry++;
	docket->n_entries = MAX_OF(docket->n_entries, entry - docket->entries + 1);
	*entry = (struct docket_entry){
		.fault = {.id = inherits ? probed->open->fault.id : (*docket->next_id)++,
	                  .first_seen_ns = UINT64_MAX,
	                  .located_ns = docket->now_ns},
		.basis = basis};
	if (probed)
		probed->published = true;
	return entry;
}

static void announce(struct docket *docket, struct docket_entry *entry)
{
	entry->fault.revision++;
	docket->sink.changed(docket->sink.context, &entry->fault);
}

static bool is_news(const struct fault *shown, const struct fault *fault)
{
	return !shown->revision || shown->diagnosis.kind != fault->diagnosis.kind ||
	       shown->warning != fault->warning || shown->outages != fault->outages ||
	       shown->pausing.origin != fault->pausing.origin ||
	       fault->pausing.victims > shown->pausing.victims * 5 / 4 ||
	       !suspects_equal(&shown->suspects, &fault->suspects) ||
	       quotes_are_news(&shown->quotes, &fault->quotes);
}

bool docket_reviews(const struct docket *docket, const struct fault *fault)
{
	return docket->signs.any && (fault_accuses(fault) || fault->blindness == BLIND_OWN_LINK);
}

void docket_publish(struct docket *docket, struct docket_entry *entry, struct fault *fault,
                    bool changed)
{
	const struct fault *shown = &entry->fault;

	if (docket_reviews(docket, fault)) {
		quotes_gather(&docket->signs, fault, docket->now_ns);
		quotes_keep(docket->topology, &shown->quotes, fault);
	}
	if (!changed && !is_news(shown, fault))
		return;

	uint32_t adopted =
		docket->recall && !shown->revision ? recall_adopt(docket->recall, fault) : 0;

	fault->id = adopted ? adopted : shown->id;
	fault->revision = shown->revision;
	fault->open = true;
	fault->first_seen_ns = MIN_OF(fault->first_seen_ns, shown->first_seen_ns);
	fault->located_ns = shown->located_ns;
	entry->fault = *fault;
	announce(docket, entry);
}

void docket_close(struct docket *docket, struct docket_entry *entry, uint32_t merged_into,
                  uint64_t closed_ns)
{
	struct probed_fault *probed;

	entry->fault.open = false;
	entry->fault.closed_ns = closed_ns;
	entry->fault.merged_into = merged_into;
	announce(docket, entry);
	entry->fault.id = 0;
	for (uint32_t at = 0; (probed = docket_next_probed(docket, &at));)
		if (probed->entry == entry)
			probed->entry = NULL;
}

void docket_attach(struct docket *docket, struct probed_fault *probed, struct docket_entry *entry,
                   uint32_t anchor)
{
	struct docket_entry *old = probed->entry;

	if (old && old != entry && old->basis != BASIS_STORM &&
	    !docket_has_others(docket, probed)) {
		entry->fault.first_seen_ns =
			MIN_OF(entry->fault.first_seen_ns, old->fault.first_seen_ns);
		docket_close(docket, old, entry->fault.id, docket->now_ns);
	}
	probed->entry = entry;
	probed->anchor = anchor;
	probed->doubt_ns = 0;
}

struct docket_entry *docket_own_entry(struct docket *docket, struct probed_fault *probed,
                                      enum basis basis)
{
	struct docket_entry *entry = probed->entry;

	if (!entry || entry->basis == BASIS_STORM ||
	    (entry->basis == BASIS_CONGESTION && docket_has_others(docket, probed)))
		return docket_new_entry(docket, basis, probed);
	entry->basis = basis;
	entry->faulty_ns = 0;
	return entry;
}

struct docket_entry *docket_find_congestion(const struct docket *docket, uint32_t queue)
{
	for (const struct docket_entry *entry = docket->entries;
	     entry < docket->entries + docket->n_entries; entry++)
		if (entry->fault.id && entry->basis == BASIS_CONGESTION && entry->link == queue)
			return (struct docket_entry *)entry;
	return NULL;
}
