/* A job's observed traffic as JSON, for the API and for captures alike. */
#pragma once

#include "localizer/jobs/heard.h"

/* Of each list. The counts are whole. */
#define TRAFFIC_LISTED_MAX 1000

struct traffic_view {
	const struct heard *heard;
	const struct topology *topology;
	uint64_t now_ns;
	int64_t to_unix_ns; /* added to the table's times */
};

/* When it was last heard, who fell silent first, and the differences. NULL when out of memory. */
json_t *traffic_report(const struct traffic_view *view, const struct job *job);
/* Its first flows, as `faultline skeleton` lists pairs. */
json_t *traffic_pairs(const struct traffic_view *view, const struct job *job, size_t limit);
