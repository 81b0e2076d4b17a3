#include "localizer/locate/locator.h"

#include <stdlib.h>

#include "localizer/locate/audit.h"
#include "localizer/locate/sizing.h"

#define WATCH_INTERVAL_NS (200 * NS_PER_MS)
#define SIGHT_INTERVAL_NS (250 * NS_PER_MS)
/* Passes come before the losses of the same time. Weighed alone, they would look like a repair. */
#define LOSSES_FOLLOW_NS (2 * NS_PER_MS)
#define STALL_NS NS_PER_S

static bool start_inquiry(struct locator *locator, struct health *health, struct ledger *ledger,
                          struct inquiry *inquiry)
{
	const struct locator_settings *settings = &locator->settings;

	return !ledger_init(ledger, health, docket_feed(&locator->docket, ledger),
	                    settings->clear_after_ns, &locator->next_fault_id) &&
	       !inquiry_init(inquiry, health, ledger, locator->routes, settings->planes,
	                     settings->n_planes);
}

/* What is judged from one place in a plane follows its lead, and each pulse follows its holder. */
static void follow_roll(struct locator *locator, unsigned number)
{
	const struct topology *topology = locator->settings.topology;
	const struct seating *seating = &locator->roster.seatings[number];
	const struct sight *lead = seating->sights[territory_lead(seating->roll)];

	health_set_lead(&locator->health, lead->plane, lead->switches);
	outage_sort_outward(&locator->outage);
	reach_forget(&locator->vigil.reach);
	vigil_void(&locator->vigil);
	for (uint32_t id = 0; id < topology->n_nodes; id++) {
		uint32_t first = topology_first_switch(topology, id);

		if (topology_is_switch(topology, first) && lead->switches[first])
			pulses_hand_over(
				&locator->pulses, id,
				roster_holder_of_switch(&locator->roster, first)->plane->index);
	}
}

struct locator *locator_new(const struct locator_settings *settings, struct locator_sinks sinks,
                            uint64_t now_ns)
{
	const struct topology *topology = settings->topology;
	struct locator *locator = calloc(1, sizeof(*locator));

	if (!locator)
		return NULL;
	locator->settings = *settings;
	locator->sinks = sinks;
	locator->ticked_ns = now_ns;
	locator->watchlist.topology = topology;
	locator->routes = routes_new(topology);
	locator->next_fault_id = MAX_OF(settings->first_fault_id, 1);
	locator->delays.inquiry.of_delays = true;
	locator->loops = (struct loops){
		.health = &locator->health, .ledger = &locator->ledger, .routes = locator->routes};
	locator->inquiry.loops = &locator->loops;
	locator->strays.health = &locator->health;
	locator->strays.ledger = &locator->ledger;
	if (!locator->routes ||
	    docket_init(&locator->docket, topology, sinks.faults, settings->clear_after_ns,
	                &locator->next_fault_id) ||
	    recall_init(&locator->recall, topology) ||
	    overlay_init(&locator->overlay, &locator->docket) ||
	    health_init(&locator->health, topology, settings->planes, settings->n_planes) ||
	    health_init_delays(&locator->delays.health, &locator->health) ||
	    pulses_init(&locator->pulses, &locator->health, settings->planes, settings->n_planes) ||
	    outage_init(&locator->outage, &locator->pulses, &locator->ledger) ||
	    !start_inquiry(locator, &locator->health, &locator->ledger, &locator->inquiry) ||
	    !start_inquiry(locator, &locator->delays.health, &locator->delays.ledger,
	                   &locator->delays.inquiry) ||
	    vigil_init(&locator->vigil, &locator->health, &locator->ledger,
	               &locator->inquiry.evidence, &locator->strays, settings->planes,
	               settings->n_planes))
		goto fail;
	locator->docket.recall = &locator->recall;
	locator->vigil.pulses = &locator->pulses;
	routes_fill(locator->routes);
	for (unsigned i = 0; i < settings->n_planes; i++) {
		struct locator_plane *plane = &locator->planes[i];

		batch_writer_init(&plane->to_prober, sinks.probers, topology, i, settings->epoch);
		if (sight_init(&plane->sight, topology, &settings->planes[i], now_ns) ||
		    (settings->planes[i].server &&
		     roster_enlist(&locator->roster, &locator->health, &plane->sight)))
			goto fail;
	}
	for (unsigned number = 0; number < locator->roster.n_seatings; number++)
		follow_roll(locator, number);
	return locator;
fail:
	locator_free(locator);
	return NULL;
}

void locator_free(struct locator *locator)
{
	if (!locator)
		return;
	for (unsigned i = 0; i < locator->settings.n_planes; i++)
		sight_fini(&locator->planes[i].sight);
	roster_fini(&locator->roster);
	vigil_fini(&locator->vigil);
	outage_fini(&locator->outage);
	pulses_fini(&locator->pulses);
	inquiry_fini(&locator->delays.inquiry);
	ledger_fini(&locator->delays.ledger);
	health_fini(&locator->delays.health);
	inquiry_fini(&locator->inquiry);
	ledger_fini(&locator->ledger);
	health_fini(&locator->health);
	recall_fini(&locator->recall);
	overlay_fini(&locator->overlay);
	docket_fini(&locator->docket);
	routes_free(locator->routes);
	free(locator);
}

static void handle_path(struct locator *locator, const struct path_record *record, unsigned plane,
                        uint64_t now_ns)
{
	if (record->reason == PATH_LOOPED)
		loops_add(&locator->loops, record, now_ns);
	else if (record->reason == PATH_STRAYED)
		strays_add(&locator->strays, record, now_ns);
	else if (record->reason == PATH_SLOW)
		inquiry_add_path(&locator->delays.inquiry, record, now_ns);
	else if (record->reason != PATH_LOST || (!outage_explains(&locator->outage, record) &&
	                                         sampler_takes_loss(&locator->health.sampler)))
		inquiry_add_path(&locator->inquiry, record, now_ns);
	if (locator->sinks.path)
		locator->sinks.path(locator->sinks.path_context, record, plane);
}

static void end_report(struct locator *locator, unsigned plane, uint64_t now_ns)
{
	sampler_adjust(&locator->health.sampler, now_ns);
	if (pulses_take(&locator->pulses, plane, now_ns) &&
	    outage_review(&locator->outage, now_ns)) {
		inquiry_void(&locator->inquiry);
		vigil_void(&locator->vigil);
	}
}

static void handle_record(struct locator *locator, const struct batch *batch, uint32_t i,
                          uint64_t now_ns)
{
	struct sight *sight = &locator->planes[batch->header.plane].sight;
	const void *records = batch->records;

	switch (batch->header.type) {

	case RECORD_STREAM:
		health_add_stream(&locator->health, sight->plane->seat,
		                  (const struct stream_record *)records + i);
		break;
	case RECORD_PATH:
		handle_path(locator, (const struct path_record *)records + i, batch->header.plane,
		            now_ns);
		break;
	case RECORD_COLLECTOR_REPORT:
		sight->collector = ((const struct collector_report *)records)[i];
		sight->collector_ns = now_ns;
		end_report(locator, batch->header.plane, now_ns);
		break;
	case RECORD_PROBER_REPORT:
		sight->prober = ((const struct prober_report *)records)[i];
		sight->prober_ns = now_ns;
		if (sight->prober.job_rate)
			pulses_note_uneven(&locator->pulses, batch->header.plane, now_ns);
		break;
	case RECORD_CONTAINER_RESULT:
		overlay_add_result(&locator->overlay, (const struct container_result *)records + i,
		                   now_ns);
		break;
	default:
		break;
	}
}

/* Counters come in a sequence of their own, and a gap in it only leaves them unknown for longer. */
static bool handle_counters(struct signs *signs, const struct batch *batch, uint64_t now_ns)
{
	const void *records = batch->records;
	enum record_type type = batch->header.type;

	for (uint32_t i = 0; type == RECORD_READING && i < batch->header.count; i++)
		signs_add_reading(signs, (const struct port_reading *)records + i, now_ns);
	for (uint32_t i = 0; type == RECORD_DISCARD && i < batch->header.count; i++)
		signs_add_notice(signs, (const struct discard_notice *)records + i, now_ns);
	return type == RECORD_READING || type == RECORD_DISCARD;
}

void locator_handle(struct locator *locator, const struct batch *batch, uint64_t now_ns)
{
	const struct batch_header *header = &batch->header;

	locator->docket.now_ns = now_ns;
	if (handle_counters(&locator->docket.signs, batch, now_ns) ||
	    header->plane >= locator->settings.n_planes)
		return;

	struct locator_plane *plane = &locator->planes[header->plane];

	if (header->type != RECORD_PROBER_REPORT && header->type != RECORD_CONTAINER_RESULT &&
	    !batch_follows(&plane->position, header)) {
		locator->gaps += plane->sight.collector_ns != 0;
		inquiry_void(&locator->inquiry);
		inquiry_void(&locator->delays.inquiry);
		vigil_void(&locator->vigil);
		pulses_void(&locator->pulses);
	}
	if (header->type == RECORD_PATH || header->type == RECORD_COLLECTOR_REPORT)
		locator->losses_due_ns = 0;
	if (header->type == RECORD_TALLY) {
		if (!locator->losses_due_ns)
			locator->losses_due_ns = now_ns + LOSSES_FOLLOW_NS;
		health_add_tallies(&locator->health, &locator->delays.health,
		                   (const void *)batch->records, header->count, now_ns);
		return;
	}
	for (uint32_t i = 0; i < header->count; i++)
		handle_record(locator, batch, i, now_ns);
}

size_t locator_list_open(const struct locator *locator, struct fault open[OPEN_FAULTS_MAX])
{
	size_t count = docket_list_open(&locator->docket, open, OPEN_FAULTS_MAX);

	count += overlay_list_open(&locator->overlay, open + count, OPEN_FAULTS_MAX - count);
	return count + recall_list_open(&locator->recall, open + count, OPEN_FAULTS_MAX - count);
}

static bool in_plane(const struct locator *locator, const struct locator_plane *plane,
                     uint32_t link)
{
	return plane->sight.switches[locator->settings.topology->links[link].from];
}

static void send_watches(struct locator *locator, uint64_t now_ns)
{
	struct watchlist *list = &locator->watchlist;
	uint32_t before = list->count;

	locator->watched_ns = now_ns;
	list->count = 0;
	inquiry_list_watches(&locator->inquiry, list);
	inquiry_list_watches(&locator->delays.inquiry, list);
	sizing_list_watches(&locator->ledger, list);
	vigil_list_watches(&locator->vigil, list);
	for (unsigned i = 0; i < locator->settings.n_planes && (before || list->count); i++) {
		struct locator_plane *plane = &locator->planes[i];

		batch_begin(&plane->to_prober, RECORD_WATCH);
		for (uint32_t j = 0; j < list->count; j++)
			if (in_plane(locator, plane, list->watches[j].link))
				*(struct watch *)batch_append(&plane->to_prober, RECORD_WATCH) =
					list->watches[j];
		batch_send(&plane->to_prober);
	}
}

static void call_roll(struct locator *locator, uint64_t now_ns)
{
	struct roster *roster = &locator->roster;

	for (unsigned number = 0; number < roster->n_seatings; number++) {
		const struct seating *seating = &roster->seatings[number];

		if (roster_call(roster, number, now_ns))
			follow_roll(locator, number);
		for (unsigned seat = 0; seat < seating->n_seats; seat++) {
			struct batch_writer *writer =
				&locator->planes[seating->sights[seat]->plane->index].to_prober;

			*(struct roll_call *)batch_append(writer, RECORD_ROLL) = seating->roll;
			batch_flush(writer);
		}
	}
	/* A cable may be silent only because the server that probes it is. */
	if (roster_is_unsettled(roster))
		vigil_void(&locator->vigil);
}

void locator_tick(struct locator *locator, uint64_t now_ns)
{
	bool stalled = elapsed_ns(now_ns, locator->ticked_ns) > STALL_NS;

	locator->ticked_ns = now_ns;
	docket_tick(&locator->docket, now_ns);
	recall_tick(locator, now_ns);
	ledger_tick(&locator->ledger, now_ns);
	if (now_ns >= locator->losses_due_ns) {
		inquiry_tick(&locator->inquiry, now_ns);
		audit_tick(&locator->inquiry, now_ns);
	}
	ledger_tick(&locator->delays.ledger, now_ns);
	inquiry_tick(&locator->delays.inquiry, now_ns);
	audit_tick(&locator->delays.inquiry, now_ns);
	strays_tick(&locator->strays, now_ns);
	sizing_tick(&locator->health, &locator->ledger, now_ns);
	if (vigil_tick(&locator->vigil, now_ns) || locator->inquiry.solved_ns == now_ns ||
	    now_ns >= locator->watched_ns + WATCH_INTERVAL_NS)
		send_watches(locator, now_ns);
	if (!stalled && now_ns < locator->sight_ns + SIGHT_INTERVAL_NS)
		return;
	locator->sight_ns = now_ns;
	for (unsigned i = 0; i < locator->settings.n_planes; i++) {
		struct sight *sight = &locator->planes[i].sight;

		/* What we did not hear while we were stopped was not silent. */
		if (stalled)
			sight->awake_ns = now_ns;
		sight_tick(sight, &locator->outage, locator->routes,
		           inquiry_has_strong_lead(&locator->inquiry), now_ns);
	}
	call_roll(locator, now_ns);
}
