/* Hands the hook one order at a time, and takes its report. Times are Unix times. */
#pragma once

#include "localizer/advise/journal.h"

enum hook_result {
	HOOK_DONE,    /* it exited with 0 */
	HOOK_REFUSED, /* with 2, or could not be started: nothing has changed */
	HOOK_FAILED,
	HOOK_HUNG, /* it was killed at the timeout, or never reported on */
};

extern const char *const hook_result_names[]; /* NULL-ended */

struct claim {
	uint64_t today_ns, timeout_ns;
	bool acts;           /* the stage allows more than the operator's own undoing */
	bool links_changed;  /* since the routes that the switches have were worked out */
	bool switch_is_back; /* and has missed an order */
};

/*
 * The action that is due, with its operation set and saved; NULL if none is. Returns 0, or the
 * sink's error, since nothing may be done that a restart would forget.
 */
int dispatch_claim(struct journal *journal, const struct claim *claim, struct action **action);

/* Names an action's latest order. */
uint64_t dispatch_ticket(const struct action *action);

/* For the action that the hook has. */
void dispatch_report(struct journal *journal, struct action *action, enum hook_result result,
                     const char *message, uint64_t today_ns);
