/* Finds devices, ports and jobs by a part of a name, or by the beginning of an address. */
#pragma once

#include "common/model/topology.h"
#include "localizer/jobs/version.h"

#define SEARCH_RESULTS_MAX 200

/*
 * Whole names come first, then beginnings, then the rest; ASCII case is ignored. The text is not
 * empty, and the limit at most SEARCH_RESULTS_MAX. A new reference, or NULL when out of memory.
 */
json_t *search_fabric(const struct topology *topology, const struct job_set *jobs, const char *text,
                      uint32_t limit);
