#include "common/telemetry/sequences.h"

#include <stdlib.h>

#include "common/telemetry/cache.h"

/* Beyond these, a step is no loss or delay but a new count. */
#define AHEAD_MAX (1 << 24)
#define BEHIND_MAX 4096
#define UPTIME_BEHIND_MAX_MS 5000

struct stream_key {
	struct ip_address exporter;
	uint8_t format;
	uint16_t port;
	uint32_t domain;
};

struct stream {
	struct stream_key key;
	uint32_t sequence, count, uptime_ms; /* of the furthest message */
	uint64_t arrival_ns;
	uint64_t run; /* names this stream since its last restart */
};

struct gap {
	uint64_t run, opened_ns;
	uint32_t first, length, missing;
	enum telemetry_loss loss;
};

struct sequences {
	struct cache *streams;
	struct telemetry_losses *losses;
	uint64_t n_runs, n_opened, n_closed;
	struct gap gaps[SEQUENCE_GAPS_MAX];
};

struct sequences *sequences_new(uint32_t max_streams, struct telemetry_losses *losses)
{
	struct sequences *sequences = calloc(1, sizeof(*sequences));

	if (!sequences)
		return NULL;
	sequences->losses = losses;
	sequences->streams =
		cache_new(max_streams, sizeof(struct stream_key), sizeof(struct stream));
	if (sequences->streams)
		return sequences;
	free(sequences);
	return NULL;
}

void sequences_free(struct sequences *sequences)
{
	if (sequences)
		cache_free(sequences->streams);
	free(sequences);
}

static void close_oldest_gap(struct sequences *sequences)
{
	const struct gap *gap = &sequences->gaps[sequences->n_closed++ % SEQUENCE_GAPS_MAX];

	sequences->losses->counts[gap->loss] += gap->missing;
}

void sequences_expire(struct sequences *sequences, uint64_t now_ns)
{
	while (sequences->n_closed < sequences->n_opened &&
	       elapsed_ns(now_ns,
	                  sequences->gaps[sequences->n_closed % SEQUENCE_GAPS_MAX].opened_ns) >=
	               SEQUENCE_WAIT_NS)
		close_oldest_gap(sequences);
}

static void open_gap(struct sequences *sequences, const struct stream *stream,
                     const struct telemetry_origin *origin)
{
	uint32_t first = stream->sequence + stream->count, length = origin->sequence - first;

	if (sequences->n_opened - sequences->n_closed == SEQUENCE_GAPS_MAX)
		close_oldest_gap(sequences);
	sequences->gaps[sequences->n_opened++ % SEQUENCE_GAPS_MAX] = (struct gap){
		stream->run,
		origin->arrival.now_ns,
		first,
		length,
		length,
		origin->format == TELEMETRY_IPFIX ? LOSS_RECORDS_MISSED : LOSS_DATAGRAMS_MISSED};
}

static bool fill_gap(struct sequences *sequences, const struct stream *stream, uint32_t sequence,
                     uint32_t count)
{
	for (uint64_t i = sequences->n_closed; i < sequences->n_opened; i++) {
		struct gap *gap = &sequences->gaps[i % SEQUENCE_GAPS_MAX];

		if (gap->run == stream->run && gap->missing &&
		    sequence - gap->first < gap->length) {
			gap->missing -= MIN_OF(count, gap->missing);
			return true;
		}
	}
	return false;
}

/* IPFIX tells no uptime, so there a number that steps back after a silence marks the restart. */
static bool has_restarted(const struct stream *stream, const struct telemetry_origin *origin)
{
	int32_t ahead = origin->sequence - stream->sequence;

	return ahead > AHEAD_MAX ||
	       (int32_t)(origin->uptime_ms - stream->uptime_ms) < -UPTIME_BEHIND_MAX_MS ||
	       ahead < -BEHIND_MAX ||
	       (ahead < 0 &&
	        elapsed_ns(origin->arrival.now_ns, stream->arrival_ns) >= SEQUENCE_WAIT_NS);
}

/* Counts what is amiss. Returns false if the message is not the stream's furthest. */
static bool follow(struct sequences *sequences, struct stream *stream,
                   const struct telemetry_origin *origin, uint32_t count)
{
	uint64_t *losses = sequences->losses->counts;
	int32_t ahead = origin->sequence - stream->sequence;

	/* Some IPFIX exporters count a message's own records into its number. */
	if (ahead >= 0 && ((uint32_t)ahead == stream->count || (uint32_t)ahead == count))
		return true;
	if (ahead < 0 && fill_gap(sequences, stream, origin->sequence, count)) {
		losses[LOSS_DATAGRAM_LATE]++;
		return false;
	}
	if (has_restarted(stream, origin)) {
		losses[LOSS_EXPORTER_RESTARTED]++;
		stream->run = ++sequences->n_runs;
		return true;
	}
	if (ahead < 0 || (ahead == 0 && stream->count != NONE)) {
		losses[LOSS_DATAGRAM_REPEATED] += count > 0;
		return false;
	}
	if ((uint32_t)ahead > stream->count)
		open_gap(sequences, stream, origin);
	return true;
}

void sequences_note(struct sequences *sequences, const struct telemetry_origin *origin,
                    uint32_t count)
{
	/* An sFlow agent numbers its datagrams whichever socket sends them. */
	struct stream_key key = {origin->exporter, origin->format,
	                         origin->format == TELEMETRY_SFLOW5 ? 0
	                                                            : origin->arrival.sender_port,
	                         origin->domain};
	bool known = cache_find(sequences->streams, &key);
	struct stream *stream = cache_put(sequences->streams, &key,
	                                  &sequences->losses->counts[LOSS_STREAM_EVICTED]);

	sequences_expire(sequences, origin->arrival.now_ns);
	if (!known)
		stream->run = ++sequences->n_runs;
	else if (!follow(sequences, stream, origin, count))
		return;
	stream->sequence = origin->sequence;
	stream->count = count;
	stream->uptime_ms = origin->uptime_ms;
	stream->arrival_ns = origin->arrival.now_ns;
}
