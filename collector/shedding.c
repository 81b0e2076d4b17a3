#include "collector/shedding.h"

/* Overflows further apart are hiccups. */
#define RECURRENCE_NS (250 * NS_PER_MS)
/* A level has this long to empty the port before the next is tried. */
#define RAISE_INTERVAL_NS (30 * NS_PER_MS)
/* Trying a lower level too soon voids one timeout's probes, so the wait is many timeouts. */
#define HOLD_TIMEOUTS 8

void shedding_note_overflow(struct shedding *shedding, uint64_t now_ns)
{
	bool recurs = shedding->overflowed_ns && now_ns < shedding->overflowed_ns + RECURRENCE_NS;

	shedding->overflowed_ns = now_ns;
	if (!recurs || now_ns < shedding->raised_ns + RAISE_INTERVAL_NS)
		return;

	unsigned level = shedding_level(shedding, now_ns);

	level += level < SHEDDING_LEVEL_MAX;
	shedding->raised_ns = now_ns;
	for (unsigned i = 0; i < level; i++) {
		shedding->shed_until_ns[i] =
			now_ns + (level - i) * HOLD_TIMEOUTS * shedding->timeout_ns;
		/* A frame may be younger than the time that it is received with. */
		shedding->spared_from_ns[i] = shedding->shed_until_ns[i] + shedding->timeout_ns;
	}
}
