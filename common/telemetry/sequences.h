/* Follows exporters' sequence numbers, and tells lost datagrams from late ones and from restarts.
 */
#pragma once

#include "common/base/units.h"
#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

/* A gap counts as a loss once it has stayed open this long, or this many later ones have opened. */
#define SEQUENCE_WAIT_NS (2 * NS_PER_S)
#define SEQUENCE_GAPS_MAX 256

struct sequences;

/* *losses must outlive it. Returns NULL if there is no memory. */
struct sequences *sequences_new(uint32_t max_streams, struct telemetry_losses *losses);
/* Accepts NULL. */
void sequences_free(struct sequences *sequences);

/* Notes a message that used up count numbers: one, or in IPFIX one a record. NONE if unknown. */
void sequences_note(struct sequences *sequences, const struct telemetry_origin *origin,
                    uint32_t count);

/* Counts the gaps that have waited long enough; all of them at UINT64_MAX. */
void sequences_expire(struct sequences *sequences, uint64_t now_ns);
