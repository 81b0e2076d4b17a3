/* Finds faults: the closed ones by their indexes, and the live ones in memory. Any thread may. */
#pragma once

#include <stdio.h>

#include "localizer/report/history.h"
#include "localizer/store/fault_log.h"

/* As store_search(). */
int fault_search(struct fault_log *log, const struct fault_query *query, FILE *out,
                 struct fault_page *page, struct error *error);
bool fault_search_matches(const struct fault_log *log, const struct fault_query *query,
                          json_t *fault);
