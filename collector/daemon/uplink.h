/*
 * On one of several probe servers, a thread that stands in for the localizer. It takes the batches
 * of both services from the usual sockets into Kafka, and brings the prober its orders. So no
 * packet thread calls Kafka, or waits for it.
 */
#pragma once

#include "common/service/config.h"

struct uplink;

/* The configuration must name a server, and outlive it. NULL with a message in *error. */
struct uplink *uplink_start(const struct config *config, struct error *error);
/* Ends the thread and frees it. Accepts NULL. */
void uplink_stop(struct uplink *uplink);
