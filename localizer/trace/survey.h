/* Lists a way through the fabric hop by hop: the links that each hop may be, and their health. */
#pragma once

#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"
#include "localizer/trace/request.h"

#define SURVEY_FAULTS_MAX 32

/* Set the first three, and leave the rest zero. */
struct survey {
	const struct reporter *reporter;
	const struct snapshot *snapshot;
	const struct trace_request *request;

	/* Of every link so far, listed or not. */
	uint32_t states[LINK_STATES];
	uint32_t faults[SURVEY_FAULTS_MAX]; /* ids; further ones are left out */
	unsigned n_faults;
};

/* Doubles, since the counts multiply at every tier. */
struct path_counts {
	double total, healthy;
};

/* Both return an array of hops, or NULL when out of memory. */
json_t *survey_possible(struct survey *survey, struct path_counts *counts);
json_t *survey_shadow(struct survey *survey, const struct shadow_path *path);

/* The gravest state that has a count. Unknown is graver than healthy, and so is no count at all. */
enum link_state survey_gravest(const uint32_t states[LINK_STATES]);
