#include "common/relay/hub.h"

#include <stdlib.h>

#include "common/flows/feed.h"
#include "common/model/counter_report.h"
#include "common/model/territory.h"

/* The servers' clocks are known no better than this, and nothing turns on less. */
#define DISORDER_MAX_NS (100 * NS_PER_MS)

struct waiting {
	struct waiting *next;
	uint64_t sent_ns;
	uint64_t batch[];
};

/* Reports that the localizer keeps one of. They hold nothing but 64-bit counts. */
struct totals {
	uint64_t ingest[sizeof(struct ingest_report) / sizeof(uint64_t)];
	uint64_t counters[sizeof(struct counter_report) / sizeof(uint64_t)];
};

struct spoke {
	struct trunk trunk;
	unsigned first_plane, n_planes;
	uint64_t reached_ns; /* all that it sent before has come, or never will */
	uint64_t delay_ns;
	struct waiting *first, *last;
	size_t queued_bytes;
	struct totals totals;
};

struct hub {
	const struct plane *fleet;
	unsigned n_fleet, n_spokes;
	struct parcel_sink sink;
	struct spoke spokes[FLEET_MAX];
	uint8_t leads[PLANES_MAX];
	struct waiting *given;
	uint64_t given_ns;
	struct totals totals;
	struct hub_counts counts;
	struct parcel parcel;
};

struct hub *hub_new(const struct topology *topology, const struct plane *fleet, unsigned n_fleet,
                    uint64_t run, struct parcel_sink sink)
{
	struct hub *hub = calloc(1, sizeof(*hub));

	if (!hub)
		return NULL;
	hub->fleet = fleet;
	hub->n_fleet = n_fleet;
	hub->sink = sink;
	for (unsigned i = 0; i < n_fleet; i++) {
		if (plane_begins_server(fleet, i)) {
			trunk_init(&hub->spokes[hub->n_spokes].trunk, topology, fleet, n_fleet,
			           run);
			hub->spokes[hub->n_spokes++].first_plane = i;
		}
		hub->spokes[hub->n_spokes - 1].n_planes++;
	}
	return hub;
}

void hub_free(struct hub *hub)
{
	if (!hub)
		return;
	for (unsigned i = 0; i < hub->n_spokes; i++) {
		for (struct waiting *next, *at = hub->spokes[i].first; at; at = next) {
			next = at->next;
			free(at);
		}
	}
	free(hub->given);
	free(hub);
}

/* Turns one server's counts into the sums over all. */
static void add_up(struct batch *batch, uint64_t *own, uint64_t *sums, size_t bytes)
{
	if (batch_bytes(batch) != sizeof(batch->header) + bytes)
		return;
	for (size_t i = 0; i < bytes / sizeof(uint64_t); i++) {
		sums[i] += batch->records[i] - own[i];
		own[i] = batch->records[i];
		batch->records[i] = sums[i];
	}
}

static void enqueue(struct hub *hub, struct spoke *spoke, const struct parcel *parcel)
{
	size_t bytes = batch_bytes(&parcel->batch);
	struct waiting *waiting = spoke->queued_bytes + bytes <= HUB_QUEUE_BYTES_MAX
	                                  ? malloc(sizeof(*waiting) + bytes)
	                                  : NULL;

	if (!waiting) {
		hub->counts.overflow++;
		return;
	}
	*waiting = (struct waiting){.sent_ns = parcel->envelope.sent_ns};
	memcpy(waiting->batch, &parcel->batch, bytes);
	*(spoke->first ? &spoke->last->next : &spoke->first) = waiting;
	spoke->last = waiting;
	spoke->queued_bytes += bytes;
}

static enum admission admit(struct hub *hub, struct spoke *spoke, enum channel channel,
                            struct parcel *parcel, size_t bytes, uint64_t now_ns)
{
	enum admission admission = trunk_admit(&spoke->trunk, channel, parcel, bytes, now_ns);
	struct batch *batch = &parcel->batch;

	if (!admission && channel == CHANNEL_MAIN) {
		spoke->reached_ns = MAX_OF(spoke->reached_ns, parcel->envelope.sent_ns);
		spoke->delay_ns = elapsed_ns(now_ns, parcel->envelope.sent_ns);
		/* The others went on without it, and will now wait for it again. */
		if (parcel->envelope.sent_ns + DISORDER_MAX_NS < hub->given_ns)
			return PARCEL_LATE;
	}
	if (admission || !parcel_has_batch(bytes))
		return admission;
	if (batch->header.plane >= spoke->n_planes)
		return PARCEL_MALFORMED;
	batch->header.plane += spoke->first_plane;
	if (batch->header.type == RECORD_INGEST_WORD)
		add_up(batch, spoke->totals.ingest, hub->totals.ingest, sizeof(hub->totals.ingest));
	if (batch->header.type == RECORD_COUNTER_REPORT)
		add_up(batch, spoke->totals.counters, hub->totals.counters,
		       sizeof(hub->totals.counters));
	if (channel == CHANNEL_MAIN)
		enqueue(hub, spoke, parcel);
	return PARCEL_ADMITTED;
}

enum admission hub_take(struct hub *hub, unsigned server, enum channel channel,
                        struct parcel *parcel, size_t bytes, uint64_t now_ns)
{
	enum admission admission = admit(hub, &hub->spokes[server], channel, parcel, bytes, now_ns);

	hub->counts.parcels[admission]++;
	return admission;
}

static bool is_heard(const struct spoke *spoke, uint64_t now_ns)
{
	return spoke->reached_ns && now_ns < spoke->reached_ns + TRUNK_LATE_NS;
}

const struct batch *hub_next(struct hub *hub, uint64_t now_ns)
{
	struct spoke *earliest = NULL;
	uint64_t until_ns = UINT64_MAX;

	free(hub->given);
	hub->given = NULL;
	for (struct spoke *spoke = hub->spokes; spoke < hub->spokes + hub->n_spokes; spoke++) {
		if (!spoke->first && is_heard(spoke, now_ns))
			until_ns = MIN_OF(until_ns, spoke->reached_ns);
		if (spoke->first && (!earliest || spoke->first->sent_ns < earliest->first->sent_ns))
			earliest = spoke;
	}
	if (!earliest || earliest->first->sent_ns > until_ns)
		return NULL;

	const struct batch *batch = (const void *)earliest->first->batch;

	hub->given = earliest->first;
	hub->given_ns = MAX_OF(hub->given_ns, hub->given->sent_ns);
	earliest->first = hub->given->next;
	earliest->queued_bytes -= batch_bytes(batch);
	return batch;
}

/* Traces and containers are addressed to a plane's first seat, and its lead stands in for that. */
static unsigned addressee(const struct hub *hub, const struct batch_header *header)
{
	const struct plane *named = &hub->fleet[header->plane];
	unsigned lead = hub->leads[named->number];
	unsigned seat = named->seat == 0 ? lead : named->seat == lead ? 0 : named->seat;

	if (header->type == RECORD_SHADOW_FLOW || header->type == RECORD_CONTAINER)
		for (unsigned i = 0; i < hub->n_fleet; i++)
			if (hub->fleet[i].number == named->number && hub->fleet[i].seat == seat)
				return i;
	return header->plane;
}

void hub_order(struct hub *hub, const struct batch *batch, uint64_t now_ns)
{
	unsigned plane = addressee(hub, &batch->header), server = hub->n_spokes - 1;
	const struct roll_call *roll = (const void *)batch->records;

	if (batch->header.type == RECORD_ROLL && batch->header.count)
		hub->leads[hub->fleet[plane].number] = territory_lead(*roll);
	while (hub->spokes[server].first_plane > plane)
		server--;

	size_t bytes =
		trunk_wrap(&hub->spokes[server].trunk, CHANNEL_MAIN, batch, &hub->parcel, now_ns);

	hub->parcel.batch.header.plane = plane - hub->spokes[server].first_plane;
	hub->sink.send(hub->sink.context, server, &hub->parcel, bytes);
}

void hub_tick(struct hub *hub, uint64_t now_ns)
{
	for (unsigned server = 0; server < hub->n_spokes; server++) {
		struct trunk *trunk = &hub->spokes[server].trunk;

		if (trunk_needs_heartbeat(trunk, now_ns))
			hub->sink.send(hub->sink.context, server, &hub->parcel,
			               trunk_wrap(trunk, CHANNEL_MAIN, NULL, &hub->parcel, now_ns));
	}
}

struct hub_counts hub_counts(const struct hub *hub, uint64_t now_ns)
{
	struct hub_counts counts = hub->counts;

	for (const struct spoke *spoke = hub->spokes; spoke < hub->spokes + hub->n_spokes;
	     spoke++) {
		counts.missing += spoke->trunk.missing;
		if (is_heard(spoke, now_ns))
			counts.delay_ns = MAX_OF(counts.delay_ns, spoke->delay_ns);
	}
	return counts;
}
