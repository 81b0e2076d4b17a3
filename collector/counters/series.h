/* One counter's successive totals, and what may be concluded from each step. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct series {
	uint64_t key;
	uint64_t value;
	uint64_t before_zero; /* the value before, if this one fell to 0 */
	uint64_t device_ns;   /* 0 if the device gave no time */
	uint64_t arrival_ns;
	uint32_t draft; /* the last reading that it went into */
	uint8_t pace;   /* of that reading */
	uint8_t era;    /* of its port: another one means that a silence lies between */
	bool begun;
	bool restamped; /* the device stamps a value with the time of its last change */
};

struct total {
	uint64_t value;
	uint64_t device_ns, arrival_ns;
	uint64_t wrap_max; /* the largest rise that a decrease is taken for */
	bool narrow;       /* it wraps at 32 bits */
	double per_s_max;  /* beyond which no port counts */
};

enum step_kind {
	STEP_FIRST, /* nothing to compare it with */
	STEP_LATE,  /* a duplicate, or older than what is known */
	STEP_RISE,
	STEP_RESET,
};

struct step {
	enum step_kind kind;
	uint64_t rise, interval_ns;
};

/* Orders and times any value, and keeps it unless it is late. Gives no rise, and no STEP_RESET. */
struct step series_follow(struct series *series, const struct total *total, uint64_t stale_ns);
/* The same for a counter. */
struct step series_count(struct series *series, const struct total *total, uint64_t stale_ns);
