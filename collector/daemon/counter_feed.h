/* Port counters on the ingest thread: the tracker, its gNMI inputs, and the log of what they skip.
 */
#pragma once

#include "collector/daemon/ingester.h"

struct counter_feed;

/* Refuses Kafka properties that librdkafka would. Returns 0 or -EINVAL. */
int counter_feed_check(const struct config *config, struct error *error);

/* Opens the inputs. Both arguments must outlive it. NULL with a message in *error. */
struct counter_feed *counter_feed_new(const struct config *config, struct batch_writer *writer,
                                      struct error *error);
/* Accepts NULL. */
void counter_feed_free(struct counter_feed *feed);

struct ingester_guest counter_feed_guest(struct counter_feed *feed);
