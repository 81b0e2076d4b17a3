/*
 * What the switches' counters say of each directed link, from the ports at its two ends. A
 * counter that was reset or has gone stale is unknown, never zero. docs/congestion.md gives the
 * reasons for the thresholds.
 */
#pragma once

#include "common/base/units.h"
#include "common/model/readings.h"

/* Shares of the time that a link is paused. */
#define PAUSED_SHARE 0.05
#define HARMED_SHARE 0.15
#define HELD_SHARE 0.35
#define STALLED_SHARE 0.8

/* What rests on counters alone is given up after they have been silent for this long. */
#define SIGNS_LAPSE_NS (300 * NS_PER_S)

/* Rates are for each second. */
enum sign {
	SIGN_SENT,     /* packets */
	SIGN_RECEIVED, /* packets */
	SIGN_LOAD,     /* a share of the speed */
	SIGN_ERRORS,   /* CRC errors, or input errors where those are not counted apart */
	SIGN_UNCORRECTABLE,
	SIGN_BIT_ERRORS, /* the share of bits that FEC corrected, at least */
	SIGN_DISCARDS,
	SIGN_QUEUE_DROPS,
	SIGN_MARKS,
	SIGN_QUEUE_BYTES,
	SIGN_TRANSIT_NS,
	SIGN_PAUSES, /* frames */
	SIGN_PAUSED, /* a share of the time */
	SIGNS,
};

/* Times in units of 67 ms, to keep the table small. 0 is never. */
typedef uint32_t stamp_t;
#define STAMP_SHIFT 26

static inline uint64_t stamp_ns(stamp_t stamp)
{
	return (uint64_t)stamp << STAMP_SHIFT;
}

/* Readings in a row that showed something: from the start of the first to the end of the last. */
struct spell {
	stamp_t from, until;
};

struct link_signs {
	float values[SIGNS]; /* NAN after a reset */
	stamp_t read[SIGNS];
	uint16_t spans[SIGNS];
	uint16_t state_span;
	float speed_bps, queue_limit_bytes;
	float usual_packets; /* a second, when it was last free of pauses */
	float errors;        /* in their spell */
	struct spell damaged, crowded, paused, harmed, stalled;
	stamp_t held;
	stamp_t surged; /* a reading showed clearly more pauses than the one before */
	/* Of the port that the link leaves. */
	stamp_t heard, state_read, state_changed;
	uint8_t state;   /* enum oper_state */
	uint8_t outages; /* each within a minute of the one before */
	uint8_t priorities;
	bool counts_crc : 1, sender_tells_pauses : 1, watchdog : 1, noted : 1;
};

/* Drop notices of one place. A newer place that hashes alike takes the slot. */
#define NOTICE_SLOTS 4096

struct notices {
	uint32_t key, node, count;
	uint64_t first_ns, last_ns;
	char text[DISCARD_TEXT_SIZE];
};

struct signs {
	const struct topology *topology;
	bool any; /* some counter has been read; until then the tables are untouched */
	bool tells_pauses;
	uint64_t polled_ns,
		period_ns; /* the first reading of any port, and the first intervals' longest */
	struct link_signs *links; /* by link */
	/* The links that are much paused, down, flapping or counting errors, so that none is swept.
	 */
	uint32_t *noted, n_noted;
	struct notices notices[NOTICE_SLOTS];
};

/* Returns 0 or -ENOMEM; signs_fini() is due either way. */
int signs_init(struct signs *signs, const struct topology *topology);
void signs_fini(struct signs *signs);

void signs_add_reading(struct signs *signs, const struct port_reading *reading, uint64_t now_ns);
void signs_add_notice(struct signs *signs, const struct discard_notice *notice, uint64_t now_ns);
uint64_t signs_period_ns(const struct signs *signs);
/* A port tells no rise before its second reading, so at first many only seem to have no counters.
 */
bool signs_are_starting(const struct signs *signs, uint64_t now_ns);
/* Drops the links that show nothing any more from `noted`. */
void signs_prune(struct signs *signs, uint64_t now_ns);

/* Whether its counter still reports, if only that it was reset. */
bool sign_is_live(const struct link_signs *link, enum sign sign, uint64_t now_ns);
/* NAN if it is unknown, so that every comparison fails. */
double sign_value(const struct link_signs *link, enum sign sign, uint64_t now_ns);
/* Whether a reading is due that will be the first to tell well of the time from since_ns on. */
bool sign_is_awaited(const struct link_signs *link, enum sign sign, uint64_t since_ns,
                     uint64_t now_ns);

static inline uint64_t sign_span_ns(const struct link_signs *link, enum sign sign)
{
	return stamp_ns(link->spans[sign]);
}

/* Of the link's packets; NAN if either count is unknown. */
double signs_share(const struct link_signs *link, enum sign sign, uint64_t now_ns);
/* Whether a sign is above what a healthy link shows. */
bool sign_stands_out(const struct link_signs *link, enum sign sign, uint64_t now_ns);
/* Whether it has counted damaged frames lately. */
bool signs_show_damage(const struct link_signs *link, uint64_t now_ns);
/* Whether its queue was full in the latest readings. */
bool signs_show_crowding(const struct signs *signs, uint32_t link, uint64_t now_ns);
/* Whether it also drops packets, or has been full for more than the one reading of a burst. */
bool signs_show_congestion(const struct signs *signs, uint32_t link, uint64_t now_ns);
/* Its latest pauses. Mild ones may have gone on for days, so harmful ones count from their own
 * start. */
const struct spell *signs_pause_spell(const struct link_signs *link);
/* How often its port has gone down lately. */
unsigned signs_outages(const struct link_signs *link, uint64_t now_ns);

/* The latest notices for a link or, if they name no egress port, for a switch. NULL if none. */
const struct notices *signs_link_notices(const struct signs *signs, uint32_t link, bool of_buffers,
                                         uint64_t now_ns);
const struct notices *signs_switch_notices(const struct signs *signs, uint32_t node,
                                           uint64_t now_ns);

/* What counters say against a link, whether or not probes suffer there. The gravest last. */
enum link_warning {
	WARNING_NONE,
	WARNING_CONGESTED,
	WARNING_PAUSED,
	WARNING_WORN,
	WARNING_ERRORS,
	LINK_WARNINGS,
};

enum link_warning signs_warning(const struct signs *signs, uint32_t id, uint64_t now_ns);
/* NULL for WARNING_NONE. */
const char *link_warning_name(enum link_warning warning);
