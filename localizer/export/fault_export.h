/* Revisions of faults for Kafka, at least once and in order. It belongs to one thread. */
#pragma once

#include "localizer/export/publisher.h"

/* Where revisions wait until a broker has them. */
struct outbox {
	json_t *(*oldest)(void *context, size_t limit); /* a new array */
	void (*delivered)(void *context, const json_t *revisions);
	void *context;
};

/* Set the first two members, and zero the others. */
struct fault_export {
	struct publisher *publisher;
	struct outbox outbox;
	json_t *round;    /* the revisions on their way. If any fails, all of them go again */
	uint64_t dropped; /* before the round */
	uint64_t retry_ns;
};

/* Call it several times a second. Returns true while revisions are on their way. */
bool fault_export_tick(struct fault_export *export, uint64_t now_ns);
void fault_export_fini(struct fault_export *export);
