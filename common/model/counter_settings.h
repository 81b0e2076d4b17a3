/* What an operator may say about port counters. docs/counters.md describes the keys. */
#pragma once

#include "common/model/readings.h"

/* Three times the 30 s at which sFlow agents commonly poll, and some slack. */
#define COUNTERS_STALE_NS (100 * NS_PER_S)
#define COUNTERS_MAX_SERIES (UINT32_C(1) << 23)

/* What else a gNMI leaf can be than an enum reading. */
enum leaf_meaning {
	LEAF_OPER_STATE = READINGS,
	LEAF_ADMIN_STATE,
	LEAF_LAST_CLEAR, /* changes when the counters are cleared */
	LEAF_ALIAS,      /* another name of the port */
	LEAF_INDEX,      /* its ifIndex */
	LEAF_MEANINGS,
};

/* Of an enum reading or an enum leaf_meaning. */
const char *leaf_meaning_name(unsigned meaning);

enum leaf_unit {
	UNIT_PLAIN,
	UNIT_DBM,
	UNIT_SPEED_NAME, /* "SPEED_400GB" */
};

#define PORT_IN_PATH "{port}/"

struct counter_mapping {
	/*
	 * Elements without keys or module prefixes. It matches a whole path if it begins with '/',
	 * and otherwise the end of one. If it begins with PORT_IN_PATH, what is there names the
	 * port.
	 */
	const char *path;
	uint8_t meaning; /* enum reading or enum leaf_meaning */
	/* A port's leaves of one meaning are summed if their rank is equal. Else the lowest counts.
	 */
	uint8_t rank;
	uint8_t unit;       /* enum leaf_unit */
	uint8_t priorities; /* the bit of the one that a PFC counter is for, or 0 */
	bool narrow;        /* it wraps at 32 bits */
	bool watermark;     /* a peak that may last until it is cleared, so only a change is news */
	double scale;       /* 0 stands for 1 */
	const char *port_key;     /* as gnmic tags it; NULL for OpenConfig's */
	const char *priority_key; /* or NULL */
};

/* Another name or address of a device, or another name or ifIndex of a port. */
struct counter_alias {
	const char *name; /* NULL for an ifIndex */
	uint32_t index;
	uint32_t node, link; /* link is NONE for a device */
};

struct counter_settings {
	uint64_t stale_ns; /* the longest silence of a port across which its counters hold */
	uint32_t max_series;
	struct counter_alias *aliases;
	struct counter_mapping *mappings;
	uint32_t n_aliases, n_mappings;
};

#define COUNTER_DEFAULTS                                          \
	((struct counter_settings){.stale_ns = COUNTERS_STALE_NS, \
	                           .max_series = COUNTERS_MAX_SERIES})
