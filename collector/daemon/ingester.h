/*
 * The ingest thread: it takes all that is no probe's copy, from the ports and from UDP sockets,
 * meters it, and sends flow records to the localizer. No other thread ever waits for it.
 * Its times are the monotonic clock's.
 */
#pragma once

#include "collector/spill.h"
#include "common/model/batch.h"
#include "common/service/config.h"
#include "common/telemetry/records.h"

/* Further work for the thread. */
struct ingester_guest {
	struct telemetry_sink sink; /* sees every sample, drop notice and counter sample */
	int descriptor;             /* ends the thread's sleep when readable; or -1 */
	/* Gets the sink's context every few ms, and must not wait. True if it has more to do. */
	bool (*work)(void *context, uint64_t now_ns);
};

struct ingester;

/* Opens the sockets. The configuration must outlive it. NULL with a message in *error. */
struct ingester *ingester_new(const struct config *config, struct error *error);
/* Starts the thread; the guest may be NULL. Returns 0, or -errno with a message. */
int ingester_start(struct ingester *ingester, const struct ingester_guest *guest,
                   struct error *error);
/* Sends the last records and ends the thread, after which the guest may go. Accepts NULL. */
void ingester_stop(struct ingester *ingester);
/* While it is stopped. "telemetry" must be the same: the sockets, flows and templates stay. */
void ingester_renew(struct ingester *ingester, const struct config *config);
/* Accepts NULL. */
void ingester_free(struct ingester *ingester);

/* For the thread that serves this receive queue of a plane's port. */
struct spill ingester_spill(struct ingester *ingester, unsigned plane, unsigned queue);
/* For the guest: a stream of its own to the localizer's detection thread. */
struct batch_writer *ingester_evidence(struct ingester *ingester);
