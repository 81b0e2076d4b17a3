/* What the producer and the consumer share. */
#pragma once

#include <jansson.h>
#include <librdkafka/rdkafka.h>

#include "common/base/error.h"

#define KAFKA_PROBLEM_BYTES 512

/* Applies an operator's properties, which must name brokers. Returns 0 or -EINVAL. */
int kafka_conf_apply(rd_kafka_conf_t *conf, json_t *properties, struct error *error);
/*
 * Copies words of librdkafka's, some of which quote the properties, with stars for every password,
 * secret and private key that this process has applied. From any thread.
 */
const char *kafka_conf_redact(const char *words, char text[KAFKA_PROBLEM_BYTES]);
/* For rd_kafka_conf_set_log_cb(). It leaves out failed connections, which are also errors. */
void kafka_conf_log(const rd_kafka_t *handle, int level, const char *facility, const char *text);
