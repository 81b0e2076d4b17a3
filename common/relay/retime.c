#include "common/relay/retime.h"

#include "common/flows/feed.h"
#include "common/model/readings.h"

static void move(void *time_ns, int64_t offset_ns)
{
	uint64_t value;

	memcpy(&value, time_ns, sizeof(value));
	value = retime(value, offset_ns);
	memcpy(time_ns, &value, sizeof(value));
}

/* It stops at a malformed record, as the flow table will. */
static void retime_flows(struct batch *batch, int64_t offset_ns)
{
	struct flow_record record;

	for (uint32_t word = 0, start = 0; feed_take_flow(batch, &word, &record) > 0;
	     start = word) {
		uint8_t *at = (uint8_t *)(batch->records + start);

		move(at + offsetof(struct flow_record, first_ns), offset_ns);
		move(at + offsetof(struct flow_record, last_ns), offset_ns);
		move(at + offsetof(struct flow_record, made_ns), offset_ns);
		at += flow_record_bytes(record.n_hops);
		for (unsigned i = 0; i < record.n_bursts; i++, at += sizeof(struct flow_burst)) {
			move(at + offsetof(struct flow_burst, start_ns), offset_ns);
			move(at + offsetof(struct flow_burst, end_ns), offset_ns);
		}
	}
}

/* Where a record has its time, or NULL. It has no default, so a new type must be given a place. */
static void *time_of(struct batch *batch, uint32_t i)
{
	void *records = batch->records;

	switch ((enum record_type)batch->header.type) {
	case RECORD_OUTCOME:
		return &((struct outcome *)records)[i].sent_ns;
	case RECORD_PATH:
		return &((struct path_record *)records)[i].probe.sent_ns;
	case RECORD_STREAM:
		return &((struct stream_record *)records)[i].heard_ns;
	case RECORD_COLLECTOR_REPORT:
		return &((struct collector_report *)records)[i].judged_ns;
	case RECORD_READING:
		return &((struct port_reading *)records)[i].time_ns;
	case RECORD_DISCARD:
		return &((struct discard_notice *)records)[i].time_ns;
	case RECORD_TALLY:
	case RECORD_WATCH:
	case RECORD_PROBER_REPORT:
	case RECORD_SHADOW_FLOW:
	case RECORD_SHADOW_NOTICE:
	case RECORD_SHADOW_RESULT:
	case RECORD_FLOW_WORD:
	case RECORD_INGEST_WORD:
	case RECORD_COUNTER_REPORT:
	case RECORD_FOCUS_LANE:
	case RECORD_FOCUS_PAGE:
	case RECORD_CONTAINER:
	case RECORD_CONTAINER_RESULT:
	case RECORD_ROLL:
	case RECORD_TYPES:
		break;
	}
	return NULL;
}

void retime_batch(struct batch *batch, int64_t offset_ns)
{
	if (batch->header.type == RECORD_FLOW_WORD)
		retime_flows(batch, offset_ns);
	for (uint32_t i = 0; i < batch->header.count && time_of(batch, i); i++)
		move(time_of(batch, i), offset_ns);
}
