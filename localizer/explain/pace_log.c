#include "localizer/explain/pace_log.h"

/* An episode is taken to last this long after it was last seen. */
#define LINGER_NS (5 * NS_PER_S)

static bool is_held_up(const struct witness_pace *pace)
{
	return pace->gait == GAIT_SLOWED || pace->gait == GAIT_STALLED;
}

/* The place of the latest one at that time, or NONE. */
static uint32_t find(const struct pace_log *log, uint64_t serial, uint64_t at_ns)
{
	for (uint64_t i = log->added; i-- > 0 && i + PACE_EPISODES_MAX >= log->added;) {
		const struct pace_episode *episode = &log->episodes[i % PACE_EPISODES_MAX];

		if (episode->serial == serial && episode->from_ns <= at_ns &&
		    at_ns <= episode->until_ns + LINGER_NS)
			return i % PACE_EPISODES_MAX;
	}
	return NONE;
}

static bool continues(const struct witness_pace *before, const struct witness_pace *pace)
{
	return before->gait == pace->gait && before->cause == pace->cause &&
	       before->n_stragglers == pace->n_stragglers &&
	       (!pace->n_stragglers || before->stragglers[0] == pace->stragglers[0]);
}

void pace_log_add(struct pace_log *log, uint64_t serial, const struct witness_pace *pace,
                  uint64_t now_ns)
{
	if (!is_held_up(pace) && !pace->n_stragglers)
		return;

	uint32_t place = find(log, serial, now_ns);

	if (place == NONE || !continues(&log->episodes[place].pace, pace)) {
		bool onset = is_held_up(pace) &&
		             (place == NONE || log->episodes[place].pace.gait != pace->gait);

		place = log->added++ % PACE_EPISODES_MAX;
		log->episodes[place] = (struct pace_episode){
			.serial = serial, .from_ns = onset ? pace->since_ns : now_ns};
	}
	log->episodes[place].until_ns = now_ns;
	log->episodes[place].pace = *pace;
}

const struct witness_pace *pace_log_find(const struct pace_log *log, uint64_t serial,
                                         uint64_t at_ns)
{
	uint32_t place = find(log, serial, at_ns);

	return place == NONE ? NULL : &log->episodes[place].pace;
}
