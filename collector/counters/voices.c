#include "collector/counters/voices.h"

/* Readings do not leave in exactly the order of their times. */
#define DISORDER_MS 60000

static bool is_within(uint32_t now_ms, uint32_t then_ms, uint64_t span_ns)
{
	return (uint32_t)(now_ms - then_ms + DISORDER_MS) < span_ns / NS_PER_MS + DISORDER_MS;
}

bool voices_rank(struct voices *voices, enum reading_source source, enum reading which,
                 uint8_t rank, uint64_t now_ns, uint64_t stale_ns)
{
	struct voice *voice = &voices->of[which];
	uint32_t now_ms = now_ns / NS_PER_MS | 1;

	if (rank > voice->best_rank[source] && voice->ranked_ms[source] &&
	    is_within(now_ms, voice->ranked_ms[source], stale_ns))
		return false;
	voice->best_rank[source] = rank;
	voice->ranked_ms[source] = now_ms;
	return true;
}

uint32_t voices_overlap(struct voices *voices, const struct port_reading *reading, uint16_t speaker)
{
	uint32_t now_ms = reading->time_ns / NS_PER_MS, overlap = 0;

	for (enum reading which = 0; which < READING_FIRST_GAUGE; which++) {
		struct voice *voice = &voices->of[which];
		bool same = voice->source == reading->source + 1 && voice->speaker == speaker;

		if (!reading_has(reading, which))
			continue;
		if (voice->source && !same &&
		    is_within(now_ms, voice->told_ms, reading->interval_ns)) {
			overlap |= READING_BIT(which);
			continue;
		}
		voice->told_ms = now_ms;
		voice->speaker = speaker;
		voice->source = reading->source + 1;
	}
	return overlap;
}
