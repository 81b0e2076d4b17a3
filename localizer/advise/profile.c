#include "localizer/advise/profile.h"

#define STRAINED_READINGS 3
#define STRAINED_BELOW 0.15 /* of its speed remains */
#define STRAINED_PAUSE 0.2

static void set(struct profile *profile, enum profile_figure figure, double value)
{
	profile->figures[figure] = (float)value;
	profile->known |= 1U << figure;
}

static void set_share(struct profile *profile, enum profile_figure figure,
                      const struct port_reading *reading, enum reading which, double whole)
{
	if (reading_has(reading, which) && reading->interval_ns && whole > 0)
		set(profile, figure, MIN_OF(reading_rate(reading, which) / whole, 1));
}

void profile_note(struct profile *profile, const struct port_reading *reading,
                  double default_bits_per_s)
{
	if (reading->state != OPER_UNKNOWN)
		profile->down = reading->state != OPER_UP;
	if (reading_has(reading, READING_SPEED_BPS))
		profile->bits_per_s = (float)reading->values[READING_SPEED_BPS];
	if (reading->flags & (READING_RESET | READING_FROZEN))
		return;
	profile->heard_ns = reading->time_ns;
	if (reading_has(reading, READING_OUT_PACKETS))
		profile->packets_per_s = (float)reading_rate(reading, READING_OUT_PACKETS);
	if (reading_has(reading, READING_QUEUE_BYTES))
		set(profile, PROFILE_QUEUE, (double)reading->values[READING_QUEUE_BYTES]);
	set_share(profile, PROFILE_LOAD, reading, READING_OUT_BYTES,
	          (profile->bits_per_s > 0 ? profile->bits_per_s : default_bits_per_s) / 8);
	set_share(profile, PROFILE_MARKS, reading, READING_ECN_MARKS, profile->packets_per_s);
	set_share(profile, PROFILE_DROPS, reading, READING_QUEUE_DROPS, profile->packets_per_s);
	set_share(profile, PROFILE_PAUSED, reading, READING_PAUSED_US, 1e6);
	if (!reading_has(reading, READING_OUT_BYTES))
		return;
	if (profile_remaining(profile) < STRAINED_BELOW ||
	    profile->figures[PROFILE_PAUSED] > STRAINED_PAUSE)
		profile->strained = MIN_OF(profile->strained + 1, STRAINED_READINGS);
	else
		profile->strained = 0;
}

void profile_join(struct profile *path, const struct profile *link)
{
	if (link->heard_ns && (!path->heard_ns || link->heard_ns < path->heard_ns))
		path->heard_ns = link->heard_ns;
	for (unsigned i = 0; i < PROFILE_FIGURES; i++)
		path->figures[i] = MAX_OF(path->figures[i], link->figures[i]);
	path->known |= link->known;
	path->strained = MAX_OF(path->strained, link->strained);
	path->down |= link->down;
}

bool profile_is_strained(const struct profile *profile)
{
	return profile->strained == STRAINED_READINGS;
}

double profile_remaining(const struct profile *profile)
{
	return MAX_OF(1.0 - profile->figures[PROFILE_LOAD] - profile->figures[PROFILE_PAUSED], 0);
}
