/* The first stage: decodes a burst of frames, and sheds under overload. It touches no big table. */
#pragma once

#include "collector/collector.h"
#include "collector/copies.h"
#include "collector/shedding.h"

struct gate {
	struct copy_reader reader;
	struct shedding shedding;
	bool wants_others;
	struct spill spill;
	struct collector_report *counts;
};

struct admitted {
	struct decoded copies[COLLECTOR_BURST_MAX];
	struct cursor others[COLLECTOR_BURST_MAX]; /* not yet counted: they may be shadow probes */
	unsigned n_copies, n_others;
};

/* It adds to *counts what it receives, drops and sheds. */
void gate_init(struct gate *gate, const struct topology *topology, const struct plane *plane,
               struct collector_report *counts);

void gate_decode(struct gate *gate, const uint8_t *const frames[], const uint16_t lengths[],
                 unsigned count, struct admitted *admitted);
/* Removes the copies of the probes that are set aside at this time. */
void gate_shed(struct gate *gate, uint64_t now_ns, struct admitted *admitted);

/* Adds what another thread's gate or intake has counted. */
void gate_add_counts(struct collector_report *sum, const struct collector_report *counts);
