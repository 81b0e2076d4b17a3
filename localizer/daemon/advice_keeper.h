/* The advice thread: it runs steering's reviews, beside detection and never in its way. */
#pragma once

#include "localizer/api/steering_backend.h"
#include "localizer/daemon/detector.h"
#include "localizer/daemon/step_keeper.h"
#include "localizer/export/action_feed.h"

#define ADVICE_COUNTERS 6

struct advice_keeper;

/* They must outlive the thread. */
struct advice_sources {
	struct detector *detector;
	struct store *store;
	struct step_keeper *steps;
	struct tracer *tracer;
};

/*
 * Reads the journal; if that is unreadable, steering only observes. The arguments must outlive it.
 * NULL with a message in *error.
 */
struct advice_keeper *advice_keeper_new(const struct config *config,
                                        const struct reporter *reporter, struct error *error);
bool advice_keeper_start(struct advice_keeper *keeper, struct advice_sources sources,
                         struct error *error);
/* Ends its threads. Both accept NULL. */
void advice_keeper_halt(struct advice_keeper *keeper);
void advice_keeper_free(struct advice_keeper *keeper);

/* A stop that could not be written must outlast a reload. Without one, it is zeroed. */
struct kill_switch advice_keeper_unsaved_stop(const struct advice_keeper *halted);
/* Before it starts. */
void advice_keeper_inherit_stop(struct advice_keeper *keeper, const struct kill_switch *stop);

/* For the flow thread and the counter thread, which a review does not hold up. */
void advice_keeper_see_flow(void *context, const struct flow_record *record);
void advice_keeper_see_reading(void *context, const struct port_reading *reading);

struct steering_backend advice_keeper_backend(struct advice_keeper *keeper);
/* It lasts as long as the keeper. NULL without Kafka. */
struct action_feed *advice_keeper_feed(struct advice_keeper *keeper);
/* As of the latest review, so it does not wait for one. */
void advice_keeper_counters(struct advice_keeper *keeper,
                            struct own_counter counters[ADVICE_COUNTERS]);
