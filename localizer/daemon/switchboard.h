/*
 * With several probe servers, a thread that stands in for them all. It brings their batches from
 * Kafka to the localizer's usual sockets, and takes away what is sent to the probers.
 */
#pragma once

#include "common/service/config.h"
#include "localizer/report/counters.h"

#define SWITCHBOARD_COUNTERS 7

struct switchboard;

/* The configuration must have servers, and outlive it. NULL with a message in *error. */
struct switchboard *switchboard_start(const struct config *config, struct error *error);
/* Ends the thread and frees it. Accepts NULL. */
void switchboard_stop(struct switchboard *board);

/* From any thread. Returns how many it wrote, which for NULL is none. */
size_t switchboard_counters(struct switchboard *board,
                            struct own_counter counters[SWITCHBOARD_COUNTERS]);
