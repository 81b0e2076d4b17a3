/* What the collector's ingest thread sends to the localizer's flow table. Times are monotonic. */
#pragma once

#include "common/flows/record.h"
#include "common/model/batch.h"
#include "common/telemetry/losses.h"

#define INGEST_COUNTS(X)                                                                         \
	X(FRAMES, "frames", "Frames from the ports that were no probe's copy")                   \
	X(FRAMES_DROPPED, "frames_dropped",                                                      \
	  "Such frames that found the ingest thread's ring full")                                \
	X(DATAGRAMS, "datagrams", "Datagrams read from the UDP sockets")                         \
	X(SOCKET_DROPS, "socket_drops", "Datagrams that found a socket's buffer full")           \
	X(NOT_TELEMETRY, "not_telemetry", "Datagrams that were not sFlow, IPFIX or NetFlow v9")  \
	X(OBSERVATIONS, "observations", "Copies, samples and exported flows that were metered")  \
	X(COPIES_MERGED, "copies_merged", "Copies of packets that had been counted already")     \
	X(EVICTED, "meter_evicted", "Flows reported early because the meter was full")           \
	X(HOPS_REFUSED, "hops_refused", "Observations that found no room in their flow's path")  \
	X(EXPORTERS_EVICTED, "exporters_evicted", "Exporters that made way for a new one")       \
	X(FORGOTTEN_EARLY, "forgotten_early", "Packets forgotten while copies might still come") \
	X(RECORDS, "records_sent", "Flow records sent to the localizer")                         \
	X(RECORDS_DROPPED, "records_dropped",                                                    \
	  "Flow records that found the localizer absent or slow")

enum ingest_count {
#define X(symbol, name, help) INGEST_##symbol,
	INGEST_COUNTS(X)
#undef X
	INGEST_COUNT_KINDS
};

/* Since the collector started. It comes several times a second, so it is also a heartbeat. */
struct ingest_report {
	uint64_t counts[INGEST_COUNT_KINDS];
	uint64_t skipped[DROP_COUNT];
	struct telemetry_losses losses;
	uint64_t metered_flows, sets_waiting; /* now */
};

const char *ingest_count_name(enum ingest_count count);
const char *ingest_count_help(enum ingest_count count);

/* A record without its bursts and the hops that it does not use. */
static inline size_t flow_record_bytes(uint32_t n_hops)
{
	return offsetof(struct flow_record, hops) + n_hops * sizeof(struct flow_hop);
}

/* Appends a record, after sending the batch if that has no room for it. */
void feed_put_flow(struct batch_writer *writer, const struct flow_record *record);
/* Sends it at once, after the records so far. */
void feed_put_report(struct batch_writer *writer, const struct ingest_report *report);

/*
 * Reads and checks the record at *word of a batch, and moves past it. Start at 0. Returns 1, 0 at
 * the end or in a batch of another type, or -EINVAL.
 */
int feed_take_flow(const struct batch *batch, uint32_t *word, struct flow_record *record);
/* Returns false if the batch is no report. */
bool feed_take_report(const struct batch *batch, struct ingest_report *report);
