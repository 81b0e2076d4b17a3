#include "cli/steering_print.h"

#include <stdio.h>

#include "cli/client.h"
#include "common/base/text.h"

#define PHRASE_SIZE 1024

static const char *describe_switch(const json_t *state, char text[PHRASE_SIZE])
{
	if (!member_flag(state, "stopped"))
		return "Not stopped.";
	snprintf(text, PHRASE_SIZE, "Stopped by %s at %s", member_text(state, "by"),
	         member_text(state, "at"));
	if (member_given(state, "reason"))
		text_append(text, PHRASE_SIZE, ": %s", member_text(state, "reason"));
	else
		text_append(text, PHRASE_SIZE, ".");
	return text;
}

static const char *describe_hold_down(const json_t *steering, char text[PHRASE_SIZE])
{
	if (!member_flag(steering, "holding"))
		return "No hold-down.";
	snprintf(text, PHRASE_SIZE, "Hold-down until %s.",
	         member_text(steering, "hold_down_until"));
	return text;
}

static bool needs_applier(const json_t *steering)
{
	return member_is(steering, "stage", "apply") || member_count(steering, "waiting") ||
	       member_count(steering, "active");
}

void steering_print_warnings(const json_t *steering)
{
	if (needs_applier(steering) &&
	    !member_flag(json_object_get(steering, "applier"), "present"))
		puts("Warning: no `faultline apply` is running, so nothing is applied or undone.");
	if (member_flag(steering, "stuck"))
		puts("Warning: an action is stuck, since the hook keeps failing, and it holds up "
		     "others. See `faultline actions`.");
	if (member_count(steering, "undoing") &&
	    member_flag(json_object_get(steering, "switch"), "stopped"))
		puts("Warning: an action waits to be undone while steering is stopped, and the "
		     "switches may have a part of it. `faultline action undo ID` releases it.");
	if (!member_flag(steering, "journal_ok"))
		puts("Warning: the journal cannot be kept, so no order is given. The localizer's "
		     "log says why.");
}

void steering_print(const json_t *steering)
{
	char hold_down[PHRASE_SIZE], state[PHRASE_SIZE];

	client_say("Stage: %s. %s %s", member_text(steering, "stage"),
	           describe_hold_down(steering, hold_down),
	           describe_switch(json_object_get(steering, "switch"), state));
	steering_print_warnings(steering);
}
