/* Readings and drop notices for Kafka. */
#pragma once

#include "common/bus/kafka.h"

#define TOPIC_COUNTERS "faultline.counters"

/*
 * Takes the reference to what report_reading() or report_discard() made. A device's messages share
 * a key, and so an order. One that finds the queue full is dropped and counted.
 */
void counter_export_send(struct kafka *kafka, json_t *message);
