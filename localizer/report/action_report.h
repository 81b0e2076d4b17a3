/* An action as JSON, for the API and for the journal's file. JSON is NULL when out of memory. */
#pragma once

#include "localizer/advise/journal.h"
#include "localizer/report/reporter.h"

/* Without its flows. */
json_t *report_action(const struct reporter *reporter, const struct action *action);
/* The first so many of its flows. */
json_t *report_pins(const struct reporter *reporter, const struct action *action, size_t limit);
json_t *report_kill_switch(const struct kill_switch *state);

/*
 * Reads back what those wrote, perhaps for another topology; flows that no longer fit it are left
 * out. Returns 0, -EINVAL or -ENOMEM; action_fini() is due either way.
 */
int recall_action(const struct reporter *reporter, json_t *json, const json_t *pins,
                  struct action *action, struct error *error);
struct kill_switch recall_kill_switch(const json_t *json);
