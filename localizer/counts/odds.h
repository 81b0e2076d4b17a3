/*
 * How much likelier the counts are if one component is faulty than if it is healthy, each
 * integrated over its unknown loss rate. Rates are hazards, -log(1 - loss), which add along a path.
 */
#pragma once

#include "localizer/counts/background.h"

/* A path that lost packets, as one component on it sees it. */
struct lossy_path {
	double lost;
	double crossings;
	double elsewhere; /* the hazard of the rest of the path */
};

struct counts_seen {
	const struct lossy_path *lossy;
	uint32_t n_lossy;
	double passed; /* crossings by packets that arrived, on all its paths */
};

struct odds {
	double log_ratio; /* -HUGE_VAL if even the mildest fault fits worse than none */
	double hazard;    /* the likeliest, were it faulty */
};

struct odds odds_of_fault(const struct counts_seen *seen, struct background background);

/* About the most that log_ratio can be, at a hundredth of the cost. */
double odds_ceiling(const struct counts_seen *seen, struct background background);
