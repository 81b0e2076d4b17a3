/*
 * Lets one other process of this machine watch what a service is given. Each writing thread has a
 * lane: a ring in shared memory, which takes no memory while nobody reads. Writing never blocks or
 * calls the kernel. A lane that finds no room halts until the next session.
 */
#pragma once

#include "common/bus/bus.h"
#include "common/model/tape.h"
#include "common/service/config.h"

struct tap;
struct tap_lane;

/* Listens in the state folder, on a thread of its own. NULL with a message in *error. */
struct tap *tap_open(const struct config *config, enum bus_service door, unsigned n_lanes,
                     struct error *error);
/* Accepts NULL. No lane may be in use. */
void tap_close(struct tap *tap);

/* Of two entries with one time, the reader takes the lower lane's first. */
struct tap_lane *tap_lane(struct tap *tap, unsigned number);

enum tap_state {
	TAP_IDLE,
	TAP_BEGUN, /* once for each session */
	TAP_RUNNING,
};

/* Ask before each run of entries. */
enum tap_state tap_poll(struct tap_lane *lane);

/* Room for a payload of at most TAPE_PAYLOAD_MAX_BYTES, or NULL once the lane has halted. */
void *tap_claim(struct tap_lane *lane, struct tape_entry entry);
/* Likewise, and copies the payload there. */
void tap_write(struct tap_lane *lane, struct tape_entry entry, const void *payload);
/* Hands over all that were claimed. */
void tap_publish(struct tap_lane *lane);
void tap_halt(struct tap_lane *lane, enum tape_ending ending, uint64_t now_ns);
