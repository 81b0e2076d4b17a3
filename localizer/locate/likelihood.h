/*
 * The odds that one component is faulty, against its losses being ordinary, integrated over the
 * unknown loss rate and the unknown moment at which it began. Each loss multiplies the odds and
 * each pass divides them, as in the Shiryaev-Roberts test for a change.
 */
#pragma once

#include "localizer/locate/health.h"

/* The prior chance that a link turns faulty between two probes that cross it. */
#define FAULT_HAZARD 1e-8

/* One loss, as the component sees it. */
struct observation {
	struct passes passes; /* at the time */
	float weight;
	float otherwise; /* the chance of this loss were the component healthy */
};

struct fit {
	double log_odds;
	double rate;      /* the likeliest loss rate */
	uint32_t onset;   /* the first observation of the fault, at that rate */
	enum trait trait; /* of the probes that it harms, and that the rest is about */
};

/* Observations are in order of time, and there is at least one. */
struct fit likelihood_fit(const struct observation *observations, uint32_t count,
                          struct passes passes_now, uint32_t sharing, enum trait trait);

/* The log of how much rarer a fault of this type is than one of a link. */
double likelihood_log_prior(enum component_type type);
