/* A flow record as JSON, the same for a capture, the API and Kafka. config/ has its schema. */
#pragma once

#include "common/base/line.h"
#include "common/flows/places.h"

/*
 * Writes the record's members into an object that has been started, and leaves room for a few
 * more. Its times must be Unix times. The topology names NICs, switches and links, and may be NULL.
 */
void flow_json_put(struct line *line, const struct flow_record *record,
                   const struct topology *topology);

const char *flow_feed_name(enum flow_feed feed);
const char *flow_address_text(uint8_t version, const uint8_t *address, char text[INET6_ADDRSTRLEN]);
