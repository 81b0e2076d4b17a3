/* The second stage: finds each copy's switch and port, counts it, and files it under its probe. */
#pragma once

#include "collector/collector.h"
#include "collector/copies.h"
#include "collector/join.h"
#include "collector/ports.h"
#include "collector/sides.h"
#include "collector/streams.h"

struct intake {
	const struct topology *topology;
	struct ports ports;
	struct sides sides;
	struct join join;
	struct streams *streams;
	struct collector_report *counts;
};

/* It adds to *streams and *counts. Returns 0 or -ENOMEM; intake_fini() is due either way. */
int intake_init(struct intake *intake, const struct topology *topology, const struct plane *plane,
                uint32_t n_slots, struct streams *streams, struct collector_report *counts);
void intake_fini(struct intake *intake);

/* Takes at most COLLECTOR_BURST_MAX. */
void intake_add(struct intake *intake, const struct decoded *copies, unsigned count,
                uint64_t now_ns);
