/* A drill's report for people. */
#pragma once

#include "lab/drill/drill.h"

void drill_print_opening(const struct drill *drill, const struct venue *venue);
void drill_print_trial(const json_t *trial);
/* Returns 0 or -ENOMEM. */
int drill_print(const json_t *report, bool as_json);
