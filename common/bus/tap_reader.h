/* Reads the taps of a machine's services as one run of entries, in the order of their times. */
#pragma once

#include "common/bus/bus.h"
#include "common/model/tape.h"
#include "common/service/config.h"

struct tap_reader;

/* NULL when out of memory. */
struct tap_reader *tap_reader_new(void);
/* Ends the sessions. Accepts NULL. */
void tap_reader_free(struct tap_reader *reader);

/*
 * Begins a session with one of the two taps. Returns 0 or, with a
 * message, -ECONNREFUSED if the service is not running, -ETIMEDOUT, -EACCES, -EBUSY, -EPROTO for
 * another release, or -EXDEV for another configuration.
 */
int tap_reader_attach(struct tap_reader *reader, const struct config *config, enum bus_service door,
                      struct error *error);

/*
 * The next entry from before until_ns, valid until the next call. Returns NULL after a short wait
 * or a signal; if no more will come, it then sets *ending.
 */
const struct tape_entry *tap_reader_next(struct tap_reader *reader, uint64_t until_ns,
                                         enum tape_ending *ending);
