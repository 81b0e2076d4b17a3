/* The congestion profiles of links and paths. JSON is NULL when out of memory. */
#pragma once

#include "localizer/advise/outlook.h"
#include "localizer/report/reporter.h"

/* Between two NICs, only so many are looked at. */
#define PROFILED_PATHS_MAX 4096

json_t *report_link_profile(const struct outlook *outlook, uint32_t link);
/* The shortest paths between two cabled NICs, those with the most room first. */
json_t *report_path_profiles(const struct outlook *outlook, uint32_t source, uint32_t destination,
                             size_t limit);
