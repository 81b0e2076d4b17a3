/* A meter whose records are kept for the test to look at. */
#pragma once

#include "collector/flows/ingest.h"
#include "tests/unit/hex.h"
#include "tests/unit/traffic.h"

#define RIG_RECORDS 256
#define RIG_EXPORTERS 256
#define TRIMMED_DSCP 9
#define CSIG_COMPACT 0x88b5
#define CSIG_WIDE 0x88b6

#define ck_assert_count(record, count, value) \
	ck_assert_uint_eq((record)->counts[COUNT_##count], value)

static struct {
	struct meter *meter;
	struct ingest *ingest;
	uint64_t now_ns;
	uint64_t n_records, packets; /* of all records; the latest RIG_RECORDS are kept */
	struct flow_record records[RIG_RECORDS];
} rig;

static void rig_keep(void *context, const struct flow_record *record)
{
	(void)context;
	rig.records[rig.n_records++ % RIG_RECORDS] = *record;
	rig.packets += record->counts[COUNT_PACKETS];
}

static void rig_stop(void)
{
	ingest_free(rig.ingest);
	meter_free(rig.meter);
	rig.ingest = NULL;
	rig.meter = NULL;
}

static void rig_start(uint32_t flows, uint32_t recent)
{
	rig_stop();
	rig.meter = meter_new(&(struct meter_config){.dialect = {.trimmed_dscps = 1 << TRIMMED_DSCP,
	                                                         .uet_port = UET_PORT,
	                                                         .uet_protocol = 253,
	                                                         .csig_compact_type = CSIG_COMPACT,
	                                                         .csig_wide_type = CSIG_WIDE},
	                                             .flows = flows,
	                                             .recent = recent,
	                                             .exporters = RIG_EXPORTERS,
	                                             .interval_ns = NS_PER_S,
	                                             .idle_ns = 5 * NS_PER_S,
	                                             .emit = rig_keep});
	rig.ingest = ingest_new(rig.meter, NULL);
	ck_assert(rig.meter && rig.ingest);
	rig.now_ns = 1000 * NS_PER_S;
	rig.n_records = rig.packets = 0;
}

/* Each arrives a microsecond after the one before. */
static void rig_feed(struct frame frame)
{
	uint8_t *bytes = bytes_copy(frame_bytes(&frame), frame.length);

	rig.now_ns += NS_PER_US;
	ingest_packet(rig.ingest, cursor_over(bytes, frame.length), frame.ether_type, rig.now_ns);
	free(bytes);
}

/* Ends the interval, which must give that many records, and returns the first. */
static const struct flow_record *rig_records(unsigned count)
{
	rig.n_records = 0;
	meter_flush(rig.meter, rig.now_ns);
	ck_assert_uint_eq(rig.n_records, count);
	return rig.records;
}
