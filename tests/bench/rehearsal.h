/*
 * A prober and a collector around a simulated fabric of 131,072 NICs, on virtual time. Any
 * failure ends the benchmark.
 */
#pragma once

#include "collector/collector.h"
#include "lab/sim/fabric.h"
#include "lab/sim/post.h"
#include "prober/prober.h"

/* What the two cores have reported. */
struct rehearsal_totals {
	struct prober_report prober;
	struct collector_report collector;
	uint64_t passed, copies_due, copies_missed;
};

struct rehearsal {
	struct topology *topology;
	struct plane plane;
	struct plane fabric_plane; /* with an MTU that the copies of the small probes fit */
	struct fabric *fabric;
	struct prober *prober;
	struct collector *collector;
	struct mailbox to_prober, to_collector;
	uint64_t now_ns;
	struct tutor *tutor; /* while it stands in for the fabric and the collector */
	struct rehearsal_totals totals;

	bool detached; /* the cores' batches for each other are counted and discarded */
	/* Optional: these see each copy, and each batch of outcomes. */
	void (*on_copy)(void *context, const uint8_t *frame, size_t length);
	void (*on_outcomes)(void *context, const struct batch *batch);
	void *context;
};

/* The fabric alone, and its plane with every default. The caller owns the topology. */
struct topology *rehearsal_topology(struct plane *plane);

void rehearsal_init(struct rehearsal *rehearsal);
void rehearsal_fini(struct rehearsal *rehearsal);

/* Lets the prober learn a full plan. The collector hears nothing of it. */
void rehearsal_teach(struct rehearsal *rehearsal);
/* Sends one probe. */
void rehearsal_probe(struct rehearsal *rehearsal);
/* Lets time pass until every probe is judged. */
void rehearsal_settle(struct rehearsal *rehearsal);
