#include "localizer/locate/sizing.h"

#define SEARCH_NS (5 * NS_PER_S)
#define SEARCH_RATE 300

static bool is_searching(const struct open_fault *entry)
{
	return entry->fault.id && entry->fault.diagnosis.kind == KIND_MTU && !entry->search.ended;
}

void sizing_note_loss(const struct health *health, struct open_fault *entry,
                      const struct path_record *record)
{
	uint32_t bytes = blame_bytes_at(health->topology, record, entry->fault.suspects.list[0]);

	entry->search.ipv6 = record->probe.marks & MARK_IPV6;
	/* A packet of a size that passes was lost to something else. */
	if (is_searching(entry) && entry->search.ends_ns && bytes > entry->search.passing &&
	    outcome_is_large_at(&record->probe, bytes))
		entry->search.failing = MIN_OF(entry->search.failing, bytes);
}

/* The largest size that passed the suspect's own links since the last call; a bundle's may not
 * have. */
static uint32_t take_largest(struct health *health, struct component suspect)
{
	uint32_t largest = 0;

	for (uint32_t i = 0; i < component_n_links(health->topology, suspect); i++) {
		struct segment_health *segment =
			&health->segments[component_link(health->topology, suspect, i)];

		largest = MAX_OF(largest, segment->largest);
		segment->largest = 0;
	}
	return largest;
}

static void advance(struct health *health, struct ledger *ledger, struct open_fault *entry,
                    uint64_t now_ns)
{
	struct size_search *search = &entry->search;
	uint32_t largest = take_largest(health, entry->fault.suspects.list[0]);

	if (!search->ends_ns) {
		*search = (struct size_search){.failing = entry->fault.diagnosis.detail,
		                               .ends_ns = now_ns + SEARCH_NS,
		                               .ipv6 = search->ipv6};
		return;
	}
	search->passing = MAX_OF(search->passing, largest);
	/* The smallest loss so far was not this fault's, so the search goes on above it. */
	if (search->passing >= search->failing)
		search->failing = UINT16_MAX;
	if (search->passing + 1 < search->failing && now_ns < search->ends_ns)
		return;
	search->ended = true;
	if (search->failing == UINT16_MAX)
		return;
	entry->fault.diagnosis.detail = search->failing;
	entry->fault.passing_bytes = search->passing;
	ledger_announce(ledger, entry);
}

void sizing_tick(struct health *health, struct ledger *ledger, uint64_t now_ns)
{
	for (uint32_t i = 0; i < ledger->n_entries; i++)
		if (is_searching(&ledger->entries[i]))
			advance(health, ledger, &ledger->entries[i], now_ns);
}

void sizing_list_watches(const struct ledger *ledger, struct watchlist *list)
{
	for (const struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++) {
		uint32_t first = list->count;
		uint32_t header_bytes = entry->search.ipv6 ? IPV6_BYTES : IPV4_BYTES;

		if (!is_searching(entry) || !entry->search.ends_ns)
			continue;
		watchlist_add_suspects(list, &entry->fault.suspects, SEARCH_RATE);
		/* A probe may have shed its tunnels' headers by the time that it gets there. */
		for (struct watch *watch = list->watches + first;
		     watch < list->watches + list->count; watch++) {
			watch->min_bytes = MAX_OF(entry->search.passing,
			                          small_probe_bytes(entry->search.ipv6)) +
			                   1;
			watch->max_bytes =
				MIN_OF(entry->search.failing + PROBE_TUNNELS_MAX * header_bytes,
			               UINT16_MAX);
		}
	}
}
