/*
 * The prober of one plane: frames, batches and the time go in, frames and batches come out.
 * One thread drives it, and nothing after prober_new() allocates.
 *
 * Each round, call prober_receive() for all waiting frames before prober_tick(), so that no probe
 * is given up while its answer waits.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/plane.h"
#include "prober/share.h"

#define PROBER_BURST_MAX 64

struct prober;

struct prober_sinks {
	struct batch_sink collector, localizer;
};

/*
 * The topology and the plane must outlive it. The seed also picks the first probe id, so it must
 * differ between runs. NULL when out of memory.
 */
struct prober *prober_new(const struct topology *topology, const struct plane *plane,
                          struct prober_sinks sinks, uint64_t seed, uint64_t now_ns);
/* One of several. The plane's rate and caps must be no lower than their count. */
struct prober *prober_new_share(const struct topology *topology, const struct plane *plane,
                                struct share share, struct prober_sinks sinks, uint64_t seed,
                                uint64_t now_ns);
/* Accepts NULL. */
void prober_free(struct prober *prober);
/*
 * Once, on a new prober: takes over the plan of the one that it replaces, as far as the topology
 * still has it, and who has answered. Without the memory for that, it learns them again.
 */
void prober_inherit(struct prober *prober, const struct prober *elder);

/* Probes are sent only while the port is ready, from its MAC address to its gateway's. */
void prober_set_port(struct prober *prober, enum port_state state, const struct mac *own,
                     const struct mac *gateway);

/*
 * Writes the probes that are due into frames of ETHERNET_BYTES plus the plane's MTU, and returns
 * how many: at most max, which is at most PROBER_BURST_MAX. They count as sent.
 */
unsigned prober_send(struct prober *prober, uint64_t now_ns, uint8_t *const frames[],
                     uint16_t lengths[], unsigned max);

/* If the frame calls for an RST, writes it and returns its length. Otherwise 0. */
size_t prober_receive(struct prober *prober, const uint8_t *frame, size_t length, uint64_t now_ns,
                      uint8_t reset[PROBE_RESET_MAX]);

/* What one share has received for another. */
struct prober_answer {
	struct probe_view view;
	uint32_t held_up_ns; /* the sum of the receiver's hold-ups */
	uint64_t at_ns;
};

typedef void prober_pass_fn(void *context, unsigned share, const struct prober_answer *answer);

/* Of several shares, one receives all frames. It must first be told how to pass answers on. */
void prober_pass_answers(struct prober *prober, prober_pass_fn *pass, void *context);
void prober_take_answer(struct prober *prober, const struct prober_answer *answer);

/*
 * On a real clock, call this with every reading of it. Outcomes then say how much of a round
 * trip may be the process's own sleep or hold-up.
 */
void prober_look(struct prober *prober, uint64_t now_ns);

/* We dropped something ourselves: no probe now in flight may count. */
void prober_void(struct prober *prober);

/* Takes the collector's paths or what the localizer asks for, through batch_check(). */
void prober_handle(struct prober *prober, const struct batch *batch, uint64_t now_ns);

/* Judges the probes whose time is up, and reports. Call it at least every 10 ms. */
void prober_tick(struct prober *prober, uint64_t now_ns);
