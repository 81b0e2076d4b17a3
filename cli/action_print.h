/* One piece of advice, or an action of the journal, for people. */
#pragma once

#include <jansson.h>

/* In a word or two; "-" before it is applied. */
const char *action_outcome_text(const json_t *action);

/* All that is known of it, and what to type next. Returns 0 or -ENOMEM. */
int action_print(const json_t *action, const json_t *steering);
