#include "collector/streams.h"

#include <errno.h>
#include <stdlib.h>

#define SILENT_AFTER_NS NS_PER_S

int streams_init(struct streams *streams, const struct topology *topology)
{
	streams->n_switches = topology->n_switches;
	streams->records = calloc(topology->n_switches, sizeof(*streams->records));
	if (!streams->records)
		return -ENOMEM;
	for (uint32_t node = 0; node < topology->n_switches; node++)
		streams->records[node].node = node;
	return 0;
}

void streams_fini(struct streams *streams)
{
	free(streams->records);
}

void streams_inherit(struct streams *streams, const struct streams *elder,
                     const struct translation *translation)
{
	for (uint32_t id = 0; id < elder->n_switches; id++) {
		uint32_t node = translation->nodes[id];

		if (node == NONE)
			continue;
		streams->records[node] = elder->records[id];
		streams->records[node].node = node;
	}
}

void streams_add_arrivals(struct streams *streams, const struct stream_record *arrivals)
{
	for (uint32_t node = 0; node < streams->n_switches; node++) {
		const struct stream_record *more = &arrivals[node];
		struct stream_record *record = &streams->records[node];

		if (!more->copies)
			continue;
		record->heard_ns = MAX_OF(record->heard_ns, more->heard_ns);
		record->copies += more->copies;
		record->patterns |= more->patterns;
		if (more->serial < record->serial)
			continue;
		record->serial = more->serial;
		record->format = more->format;
		record->names_ports = more->names_ports;
		record->egress = more->egress;
	}
}

bool streams_silent(const struct streams *streams, uint32_t node, uint64_t now_ns)
{
	uint64_t heard_ns = streams->records[node].heard_ns;

	return !heard_ns || elapsed_ns(now_ns, heard_ns) > SILENT_AFTER_NS;
}

void streams_report(struct streams *streams, struct batch_writer *writer)
{
	for (uint32_t node = 0; node < streams->n_switches; node++) {
		struct stream_record *record = &streams->records[node];

		if (!record->copies && !record->due[0] && !record->due[1])
			continue;
		record->serial = 0;
		*(struct stream_record *)batch_append(writer, RECORD_STREAM) = *record;
		record->copies = record->patterns = 0;
		memset(record->due, 0, sizeof(record->due));
		memset(record->missed, 0, sizeof(record->missed));
	}
}
