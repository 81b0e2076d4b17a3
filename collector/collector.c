#include "collector/collector.h"

#include <stdlib.h>

#include "collector/circle.h"
#include "collector/gate.h"
#include "collector/intake.h"
#include "collector/judge.h"
#include "collector/lore.h"
#include "collector/memory.h"
#include "collector/shadow.h"
#include "collector/tallies.h"
#include "collector/timing.h"

/* Odd probes wait for the next report, which comes early if this many are waiting. */
#define WAITING_PATHS_MAX 4096
/*
 * The localizer weighs a place's latest few hundred losses against the passes between them. If one
 * report held them all, every place that they touch would look dead, a whole switch too.
 */
#define RUN_PATHS_MAX 64
#define RUN_SPAN_MIN_NS NS_PER_MS
#define REROUTE_DOUBT_NS (5 * NS_PER_S)
#define TIMELY_RUN_MIN 2
/* So many probes ahead, the cache is asked for a flow, and then for the counts on its path. */
#define FLOW_AHEAD 6
#define COUNTS_AHEAD 2

/* Exploring finds new paths without end, so a report carries only so many of each sort. */
static const uint32_t paths_per_report[PATH_REASONS] = {
	[PATH_NEW] = 8,           [PATH_CHANGED] = 256,
	[PATH_LOST] = UINT32_MAX, [PATH_RECOVERED] = UINT32_MAX,
	[PATH_SLOW] = 256,        [PATH_LOOPED] = 64,
	[PATH_STRAYED] = 64};

struct collector {
	const struct topology *topology;
	const struct plane *plane;
	struct gate gate;
	struct intake intake;
	struct joined joined; /* of the probe being judged */
	struct streams streams;
	struct tallies tallies;
	struct memory memory;
	struct timing timing;
	struct shadow_copies shadows;
	uint64_t timely_run; /* answers since the last late one */

	uint64_t trusted_ns; /* probes sent earlier are void */
	uint64_t ticked_ns, report_ns;
	struct path_record waiting[WAITING_PATHS_MAX];
	uint32_t n_waiting, n_by_reason[PATH_REASONS];
	struct collector_report report;
	struct batch_writer to_prober, to_localizer;
};

struct collector *collector_new(const struct topology *topology, const struct plane *plane,
                                struct collector_sinks sinks, uint64_t epoch, uint64_t now_ns)
{
	struct collector *collector = calloc(1, sizeof(*collector));

	if (!collector)
		return NULL;
	collector->topology = topology;
	collector->plane = plane;
	gate_init(&collector->gate, topology, plane, &collector->report);
	collector->trusted_ns = collector->ticked_ns = now_ns;
	batch_writer_init(&collector->to_prober, sinks.prober, topology, plane->index, epoch);
	batch_writer_init(&collector->to_localizer, sinks.localizer, topology, plane->index, epoch);
	if (intake_init(&collector->intake, topology, plane, plane_probes_in_flight(plane),
	                &collector->streams, &collector->report) ||
	    streams_init(&collector->streams, topology) ||
	    tallies_init(&collector->tallies, topology) ||
	    timing_init(&collector->timing, topology, plane) ||
	    shadow_copies_init(&collector->shadows, topology, plane, &collector->streams) ||
	    memory_init(&collector->memory, topology, plane, &collector->streams)) {
		collector_free(collector);
		return NULL;
	}
	return collector;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	memory_fini(&collector->memory);
	shadow_copies_fini(&collector->shadows);
	timing_fini(&collector->timing);
	tallies_fini(&collector->tallies);
	streams_fini(&collector->streams);
	intake_fini(&collector->intake);
	free(collector);
}

void collector_inherit(struct collector *collector, const struct collector *elder)
{
	struct translation translation;

	collector->report = elder->report;
	memcpy(collector->timing.usual_ns, elder->timing.usual_ns, sizeof(elder->timing.usual_ns));
	if (translation_init(&translation, elder->topology, collector->topology) == 0) {
		streams_inherit(&collector->streams, &elder->streams, &translation);
		if (plane_probes_alike(collector->plane, elder->plane))
			memory_inherit(&collector->memory, &elder->memory, &translation,
			               elder->ticked_ns);
	}
	translation_fini(&translation);
}

void collector_set_spill(struct collector *collector, struct spill spill)
{
	collector->gate.spill = spill;
}

struct collector_mind collector_mind(struct collector *collector)
{
	return (struct collector_mind){&collector->memory, &collector->timing, &collector->report};
}

void collector_void(struct collector *collector, uint64_t now_ns)
{
	collector->trusted_ns = now_ns;
	collector->report.port.own_drops++;
}

void collector_receive(struct collector *collector, const uint8_t *const frames[],
                       const uint16_t lengths[], unsigned count, uint64_t now_ns)
{
	struct admitted admitted;

	gate_decode(&collector->gate, frames, lengths, count, &admitted);
	gate_shed(&collector->gate, now_ns, &admitted);
	intake_add(&collector->intake, admitted.copies, admitted.n_copies, now_ns);
	for (unsigned i = 0; i < admitted.n_others; i++)
		collector_receive_other(collector, admitted.others[i]);
}

void collector_receive_other(struct collector *collector, struct cursor frame)
{
	if (!shadow_copies_receive(&collector->shadows, frame))
		collector->report.port.drops[DROP_NOT_PROBE]++;
}

void collector_add_arrivals(struct collector *collector, const struct collector_report *counts,
                            const struct stream_record *streams)
{
	gate_add_counts(&collector->report, counts);
	if (streams)
		streams_add_arrivals(&collector->streams, streams);
}

static void report_probes(struct collector *collector)
{
	struct batch_writer *writer = &collector->to_localizer;

	tallies_report(&collector->tallies, writer);
	for (uint32_t i = 0; i < collector->n_waiting; i++)
		*(struct path_record *)batch_append(writer, RECORD_PATH) = collector->waiting[i];
	collector->n_waiting = 0;
	batch_flush(writer);
}

/* Streams and tallies go first: the localizer weighs each lost probe against them. */
static void report(struct collector *collector)
{
	struct batch_writer *writer = &collector->to_localizer;

	streams_report(&collector->streams, writer);
	report_probes(collector);
	memset(collector->n_by_reason, 0, sizeof(collector->n_by_reason));
	collector->report.unstable = collector->memory.resolver.unstable;
	collector->report.shedding =
		shedding_level(&collector->gate.shedding, collector->ticked_ns);
	collector->report.port.batches_dropped = writer->dropped + collector->to_prober.dropped;
	*(struct collector_report *)batch_append(writer, RECORD_COLLECTOR_REPORT) =
		collector->report;
	batch_flush(writer);
}

static void fill_record(const struct collector *collector, const struct outcome *outcome,
                        const struct recollection *recalled, enum path_reason reason,
                        struct path_record *record)
{
	*record = (struct path_record){.probe = *outcome,
	                               .path = recalled->resolved->path,
	                               .seen = recalled->seen,
	                               .stray = recalled->stray,
	                               .reason = reason,
	                               .partial = recalled->resolved->partial,
	                               .unstable = collector->memory.resolver.unstable};
}

/* Returns the record for further details, or NULL if there are too many of its sort. */
static struct path_record *tell_localizer(struct collector *collector,
                                          const struct outcome *outcome,
                                          const struct recollection *recalled,
                                          enum path_reason reason)
{
	if (collector->n_by_reason[reason]++ >= paths_per_report[reason]) {
		collector->report.paths_skipped++;
		return NULL;
	}
	if (collector->n_waiting == WAITING_PATHS_MAX)
		report(collector);
	else if (reason == PATH_LOST && collector->n_waiting >= RUN_PATHS_MAX &&
	         outcome->sent_ns >= collector->waiting[0].probe.sent_ns + RUN_SPAN_MIN_NS)
		report_probes(collector);
	fill_record(collector, outcome, recalled, reason,
	            &collector->waiting[collector->n_waiting]);
	return &collector->waiting[collector->n_waiting++];
}

/* Few probes need this: those that were large, late or not seen at every hop. */
static void note_details(struct tallies *tallies, const struct outcome *outcome,
                         const struct recollection *recalled, uint32_t hops, bool timely)
{
	const struct path *path = &recalled->resolved->path;

	for (; hops; hops &= hops - 1) {
		unsigned i = __builtin_ctz(hops);

		if (path->hops[i].segment == NONE)
			continue;

		struct tally *tally = tallies_details(tallies, path->hops[i].segment);
		unsigned bytes = outcome_bytes_on(outcome, path_leg_of(path, i));

		tally->presumed += !(recalled->witnessed >> i & 1);
		tally->untimely += !timely;
		if (!outcome_is_large_at(outcome, bytes))
			continue;

		uint8_t *large = &tally->large[outcome->variant.pattern % PROBE_PATTERNS];

		*large += *large < UINT8_MAX;
		tally->largest = MAX_OF(tally->largest, bytes);
	}
}

/* An answer proves the whole path, and a copy proves it as far as its switch. */
static void credit(struct collector *collector, const struct outcome *outcome,
                   const struct recollection *recalled, bool timely)
{
	const struct path *path = &recalled->resolved->path;
	bool answered = outcome->result == RESULT_ANSWERED;
	bool fresh = recalled->news == NEWS_FIRST || collector->memory.resolver.unstable;
	unsigned n_large = outcome_is_large(outcome) ? path->leg_starts[LEG_REPLY] : 0;
	unsigned n_proven = answered ? path->n_hops : hops_through_last(recalled->seen);
	uint32_t detailed = (timely ? ~recalled->witnessed : UINT32_MAX) | ((1U << n_large) - 1);

	/* A tunnel has no ports, so a new flow's outer legs may well go the old way. */
	tallies_pass(&collector->tallies, path->hops, n_proven,
	             fresh ? path->leg_starts[LEG_BARE] : PATH_HOPS_MAX);
	note_details(&collector->tallies, outcome, recalled, detailed & ((1U << n_proven) - 1),
	             timely);
	if (answered)
		streams_expect(&collector->streams, path, n_large, recalled->seen);
}

static void publish_path(struct collector *collector, const struct outcome *outcome,
                         const struct recollection *recalled)
{
	bool unstable = collector->memory.resolver.unstable;

	if (outcome->retries)
		tell_localizer(collector, outcome, recalled, PATH_RECOVERED);
	else if (recalled->news >= NEWS_FIRST)
		tell_localizer(collector, outcome, recalled,
		               recalled->news == NEWS_CHANGED && !unstable ? PATH_CHANGED
		                                                           : PATH_NEW);
	/* Where paths do not last, the prober only needs to forget those that it has. */
	bool wanted = outcome->marks & MARK_WANTS_PATH;

	if (unstable ? !wanted : wanted || recalled->news != NEWS_NONE)
		fill_record(collector, outcome, recalled, PATH_NEW,
		            batch_append(&collector->to_prober, RECORD_PATH));
}

static void retire_answered(struct collector *collector, const struct outcome *outcome,
                            const struct joined *joined, const struct recollection *recalled)
{
	uint32_t delay_ns = timing_judge(&collector->timing, outcome, joined);
	bool doubtful = delay_ns && timing_may_be_own(&collector->timing, outcome, delay_ns);
	/* Late answers in a row most likely met a passing queue, unless their paths were slow
	 * before. */
	bool slow = delay_ns && !doubtful &&
	            (recalled->flow->was_slow || collector->timely_run >= TIMELY_RUN_MIN ||
	             collector->memory.resolver.unstable);
	struct path_record *record;

	if (!doubtful)
		recalled->flow->was_slow = delay_ns;
	collector->timely_run = delay_ns ? 0 : collector->timely_run + 1;
	credit(collector, outcome, recalled, delay_ns == 0);
	publish_path(collector, outcome, recalled);
	if (slow && (record = tell_localizer(collector, outcome, recalled, PATH_SLOW))) {
		record->delay_ns = delay_ns;
		record->unplaced = true;
		timing_place(&collector->timing, joined, recalled->flow, record);
	}
}

/* A new tunnel is presumed to go the shortest way, which a recent reroute may have closed. */
static bool is_outdated(const struct memory *memory, const struct outcome *outcome,
                        const struct recollection *recalled)
{
	enum leg leg = path_leg_of(&recalled->resolved->path, hops_through_last(recalled->seen));

	return recalled->flow->reroutes != memory->reroutes ||
	       (leg < LEG_BARE && !recalled->flow->answered && memory->rerouted_ns &&
	        outcome->sent_ns < memory->rerouted_ns + REROUTE_DOUBT_NS);
}

static void retire_unanswered(struct collector *collector, const struct outcome *outcome,
                              const struct joined *joined, struct recollection *recalled)
{
	/* Copies that were cut short look intact whatever happened to the rest of the probe. */
	bool unplaced =
		outcome->result == RESULT_DAMAGED && !joined->damaged && outcome_is_large(outcome);
	struct path_record *record;

	if (unplaced)
		recalled->seen = 0;
	credit(collector, outcome, recalled, false);
	if (outcome->result != RESULT_UNANSWERED &&
	    (record = tell_localizer(collector, outcome, recalled, PATH_LOST))) {
		record->damaged = joined->damaged || outcome->result == RESULT_DAMAGED;
		record->unplaced = unplaced;
		record->outdated = is_outdated(&collector->memory, outcome, recalled);
	}
}

/* A loop is no path to remember, and proves nothing of the links on it. */
static bool retire_looped(struct collector *collector, const struct outcome *outcome,
                          const struct sightings *sightings)
{
	const struct topology *topology = collector->topology;
	uint32_t uplink = topology->nics[collector->plane->prober_nic].uplink;
	struct resolved circle = {.path.hops = {{uplink, topology->links[uplink].to}}};
	struct recollection recalled = {.resolved = &circle, .stray.from = NONE};

	/* Sprayed, a probe escapes from a loop at its first or second turn. */
	if (!circle_find(topology, sightings, collector->memory.resolver.unstable ? 2 : 3,
	                 &circle.path))
		return false;
	recalled.seen = 1U << (circle.path.n_hops - 1);
	tell_localizer(collector, outcome, &recalled, PATH_LOOPED);
	return true;
}

static void retire(struct collector *collector, const struct outcome *outcome,
                   const struct joined *joined, uint64_t now_ns)
{
	bool answered = outcome->result == RESULT_ANSWERED;
	bool shed = !shedding_spared(&collector->gate.shedding, outcome->id, outcome->sent_ns);

	collector->report.probes_shed += shed;
	if (shed || outcome->result == RESULT_VOID || outcome->sent_ns < collector->trusted_ns ||
	    outcome->flow >= collector->memory.n_flows) {
		collector->report.results[RESULT_VOID]++;
		return;
	}
	collector->report
		.results[outcome->result == RESULT_DAMAGED ? RESULT_LOST : outcome->result]++;
	collector->report.judged_ns = outcome->sent_ns;
	if ((!answered || collector->memory.resolver.unstable) &&
	    retire_looped(collector, outcome, &joined->sightings))
		return;

	struct recollection recalled =
		memory_update(&collector->memory, outcome, &joined->sightings, now_ns);

	if (recalled.stray.from != NONE)
		tell_localizer(collector, outcome, &recalled, PATH_STRAYED);
	if (answered)
		retire_answered(collector, outcome, joined, &recalled);
	else
		retire_unanswered(collector, outcome, joined, &recalled);
}

PREFETCHER prefetch_counts(const struct collector *collector, uint32_t flow)
{
	if (flow >= collector->memory.n_flows)
		return;

	const struct path *path = &collector->memory.flows[flow].resolved.path;

	for (const struct hop *hop = path->hops; hop < path->hops + path->n_hops; hop++) {
		if (hop->segment != NONE)
			tallies_prefetch(&collector->tallies, hop->segment);
		if (hop->to < collector->streams.n_switches)
			__builtin_prefetch(collector->streams.records[hop->to].due, 1);
	}
}

/* The flow that an outcome will need, or NONE. */
static inline uint32_t flow_ahead(const struct collector *collector, const struct batch *batch,
                                  uint32_t at)
{
	const struct outcome *outcome =
		(const struct outcome *)batch->records + MIN_OF(at, batch->header.count - 1);

	return shedding_spared(&collector->gate.shedding, outcome->id, outcome->sent_ns)
	               ? outcome->flow
	               : NONE;
}

void collector_judge(struct collector *collector, const struct batch *batch,
                     struct joined_source source, uint64_t now_ns)
{
	const struct outcome *outcomes = (const void *)batch->records;
	uint32_t count = batch->header.type == RECORD_OUTCOME ? batch->header.count : 0;

	for (uint32_t i = 0; i < count; i++) {
		memory_prefetch(&collector->memory, flow_ahead(collector, batch, i + FLOW_AHEAD));
		prefetch_counts(collector, flow_ahead(collector, batch, i + COUNTS_AHEAD));
		retire(collector, &outcomes[i], source.take(source.context, outcomes[i].id),
		       now_ns);
	}
	batch_flush(&collector->to_prober);
	if (batch->header.type == RECORD_SHADOW_NOTICE)
		shadow_copies_report(&collector->shadows, batch,
		                     collector->memory.resolver.unstable, &collector->to_localizer);
}

static const struct joined *take_joined(void *context, uint32_t id)
{
	struct collector *collector = context;

	join_take(&collector->intake.join, id, &collector->joined);
	return &collector->joined;
}

void collector_handle(struct collector *collector, const struct batch *batch, uint64_t now_ns)
{
	collector_judge(collector, batch, (struct joined_source){take_joined, collector}, now_ns);
}

void collector_tick(struct collector *collector, uint64_t now_ns)
{
	if (elapsed_ns(now_ns, collector->ticked_ns) > collector->plane->timeout_ns)
		collector_void(collector, now_ns);
	collector->ticked_ns = now_ns;
	if (now_ns >= collector->report_ns) {
		collector->report_ns = now_ns + COLLECTOR_REPORT_INTERVAL_NS;
		report(collector);
	}
}

void collector_turn(struct collector *collector, const struct collector_turn *turn)
{
	if (turn->void_ns)
		collector_void(collector, turn->void_ns);
	if (turn->missed)
		shedding_note_overflow(&collector->gate.shedding, turn->now_ns);
	collector->report.frames_missed += turn->missed;
	collector->report.port.state = turn->state;
	collector_tick(collector, turn->now_ns);
}
