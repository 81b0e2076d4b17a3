/* The latest revision of each fault of one run, as the API would give it. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

/* Further faults are left out. */
#define VERDICTS_MAX 4096

/* Into an object, by id. Takes the reference, and accepts NULL. */
void verdicts_put(json_t *verdicts, json_t *fault);
/* In the order of their opening. NULL when out of memory. */
json_t *verdicts_list(json_t *verdicts);

/* Whether both lists have faults of the same kinds, places and states. Figures may differ. */
bool verdicts_agree(const json_t *first, const json_t *second);
/* How many of a list's faults are the same in that sense as this one. */
size_t verdicts_count_alike(const json_t *list, const json_t *fault);
