#include "collector/collector.h"

#include <stdlib.h>

#include "collector/join.h"
#include "collector/memory.h"
#include "collector/tallies.h"
#include "common/wire/mirror.h"

#define REPORT_INTERVAL_NS (20 * NS_PER_MS)
/* Odd probes wait for the next report, which comes early if this many are waiting. */
#define WAITING_PATHS_MAX 4096
/* Exploring finds new paths without end, so each report carries only this many. */
#define ROUTINE_PATHS_PER_REPORT 8
#define CHANGED_PATHS_PER_REPORT 256
#define PREFETCH_AHEAD 8

struct collector {
	const struct topology *topology;
	const struct plane *plane;
	struct probe_identity identity;
	struct join join;
	struct streams streams;
	struct tallies tallies;
	struct memory memory;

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
	collector->identity = plane_identity(plane, topology);
	collector->trusted_ns = collector->ticked_ns = now_ns;
	batch_writer_init(&collector->to_prober, sinks.prober, topology, plane->index, epoch);
	batch_writer_init(&collector->to_localizer, sinks.localizer, topology, plane->index, epoch);
	if (join_init(&collector->join, plane_probes_in_flight(plane)) ||
	    streams_init(&collector->streams, topology) ||
	    tallies_init(&collector->tallies, topology) ||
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
	tallies_fini(&collector->tallies);
	streams_fini(&collector->streams);
	join_fini(&collector->join);
	free(collector);
}

void collector_set_port(struct collector *collector, enum port_state state)
{
	collector->report.port.state = state;
}

void collector_void(struct collector *collector, uint64_t now_ns)
{
	collector->trusted_ns = now_ns;
	collector->report.port.own_drops++;
}

struct copy {
	uint32_t id, sighting;
};

static inline enum drop find_exporter(const struct topology *topology, struct cursor *cursor,
                                      uint32_t *node)
{
	struct ip outer;
	enum drop drop = packet_read_frame(cursor, &outer);

	if (drop)
		return drop;
	if (outer.protocol != IPPROTO_GRE)
		return DROP_NOT_GRE;
	if (outer.later_fragment)
		return DROP_IP_FRAGMENT;
	*node = outer.version == 4
	                ? intmap_get(&topology->switch_by_address, load_be32(outer.source))
	                : NONE;
	return *node == NONE ? DROP_UNKNOWN_EXPORTER : DROP_NONE;
}

static inline enum drop find_probe(const struct collector *collector, struct cursor *cursor,
                                   const struct mirror *mirror, struct probe_view *view)
{
	struct ethernet ethernet;
	enum drop drop = mirror_read_link_layer(cursor, mirror, &ethernet);

	if (!drop)
		drop = ethernet.type == ETHER_IPV4 ? probe_read(cursor, &collector->identity, view)
		                                   : DROP_NOT_PROBE;
	if (drop == DROP_NOT_PROBE || drop == DROP_NOT_IP || drop == DROP_IP_FRAGMENT)
		return DROP_NOT_PROBE;
	if (drop)
		return DROP_COPY_UNREADABLE;
	/* A listener's SYN-ACK does not tell the id. */
	return view->leg == LEG_REPLY && view->tcp_flags & TCP_FLAG_SYN ? DROP_NOT_PROBE
	                                                                : DROP_NONE;
}

static inline enum drop decode(struct collector *collector, struct cursor cursor, uint64_t now_ns,
                               struct copy *copy)
{
	const struct topology *topology = collector->topology;
	struct probe_view view;
	struct mirror mirror;
	uint32_t node;
	enum drop drop = find_exporter(topology, &cursor, &node);

	if (!drop)
		drop = mirror_read(&cursor, &topology->nodes[node].mirror, &mirror);
	if (!drop)
		drop = find_probe(collector, &cursor, &mirror, &view);
	if (drop)
		return drop;

	struct stream_record *stream = &collector->streams.records[node];
	uint32_t port =
		mirror.has_index ? topology_link_by_index(topology, node, mirror.index) : NONE;

	stream->heard_ns = now_ns;
	stream->copies++;
	stream->format = mirror.format;
	stream->names_ports = port != NONE;
	stream->egress = mirror.egress;
	copy->id = view.id;
	copy->sighting = sighting_make(view.leg, view.ttl, mirror.egress,
	                               port != NONE ? port : topology->n_links + node);
	return DROP_NONE;
}

/* Two passes, so that the ring's slots arrive in the cache while other frames are decoded. */
void collector_receive(struct collector *collector, const uint8_t *const frames[],
                       const uint16_t lengths[], unsigned count, uint64_t now_ns)
{
	uint64_t *drops = collector->report.port.drops;
	struct copy copies[COLLECTOR_BURST_MAX];
	unsigned n_copies = 0;

	for (unsigned i = 0; i < count; i++) {
		enum drop drop = decode(collector, cursor_over(frames[i], lengths[i]), now_ns,
		                        &copies[n_copies]);

		if (drop)
			drops[drop]++;
		else
			__builtin_prefetch(join_slot(&collector->join, copies[n_copies++].id), 1);
	}
	for (unsigned i = 0; i < n_copies; i++)
		if (!join_add(&collector->join, copies[i].id, copies[i].sighting))
			drops[DROP_TOO_MANY_COPIES]++;
	collector->report.port.received += count;
	collector->report.copies += n_copies;
}

/* Streams and tallies go first: the localizer weighs each lost probe against them. */
static void report(struct collector *collector)
{
	struct batch_writer *writer = &collector->to_localizer;

	streams_report(&collector->streams, writer);
	tallies_report(&collector->tallies, writer);
	for (uint32_t i = 0; i < collector->n_waiting; i++)
		*(struct path_record *)batch_append(writer, RECORD_PATH) = collector->waiting[i];
	collector->n_waiting = 0;
	memset(collector->n_by_reason, 0, sizeof(collector->n_by_reason));
	collector->report.unstable = collector->memory.unstable;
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
	                               .reason = reason,
	                               .partial = recalled->resolved->partial,
	                               .unstable = collector->memory.unstable};
}

static void tell_localizer(struct collector *collector, const struct outcome *outcome,
                           const struct recollection *recalled, enum path_reason reason)
{
	uint32_t nth = collector->n_by_reason[reason]++;

	if ((reason == PATH_NEW && nth >= ROUTINE_PATHS_PER_REPORT) ||
	    (reason == PATH_CHANGED && nth >= CHANGED_PATHS_PER_REPORT)) {
		collector->report.paths_skipped++;
		return;
	}
	fill_record(collector, outcome, recalled, reason,
	            &collector->waiting[collector->n_waiting++]);
	if (collector->n_waiting == WAITING_PATHS_MAX)
		report(collector);
}

/* An answer proves the whole path, and a copy proves it as far as its switch. */
static void credit(struct collector *collector, const struct outcome *outcome,
                   const struct recollection *recalled)
{
	const struct path *path = &recalled->resolved->path;
	bool answered = outcome->result == RESULT_ANSWERED;
	unsigned n_large =
		outcome->variant.ip_bytes > SMALL_PROBE_BYTES ? path->leg_starts[LEG_REPLY] : 0;
	unsigned n_proven = answered ? path->n_hops : hops_through_last(recalled->seen);

	for (unsigned i = 0; i < n_proven; i++) {
		const struct hop *hop = &path->hops[i];

		if (hop->segment != NONE)
			tallies_pass(&collector->tallies, hop->segment);
		if (answered && topology_is_switch(collector->topology, hop->to))
			streams_expect(&collector->streams, hop->to, i < n_large,
			               recalled->seen >> i & 1);
	}
}

static void publish(struct collector *collector, const struct outcome *outcome,
                    const struct recollection *recalled)
{
	bool unstable = collector->memory.unstable;

	if (outcome->result == RESULT_LOST)
		tell_localizer(collector, outcome, recalled, PATH_LOST);
	if (outcome->result != RESULT_ANSWERED)
		return;
	if (outcome->retries)
		tell_localizer(collector, outcome, recalled, PATH_RECOVERED);
	else if (recalled->news >= NEWS_FIRST)
		tell_localizer(collector, outcome, recalled,
		               recalled->news == NEWS_CHANGED && !unstable ? PATH_CHANGED
		                                                           : PATH_NEW);
	/* Where paths do not last, the prober only needs to forget those that it has. */
	if (unstable ? !outcome->wants_path : outcome->wants_path || recalled->news != NEWS_NONE)
		fill_record(collector, outcome, recalled, PATH_NEW,
		            batch_append(&collector->to_prober, RECORD_PATH));
}

static void retire(struct collector *collector, const struct outcome *outcome, uint64_t now_ns)
{
	struct sightings sightings;

	join_take(&collector->join, outcome->id, &sightings);
	if (outcome->result == RESULT_VOID || outcome->sent_ns < collector->trusted_ns ||
	    outcome->flow >= collector->memory.n_flows) {
		collector->report.results[RESULT_VOID]++;
		return;
	}

	struct recollection recalled =
		memory_update(&collector->memory, outcome, &sightings, now_ns);

	collector->report.results[outcome->result]++;
	collector->report.judged_ns = outcome->sent_ns;
	credit(collector, outcome, &recalled);
	publish(collector, outcome, &recalled);
}

void collector_handle(struct collector *collector, const struct batch *batch, uint64_t now_ns)
{
	const struct outcome *outcomes = (const void *)batch->records;
	uint32_t count = batch->header.type == RECORD_OUTCOME ? batch->header.count : 0;

	for (uint32_t i = 0; i < count; i++) {
		if (i + PREFETCH_AHEAD < count)
			memory_prefetch(&collector->memory, outcomes[i + PREFETCH_AHEAD].flow);
		retire(collector, &outcomes[i], now_ns);
	}
	batch_flush(&collector->to_prober);
}

void collector_tick(struct collector *collector, uint64_t now_ns)
{
	if (elapsed_ns(now_ns, collector->ticked_ns) > collector->plane->timeout_ns)
		collector_void(collector, now_ns);
	collector->ticked_ns = now_ns;
	if (now_ns >= collector->report_ns) {
		collector->report_ns = now_ns + REPORT_INTERVAL_NS;
		report(collector);
	}
}
