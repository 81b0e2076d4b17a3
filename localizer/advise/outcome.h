/* Whether an action in force did what was predicted, and whether it is still needed. */
#pragma once

#include "localizer/advise/tuning.h"

/* Sets measured_gain too. OUTCOME_PENDING until enough has been seen since routes last changed. */
enum action_outcome outcome_judge(const struct review *review, struct action *action);

/* END_NONE while it should stay. It keeps the action's clean_since_ns. */
enum action_ending outcome_ending(const struct review *review, const struct weighing *weighing,
                                  struct action *action);
