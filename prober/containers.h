/*
 * Probes the containers of running jobs. A visit is two SYNs at once, one to the container and one
 * to its host NIC, so that the localizer can tell a broken overlay from a broken way to it. Both go
 * to a port of their own, by which a collector knows that their copies are no evidence.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/focus.h"
#include "prober/schedule.h"

struct container_visit {
	struct container_result result;
	uint32_t address; /* as this process knows it; 0 in an entry that has not come */
	uint32_t id;      /* of both probes */
	uint16_t port;
	uint8_t hurried; /* visits in a row at which only the NIC answered */
	bool in_flight;
	uint64_t due_ns; /* to be judged if in flight, and otherwise visited */
};

struct containers {
	uint32_t count;
	struct schedule *schedule;
	struct batch_writer *to_localizer;
	struct probe_identity identity;
	struct container_visit *visits;
	uint32_t next_visit, next_judged;
	struct pacer pacer; /* of visits */
	uint64_t ends_ns, void_ns;
	uint64_t sent;
};

/* It must be zeroed. Returns 0 or -ENOMEM; containers_fini() is due either way. */
int containers_init(struct containers *containers, struct schedule *schedule,
                    struct batch_writer *to_localizer);
void containers_fini(struct containers *containers);

/* Ignores an address that the plane does not allow. An empty batch empties the list. */
void containers_set(struct containers *containers, const struct batch *batch, uint64_t now_ns);

/* The probes a second that it may take from the steady rate. */
double containers_rate(const struct containers *containers);

/* Writes the frames of the visits that are due, at most max, and returns how many. */
unsigned containers_send(struct containers *containers, const uint8_t ethernet[ETHERNET_BYTES],
                         uint8_t *const frames[], uint16_t lengths[], unsigned max,
                         uint64_t now_ns);

/* Returns true, with *view filled in, if the packet answers a probe in flight. */
bool containers_receive(struct containers *containers, struct cursor packet,
                        struct probe_view *view);

/* No visit now in flight may count. */
void containers_void(struct containers *containers);

/* Reports the visits whose time is up, and lets the list lapse. */
void containers_tick(struct containers *containers, uint64_t now_ns);
