/*
 * Whether each switch and host still gives its usual signs of life: passes and mirror copies.
 * Probes measure the time, so a pause of Faultline's own silences nothing.
 */
#pragma once

#include "localizer/locate/health.h"

struct pulse {
	uint32_t passed, copies; /* running counts */
	float signs, probes;     /* while it was not silent, with older ones counting ever less */
	float missed;            /* signs */
	float probes_since;      /* sent since sign_ns */
	uint64_t sign_ns;        /* when it last missed none */
	uint8_t plane;
	bool busy; /* it has a good share of its usual traffic, and copies show that if they ever
	              did */
	bool silent;
};

struct pulses {
	const struct health *health;
	const struct plane *planes;
	struct pulse *nodes;
	uint32_t probes[FLEET_MAX]; /* that had left each prober when they were last taken */
	uint64_t taken_ns[FLEET_MAX];
	uint64_t uneven_until_ns[FLEET_MAX];
	unsigned n_planes; /* however many servers each has */
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; pulses_fini() is due either way. */
int pulses_init(struct pulses *pulses, const struct health *health, const struct plane *planes,
                unsigned n_planes);
void pulses_fini(struct pulses *pulses);

/* Call it at the end of each of a plane's reports. Returns false if it was too soon to look. */
bool pulses_take(struct pulses *pulses, unsigned plane, uint64_t now_ns);
/* The shares have changed, and from now on this server's probes measure the node's time. */
void pulses_hand_over(struct pulses *pulses, uint32_t id, unsigned plane);
/* The plane's prober favours jobs, so any node's usual rate may drop without a fault. */
void pulses_note_uneven(struct pulses *pulses, unsigned plane, uint64_t now_ns);
/* Records went missing, so the signs missed so far prove nothing. */
void pulses_void(struct pulses *pulses);
