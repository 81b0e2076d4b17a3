/* What steering understands of the traffic. JSON is NULL when out of memory. */
#pragma once

#include "localizer/advise/outlook.h"
#include "localizer/report/reporter.h"

/* The jobs' phases, the collisions and the unevenly used switches: so many of each at most. */
json_t *report_congestion(const struct outlook *outlook, size_t limit);
/* A link's profile, and its busy and idle windows in the next steps. */
json_t *report_link_outlook(const struct outlook *outlook, uint32_t link);
