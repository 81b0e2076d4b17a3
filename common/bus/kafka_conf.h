/* What the producer and the consumer share. */
#pragma once

#include <jansson.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>

#include "common/base/error.h"

#define KAFKA_PROBLEM_BYTES 512

/*
 * Makes a handle from `conf`, which it takes, and an operator's properties, which must name
 * brokers. One that is `only_checked` is silent and connects to none. Returns NULL on failure.
 */
rd_kafka_t *kafka_conf_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, json_t *properties,
                            bool only_checked, struct error *error);
/*
 * Copies words of librdkafka's, some of which quote the properties, with stars for every password,
 * secret and private key that this process has applied. From any thread.
 */
const char *kafka_conf_redact(const char *words, char text[KAFKA_PROBLEM_BYTES]);
/* For rd_kafka_conf_set_log_cb(). It leaves out failed connections, which are also errors. */
void kafka_conf_log(const rd_kafka_t *handle, int level, const char *facility, const char *text);
