/* How congested a link is by its port's counters, and a path by its links. */
#pragma once

#include "common/model/readings.h"
#include "localizer/advise/ladder.h"

enum profile_figure {
	PROFILE_LOAD,   /* a share of its speed */
	PROFILE_QUEUE,  /* bytes */
	PROFILE_MARKS,  /* a share of its packets */
	PROFILE_PAUSED, /* a share of the time */
	PROFILE_DROPS,  /* by its queues, a share of its packets */
	PROFILE_FIGURES,
};

/* It starts zeroed. */
struct profile {
	uint64_t heard_ns; /* of a path: the oldest of its links that have been heard of */
	float figures[PROFILE_FIGURES];
	float bits_per_s; /* 0 unless counters have told */
	float packets_per_s;
	uint8_t known;    /* a bit for each figure */
	uint8_t strained; /* readings in a row that showed it full or paused */
	bool down;
};

/* Takes a reading of the port that the link leaves. */
void profile_note(struct profile *profile, const struct port_reading *reading,
                  double default_bits_per_s);

/* Keeps the worse of each figure, and the greater age. */
void profile_join(struct profile *path, const struct profile *link);

static inline bool profile_has(const struct profile *profile, enum profile_figure figure)
{
	return profile->known >> figure & 1;
}

/* Whether it has been full or paused for longer than a burst lasts. */
bool profile_is_strained(const struct profile *profile);
/* The share of its speed that load and pauses leave. */
double profile_remaining(const struct profile *profile);
