/* Sees to it that a port's rise is told once, however many counters and sources count it. */
#pragma once

#include "common/model/readings.h"

/* Times are milliseconds modulo 2^32, since there is one of these for every counter of a fabric. */
struct voice {
	uint32_t told_ms; /* the end of the last interval that was told */
	uint16_t speaker; /* by whom */
	uint8_t source;   /* plus 1; 0 before the first time */
	uint8_t best_rank[READING_SOURCES];
	uint32_t ranked_ms[READING_SOURCES]; /* when it was last seen; 0 if never */
};

/* Starts as zeros. */
struct voices {
	struct voice of[READING_FIRST_GAUGE];
};

/* Notes a counter's rank. Returns false if its source has lately given one of a lower rank. */
bool voices_rank(struct voices *voices, enum reading_source source, enum reading which,
                 uint8_t rank, uint64_t now_ns, uint64_t stale_ns);

/*
 * Returns the rises of a reading whose interval another speaker has partly told, and notes that
 * the rest are told. So the fastest source prevails, and another steps in when it falls silent.
 */
uint32_t voices_overlap(struct voices *voices, const struct port_reading *reading,
                        uint16_t speaker);
