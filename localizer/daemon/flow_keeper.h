/*
 * The flow thread: it takes flow records from a socket of its own, keeps them in the table and
 * shows them to observers. It shares no queue and no lock with detection.
 */
#pragma once

#include "common/service/config.h"
#include "localizer/store/live_flows.h"

#define FLOW_OBSERVERS_MAX 8

/* Both run on the flow thread. While they take long, the collector drops and counts records. */
struct flow_observer {
	/*
	 * One interval of one flow, valid during the call, with monotonic times.
	 * common/flows/places.h finds its NICs, switches and links.
	 */
	void (*see)(void *context, const struct flow_record *record);
	void (*tick)(void *context, uint64_t now_ns); /* optional; every 20 ms or sooner */
	void *context;
};

struct flow_keeper;

/* Copies the observers; the rest must outlive it. NULL with a message in *error. */
struct flow_keeper *flow_keeper_start(const struct config *config, struct live_flows *flows,
                                      const struct flow_observer *observers, unsigned n_observers,
                                      struct error *error);
/* Takes what is waiting, ends the thread and frees it. Accepts NULL. */
void flow_keeper_stop(struct flow_keeper *keeper);
