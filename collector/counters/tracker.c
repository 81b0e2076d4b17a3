#include "collector/counters/tracker.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/counters/drafts.h"
#include "collector/counters/leaf.h"
#include "collector/counters/names.h"
#include "collector/counters/notices.h"
#include "collector/counters/sflow.h"
#include "common/base/random.h"
#include "common/base/text.h"

struct tracker {
	const struct topology *topology;
	struct counter_settings settings;
	struct batch_writer *writer;
	struct tracker_listener listener;
	struct names *names;
	struct mappings *mappings;
	struct drafts *drafts;
	struct waiting notices;
	uint64_t now_ns; /* of the gNMI message in hand */
	uint64_t counts[TRACKER_COUNT_KINDS];
};

struct tracker *tracker_new(const struct topology *topology,
                            const struct counter_settings *settings, struct batch_writer *writer)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->topology = topology;
	tracker->settings = settings ? *settings : COUNTER_DEFAULTS;
	tracker->writer = writer;
	tracker->names =
		names_new(topology, &tracker->settings, &tracker->counts[TRACKER_EVICTIONS]);
	tracker->mappings = mappings_new(&tracker->settings);
	tracker->drafts = drafts_new(topology, &tracker->settings, writer, tracker->counts);
	if (tracker->names && tracker->mappings && tracker->drafts &&
	    notices_init(&tracker->notices, writer) == 0)
		return tracker;
	tracker_free(tracker);
	return NULL;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	waiting_fini(&tracker->notices);
	drafts_free(tracker->drafts);
	mappings_free(tracker->mappings);
	names_free(tracker->names);
	free(tracker);
}

void tracker_listen(struct tracker *tracker, struct tracker_listener listener)
{
	tracker->listener = listener;
}

static void skip(struct tracker *tracker, enum tracker_count why, const char *device,
                 const char *detail)
{
	tracker->counts[why]++;
	if (tracker->listener.skipped)
		tracker->listener.skipped(tracker->listener.context, why, device, detail);
}

/* An agent may call itself by an address that only the management network knows. */
static uint32_t find_exporter(struct tracker *tracker, const struct telemetry_origin *origin)
{
	uint32_t node = names_device_at(tracker->names, &origin->exporter);
	char address[IPV6_TEXT_SIZE];

	if (node != NONE)
		return node;
	/* A host that sends for another agent is a relay. */
	node = names_device_at(tracker->names, &origin->arrival.sender);
	if (topology_is_switch(tracker->topology, node))
		return node;
	if (origin->exporter.version == 6)
		text_from_ipv6(origin->exporter.bytes, address);
	else
		text_from_ipv4(load_be32(origin->exporter.bytes), address);
	skip(tracker, TRACKER_UNKNOWN_DEVICE, address, "");
	return NONE;
}

static uint32_t find_sampled_port(struct tracker *tracker, uint32_t node,
                                  const struct telemetry_counters *counters)
{
	struct word sent = {(const char *)counters->port_name.bytes, counters->port_name.length};
	char name[LEAF_NAME_SIZE];
	uint32_t link = names_port(tracker->names, node, word_copy(sent, name, sizeof(name)));

	if (link != NONE && counters->index)
		names_learn_index(tracker->names, link, counters->index);
	if (link == NONE)
		link = names_port_at(tracker->names, node, counters->index);
	if (link != NONE)
		return link;
	if (!name[0])
		snprintf(name, sizeof(name), "ifIndex %u", counters->index);
	skip(tracker, TRACKER_UNKNOWN_PORT, tracker->topology->nodes[node].name, name);
	return NONE;
}

void tracker_take_counters(void *context, const struct telemetry_counters *counters)
{
	struct tracker *tracker = context;

	tracker->counts[TRACKER_SAMPLES]++;
	if (!counters->index && !counters->port_name.length)
		return;

	uint32_t node = find_exporter(tracker, counters->origin);
	uint32_t link = node == NONE ? NONE : find_sampled_port(tracker, node, counters);

	if (link != NONE && !sflow_update_port(tracker->drafts, link, counters))
		tracker->counts[TRACKER_LATE]++;
}

static uint32_t port_at(const struct tracker *tracker, uint32_t node, uint32_t index)
{
	return index ? names_port_at(tracker->names, node, index) : NONE;
}

void tracker_take_traffic(void *context, const struct telemetry_traffic *traffic)
{
	struct tracker *tracker = context;
	/* A sampled packet that was dropped is a notice too; IPFIX has other codes, and counts. */
	bool notice = traffic->dropped && traffic->kind != TRAFFIC_FLOW;

	if (!notice && !(traffic->has & (HAS_QUEUE_DEPTH | HAS_TRANSIT_DELAY)))
		return;
	tracker->counts[TRACKER_NOTICES] += notice;

	uint32_t node = find_exporter(tracker, traffic->origin);

	if (node == NONE)
		return;

	uint32_t out = port_at(tracker, node, traffic->out_index);
	uint64_t now_ns = traffic->origin->arrival.now_ns;

	if (notice)
		notices_add(&tracker->notices, node, port_at(tracker, node, traffic->in_index), out,
		            traffic);
	if (out != NONE && (traffic->has & HAS_QUEUE_DEPTH))
		drafts_take_sampled(tracker->drafts, out, READING_QUEUE_BYTES,
		                    traffic->queue_depth_bytes, now_ns);
	if (out != NONE && (traffic->has & HAS_TRANSIT_DELAY))
		drafts_take_sampled(tracker->drafts, out, READING_TRANSIT_NS,
		                    traffic->transit_delay_ns, now_ns);
}

static uint32_t find_target(struct tracker *tracker, const struct gnmi_leaf *leaf)
{
	for (unsigned i = 0; i < leaf->n_devices; i++) {
		uint32_t node = names_device(tracker->names, leaf->devices[i]);

		if (node != NONE)
			return node;
	}
	skip(tracker, TRACKER_UNKNOWN_DEVICE, leaf->devices[0], "");
	return NONE;
}

static void skip_leaf(struct tracker *tracker, enum tracker_count why, const struct gnmi_leaf *leaf)
{
	char path[PATH_TEXT_SIZE];

	skip(tracker, why, leaf->devices[0], path_text(&leaf->path, path));
}

static void learn_alias(struct tracker *tracker, const struct gnmi_leaf *leaf, const char *name)
{
	uint32_t node = find_target(tracker, leaf);

	tracker->counts[TRACKER_VALUES]++;
	if (node != NONE)
		names_learn(tracker->names, node, name, json_string_value(leaf->value));
}

static struct queue_place find_place(struct tracker *tracker, const struct gnmi_leaf *leaf,
                                     const struct match *match, const char *name)
{
	struct queue_place place = {NONE, NONE};
	uint32_t node = find_target(tracker, leaf);

	if (node == NONE)
		return place;
	/* Elsewhere "et-0/0/1:2" is a part of a split port, and no queue. */
	if (mapping_has_port_in_path(match->mapping))
		place = names_queue(tracker->names, node, name);
	else
		place.link = names_port(tracker->names, node, name);
	if (place.link == NONE)
		skip(tracker, TRACKER_UNKNOWN_PORT, tracker->topology->nodes[node].name, name);
	return place;
}

static void take_value(struct tracker *tracker, const struct gnmi_leaf *leaf,
                       const struct match *match, struct update *update)
{
	const struct counter_mapping *mapping = match->mapping;
	char name[LEAF_NAME_SIZE];

	leaf_port_name(leaf, match, name);
	if (mapping->meaning == LEAF_ALIAS) {
		learn_alias(tracker, leaf, name);
		return;
	}
	tracker->counts[TRACKER_VALUES]++;

	struct queue_place place = find_place(tracker, leaf, match, name);

	if (place.link == NONE)
		return;
	if (mapping->meaning == LEAF_INDEX) {
		names_learn_index(tracker->names, place.link, update->value);
		return;
	}
	update->link = place.link;
	update->meaning = mapping->meaning;
	update->rank = mapping->rank;
	update->narrow = mapping->narrow;
	update->watermark = mapping->watermark;
	update->scale = mapping->scale;
	update->priorities = leaf_priorities(leaf, mapping);
	update->id = random_mix((uint64_t)match->number << 32 | place.queue) +
	             leaf_instance(leaf, match);
	drafts_take(tracker->drafts, update);
}

void tracker_take_leaf(struct tracker *tracker, const struct gnmi_leaf *leaf, uint64_t now_ns)
{
	struct match match = mappings_match(tracker->mappings, &leaf->path);
	struct update update = {
		.source = SOURCE_GNMI, .device_ns = leaf->time_ns, .now_ns = now_ns};
	char name[LEAF_NAME_SIZE];

	if (!match.mapping) {
		if (leaf_names_oid(leaf, name))
			learn_alias(tracker, leaf, name);
		else
			skip_leaf(tracker, TRACKER_UNMAPPED, leaf);
		return;
	}

	int status = leaf_value(leaf, match.mapping, &update.value);

	if (status == 0)
		take_value(tracker, leaf, &match, &update);
	else if (status == -EINVAL)
		skip_leaf(tracker, TRACKER_BAD_VALUES, leaf);
}

static void take_leaf(void *context, const struct gnmi_leaf *leaf)
{
	struct tracker *tracker = context;

	tracker_take_leaf(tracker, leaf, tracker->now_ns);
}

int tracker_take_gnmi(struct tracker *tracker, const char *text, size_t length, uint64_t now_ns,
                      struct error *error)
{
	tracker->now_ns = now_ns;

	int status = gnmic_read(text, length, &(struct gnmi_sink){take_leaf, tracker}, error);

	tracker->counts[status ? TRACKER_BAD_MESSAGES : TRACKER_MESSAGES]++;
	return status;
}

void tracker_tick(struct tracker *tracker, uint64_t now_ns)
{
	drafts_tick(tracker->drafts, now_ns);
	waiting_release_due(&tracker->notices, now_ns);
	batch_flush(tracker->writer);
}

const uint64_t *tracker_counts(const struct tracker *tracker)
{
	return tracker->counts;
}
