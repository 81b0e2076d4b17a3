#include "common/model/batch.h"

#include <errno.h>

#include "common/model/counter_report.h"
#include "common/model/focus.h"
#include "common/model/readings.h"
#include "common/model/shadow.h"
#include "common/model/territory.h"

#define BATCH_MAGIC 0x464c4e42

static const uint32_t record_sizes[RECORD_TYPES] = {
	[RECORD_OUTCOME] = sizeof(struct outcome),
	[RECORD_PATH] = sizeof(struct path_record),
	[RECORD_TALLY] = sizeof(struct tally),
	[RECORD_STREAM] = sizeof(struct stream_record),
	[RECORD_WATCH] = sizeof(struct watch),
	[RECORD_PROBER_REPORT] = sizeof(struct prober_report),
	[RECORD_COLLECTOR_REPORT] = sizeof(struct collector_report),
	[RECORD_SHADOW_FLOW] = sizeof(struct shadow_flow),
	[RECORD_SHADOW_NOTICE] = sizeof(struct shadow_notice),
	[RECORD_SHADOW_RESULT] = sizeof(struct shadow_result),
	[RECORD_READING] = sizeof(struct port_reading),
	[RECORD_DISCARD] = sizeof(struct discard_notice),
	[RECORD_COUNTER_REPORT] = sizeof(struct counter_report),
	[RECORD_FLOW_WORD] = sizeof(uint64_t),
	[RECORD_INGEST_WORD] = sizeof(uint64_t),
	[RECORD_FOCUS_LANE] = sizeof(struct focus_lane),
	[RECORD_FOCUS_PAGE] = sizeof(struct focus_page),
	[RECORD_CONTAINER] = sizeof(struct container_target),
	[RECORD_CONTAINER_RESULT] = sizeof(struct container_result),
	[RECORD_ROLL] = sizeof(struct roll_call),
};

void batch_writer_init(struct batch_writer *writer, struct batch_sink sink,
                       const struct topology *topology, unsigned plane, uint64_t epoch)
{
	writer->sink = sink;
	writer->dropped = 0;
	writer->batch.header = (struct batch_header){.magic = BATCH_MAGIC,
	                                             .version = BATCH_VERSION,
	                                             .plane = plane,
	                                             .epoch = epoch,
	                                             .fingerprint = topology->fingerprint};
	batch_begin(writer, RECORD_OUTCOME);
}

size_t batch_bytes(const struct batch *batch)
{
	return sizeof(batch->header) +
	       (size_t)batch->header.count * record_sizes[batch->header.type];
}

void batch_send(struct batch_writer *writer)
{
	struct batch_header *header = &writer->batch.header;

	if (writer->sink.send(writer->sink.context, &writer->batch, batch_bytes(&writer->batch)))
		writer->dropped++;
	header->sequence++;
	header->count = 0;
}

void batch_flush(struct batch_writer *writer)
{
	if (writer->batch.header.count)
		batch_send(writer);
}

void batch_begin(struct batch_writer *writer, enum record_type type)
{
	batch_flush(writer);
	writer->batch.header.type = type;
	writer->record_bytes = record_sizes[type];
	writer->capacity = sizeof(writer->batch.records) / writer->record_bytes;
}

/* Received bytes may hold any value, and reading one above 1 as a bool is undefined. */
static bool is_flag(const bool *field)
{
	return *(const uint8_t *)field <= 1;
}

static bool is_cabled(const struct topology *topology, uint32_t nic)
{
	return nic < topology->n_nics && topology->nics[nic].uplink != NONE;
}

bool batch_outcome_is_valid(const struct outcome *outcome, const struct topology *topology)
{
	const struct flow_key *key = &outcome->key;

	for (unsigned i = 0; i < PROBE_TUNNELS_MAX; i++)
		if (key->via[i] != NO_SWITCH && !topology_is_switch(topology, key->via[i]))
			return false;
	if (outcome->result >= RESULTS || (key->via[0] == NO_SWITCH && key->via[1] != NO_SWITCH))
		return false;
	if (key->nic == NONE)
		return key->via[0] != NO_SWITCH;
	return is_cabled(topology, key->nic);
}

static bool hops_valid(const struct path *path, const struct topology *topology)
{
	if (path->n_hops == 0 || path->n_hops > PATH_HOPS_MAX ||
	    path->hops[0].segment >= topology->n_links)
		return false;
	for (unsigned i = 0; i < path->n_hops; i++)
		if (path->hops[i].to >= topology->n_nodes ||
		    (path->hops[i].segment != NONE &&
		     path->hops[i].segment >= topology->n_segments))
			return false;
	return true;
}

static bool path_valid(const struct path_record *record, const struct topology *topology)
{
	const struct path *path = &record->path;
	const struct stray *stray = &record->stray;

	if (!is_flag(&record->damaged) || !is_flag(&record->unplaced) ||
	    !is_flag(&record->partial) || !is_flag(&record->unstable) ||
	    !is_flag(&record->outdated))
		return false;
	if (!hops_valid(path, topology) || record->reason >= PATH_REASONS)
		return false;
	if (record->reason == PATH_STRAYED &&
	    (!topology_is_switch(topology, stray->from) ||
	     !topology_is_switch(topology, stray->to) ||
	     (stray->port != NONE && stray->port >= topology->n_links)))
		return false;
	for (unsigned leg = 0; leg <= LEG_REPLY; leg++)
		if (path->leg_starts[leg] > path->n_hops)
			return false;
	return batch_outcome_is_valid(&record->probe, topology);
}

static bool shadow_flow_valid(const struct shadow_flow *flow, const struct topology *topology)
{
	return is_cabled(topology, flow->source) && is_cabled(topology, flow->destination) &&
	       flow->flow_label <= FLOW_LABEL_MAX;
}

static bool shadow_notice_valid(const struct shadow_notice *notice, const struct topology *topology)
{
	return shadow_flow_valid(&notice->flow, topology) && notice->sent <= SHADOW_PROBES &&
	       notice->status < SHADOW_STATUSES;
}

static bool shadow_result_valid(const struct shadow_result *result, const struct topology *topology)
{
	if (result->n_paths > SHADOW_PROBES || !is_flag(&result->unstable) ||
	    !is_flag(&result->overran))
		return false;
	for (unsigned i = 0; i < result->n_paths; i++)
		if (!hops_valid(&result->paths[i].path, topology) ||
		    !is_flag(&result->paths[i].strayed))
			return false;
	return shadow_notice_valid(&result->notice, topology);
}

static bool is_run_of_links(uint32_t first, uint32_t count)
{
	return count && first < FOCUS_LINKS_MAX && count <= FOCUS_LINKS_MAX - first;
}

static bool lane_valid(const struct focus_lane *lane)
{
	return is_run_of_links(lane->first, lane->count);
}

static bool page_valid(const struct focus_page *page, const struct topology *topology)
{
	if (page->count > FOCUS_PAGE_LINKS || !is_run_of_links(page->first, page->count))
		return false;
	for (uint32_t i = 0; i < page->count; i++)
		if (page->links[i] >= topology->n_links)
			return false;
	return true;
}

static bool container_valid(const struct container_target *target, const struct topology *topology)
{
	return target->position < target->total && target->total <= CONTAINERS_MAX &&
	       is_cabled(topology, target->nic);
}

static bool container_result_valid(const struct container_result *result,
                                   const struct topology *topology)
{
	return is_cabled(topology, result->nic) && is_flag(&result->answered) &&
	       is_flag(&result->nic_answered);
}

static bool stream_valid(const struct stream_record *stream, const struct topology *topology)
{
	return topology_is_switch(topology, stream->node) && is_flag(&stream->names_ports) &&
	       is_flag(&stream->egress);
}

static bool watch_valid(const struct watch *watch, const struct topology *topology)
{
	return watch->link < topology->n_links && is_flag(&watch->explores) &&
	       is_flag(&watch->faint);
}

static bool record_valid(enum record_type type, const void *record, const struct topology *topology)
{
	switch (type) {
	case RECORD_OUTCOME:
		return batch_outcome_is_valid(record, topology);
	case RECORD_PATH:
		return path_valid(record, topology);
	case RECORD_TALLY:
		return ((const struct tally *)record)->segment < topology->n_segments;
	case RECORD_STREAM:
		return stream_valid(record, topology);
	case RECORD_SHADOW_FLOW:
		return shadow_flow_valid(record, topology);
	case RECORD_SHADOW_NOTICE:
		return shadow_notice_valid(record, topology);
	case RECORD_SHADOW_RESULT:
		return shadow_result_valid(record, topology);
	case RECORD_READING:
		return port_reading_valid(record, topology);
	case RECORD_DISCARD:
		return discard_notice_valid(record, topology);
	case RECORD_FLOW_WORD:
	case RECORD_INGEST_WORD:
	case RECORD_COUNTER_REPORT:
		return true;
	case RECORD_FOCUS_LANE:
		return lane_valid(record);
	case RECORD_FOCUS_PAGE:
		return page_valid(record, topology);
	case RECORD_CONTAINER:
		return container_valid(record, topology);
	case RECORD_CONTAINER_RESULT:
		return container_result_valid(record, topology);
	case RECORD_ROLL:
		return ((const struct roll_call *)record)->serving >> SEATS_MAX == 0;
	case RECORD_WATCH:
		return watch_valid(record, topology);
	default:
		return ((const struct port_report *)record)->state <= PORT_NO_GATEWAY;
	}
}

int batch_check(const struct batch *batch, size_t bytes, const struct topology *topology)
{
	const struct batch_header *header = &batch->header;

	if (bytes < sizeof(*header) || bytes > sizeof(*batch) || header->magic != BATCH_MAGIC)
		return -EINVAL;
	if (header->version != BATCH_VERSION)
		return -EPROTO;
	if (header->fingerprint != topology->fingerprint)
		return -EXDEV;
	if (header->type >= RECORD_TYPES)
		return -EINVAL;

	size_t size = record_sizes[header->type];

	if (bytes != batch_bytes(batch))
		return -EINVAL;
	for (size_t i = 0; i < header->count; i++)
		if (!record_valid(header->type, (const uint8_t *)batch->records + i * size,
		                  topology))
			return -EINVAL;
	return 0;
}

bool batch_follows(struct batch_position *position, const struct batch_header *header)
{
	bool follows = position->epoch == header->epoch && position->next == header->sequence;

	position->epoch = header->epoch;
	position->next = header->sequence + 1;
	return follows;
}
