#include "localizer/jobs/briefing.h"

#define PAGES_PER_TICK 1024

static uint32_t count_pages(const struct briefing *briefing)
{
	return (briefing->n_links + FOCUS_PAGE_LINKS - 1) / FOCUS_PAGE_LINKS;
}

/* A new round goes on where the last one was, so that constant change starves no page. */
static void send_pages(struct briefing *briefing)
{
	for (unsigned i = 0; i < PAGES_PER_TICK && briefing->pages_due;
	     i++, briefing->pages_due--) {
		struct focus_page *page = batch_append(&briefing->to_prober, RECORD_FOCUS_PAGE);

		briefing->next_page = (briefing->next_page + 1) % count_pages(briefing);

		uint32_t first = briefing->next_page * FOCUS_PAGE_LINKS;

		*page = (struct focus_page){
			first, MIN_OF(briefing->n_links - first, FOCUS_PAGE_LINKS), {0}};
		memcpy(page->links, &briefing->links[first], page->count * sizeof(*page->links));
	}
	batch_flush(&briefing->to_prober);
}

/* An empty list is sent too. */
static void send_lists(struct briefing *briefing)
{
	struct batch_writer *writer = &briefing->to_prober;

	batch_begin(writer, RECORD_FOCUS_LANE);
	for (uint32_t i = 0; i < briefing->n_lanes; i++)
		*(struct focus_lane *)batch_append(writer, RECORD_FOCUS_LANE) = briefing->lanes[i];
	batch_send(writer);
	batch_begin(writer, RECORD_CONTAINER);
	for (uint32_t i = 0; i < briefing->n_containers; i++)
		*(struct container_target *)batch_append(writer, RECORD_CONTAINER) =
			briefing->containers[i];
	batch_send(writer);
}

void briefing_tick(struct briefing *briefing, uint64_t now_ns)
{
	bool begins = now_ns >= briefing->round_ns;

	if (begins) {
		briefing->pages_due = count_pages(briefing);
		briefing->round_ns = briefing->n_lanes || briefing->n_containers
		                             ? now_ns + FOCUS_REFRESH_NS
		                             : UINT64_MAX;
	}
	send_pages(briefing);
	if (begins)
		send_lists(briefing);
}
