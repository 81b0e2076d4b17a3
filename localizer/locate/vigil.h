/*
 * Finds the cables that routing has gone around. They lose no probes: they only fall silent. So
 * a silent cable is kept under watch, and it is `down` once so many new five-tuples have taken its
 * siblings that chance cannot explain why none took it.
 */
#pragma once

#include "localizer/locate/pulse.h"
#include "localizer/locate/reach.h"
#include "localizer/locate/strays.h"
#include "localizer/locate/watchlist.h"

/* More silent cables than this wait their turn. */
#define VIGILS_MAX 64

struct silent_cable {
	uint32_t uplink;       /* its direction away from the leaves */
	uint32_t passed;       /* both ways, when the silence began */
	uint32_t fresh_beside; /* on its siblings, when the evidence was last spoiled */
	uint32_t upper_passed; /* likewise, by the switch above */
	bool upper_idle;       /* that one has passed nothing since */
	bool convinced;
	uint64_t passed_ns; /* its last pass, or 0 */
	uint64_t began_ns, counted_ns;
	uint64_t ends_ns;
	uint32_t blamed; /* the losses that had implicated it when the count began */
	double missed;   /* probes that it would have carried since counted_ns */
};

struct vigil {
	struct health *health;
	struct ledger *ledger;
	const struct evidence *evidence;
	const struct strays *strays;
	const struct pulses *pulses; /* set it after vigil_init() */
	struct reach reach;
	struct silent_cable cables[VIGILS_MAX];
	uint32_t n_cables;
	uint32_t next_link; /* of the sweep */
	uint64_t ticked_ns;
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; vigil_fini() is due either way. */
int vigil_init(struct vigil *vigil, struct health *health, struct ledger *ledger,
               const struct evidence *evidence, const struct strays *strays,
               const struct plane *planes, unsigned n_planes);
void vigil_fini(struct vigil *vigil);

/* Returns true if the watches have changed. */
bool vigil_tick(struct vigil *vigil, uint64_t now_ns);
/* Records went missing, so the silences so far prove nothing. */
void vigil_void(struct vigil *vigil);
void vigil_list_watches(const struct vigil *vigil, struct watchlist *list);
