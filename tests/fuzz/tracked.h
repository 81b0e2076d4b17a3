/* A tracker whose every record must pass the bus's checks and come out as JSON. */
#pragma once

#include "collector/counters/tracker.h"
#include "localizer/report/reading_report.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/counter_fabric.h"

static inline int check_batch(void *topology, const struct batch *batch, size_t bytes)
{
	const struct port_reading *readings = (const void *)batch->records;
	const struct discard_notice *notices = (const void *)batch->records;
	struct reporter reporter = {.topology = topology};

	assert(batch_check(batch, bytes, topology) == 0);
	for (uint32_t i = 0; i < batch->header.count; i++) {
		json_t *json = batch->header.type == RECORD_READING
		                       ? report_reading(&reporter, &readings[i])
		                       : report_discard(&reporter, &notices[i]);

		assert(json);
		json_decref(json);
	}
	return 0;
}

static inline struct tracker *checked_tracker(void)
{
	static struct topology *topology;
	static struct batch_writer writer;

	if (!topology)
		topology = counter_fabric_new();
	batch_writer_init(&writer, (struct batch_sink){check_batch, topology}, topology, 0, 1);
	return tracker_new(topology,
	                   &(struct counter_settings){.stale_ns = 10 * NS_PER_S, .max_series = 64},
	                   &writer);
}
