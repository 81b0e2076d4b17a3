/* The rules and routes that carry out an order on one Linux switch. */
#pragma once

#include "hooks/linux/survey.h"

/* Fills *wanted for the survey's IP version. Returns 0, or -errno if the switch cannot do it. */
int wanted_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                    struct error *error);
