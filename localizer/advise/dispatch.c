#include "localizer/advise/dispatch.h"

#include <stdio.h>

#define TICKET_ORDER_BITS 20
/* For the hook to be killed, and its report to arrive. */
#define REPORT_GRACE_NS (5 * NS_PER_S)
#define RETRY_NS (2 * NS_PER_S)
#define STUCK_RETRY_NS (60 * NS_PER_S)

const char *const hook_result_names[] = {"done", "refused", "failed", "hung", NULL};

/* The higher the sooner. Any order also brings the routes up to date. */
enum urgency {
	NOT_DUE,
	DUE_PLACEMENT,
	DUE_WEIGHTS,
	DUE_RETURN, /* of what is no longer needed */
	DUE_REFRESH,
	DUE_REMEDY,
	DUE_ROLLBACK,
};

static bool wants_refresh(const struct action *action, const struct claim *claim)
{
	if (action->state == ACTION_IN_FORCE)
		return action->failures || (action_changes_routes(action) &&
		                            (claim->links_changed || claim->switch_is_back));
	return action->state == ACTION_ENDED && action->applied_ns &&
	       action_changes_routes(action) && claim->switch_is_back;
}

static enum urgency urgency_of(const struct action *action, const struct claim *claim, bool stopped,
                               enum operation *operation)
{
	bool acts = claim->acts && !stopped;

	if (action->state == ACTION_QUEUED && action->confirmed && acts) {
		*operation = OPERATION_APPLY;
		if (!action_is_tuning(action))
			return action_changes_routes(action) ? DUE_REMEDY : DUE_RETURN;
		return action->kind == ACTION_WEIGHTS ? DUE_WEIGHTS : DUE_PLACEMENT;
	}
	if (claim->today_ns < action->deadline_ns)
		return NOT_DUE;
	if (action->state == ACTION_UNDOING && (acts || action->ending == END_BY_OPERATOR)) {
		*operation = OPERATION_UNDO;
		return action->ending == END_REPAIRED || action->ending == END_OBSOLETE
		               ? DUE_RETURN
		               : DUE_ROLLBACK;
	}
	*operation = OPERATION_REFRESH;
	return acts && wants_refresh(action, claim) ? DUE_REFRESH : NOT_DUE;
}

static struct action *most_urgent(const struct journal *journal, const struct claim *claim,
                                  enum operation *operation)
{
	struct action *chosen = NULL;
	enum urgency most = NOT_DUE;
	bool retrying = false;

	JOURNAL_FOREACH(action, journal) {
		retrying |= action->failures && wants_refresh(action, claim);
	}
	JOURNAL_FOREACH(action, journal) {
		enum operation due;
		enum urgency urgency =
			urgency_of(action, claim, journal->kill_switch.stopped, &due);

		/* A refresh that fails is counted against one action, not each in turn. */
		if (urgency > most && (due != OPERATION_REFRESH || !retrying || action->failures)) {
			most = urgency;
			chosen = action;
			*operation = due;
		}
	}
	return chosen;
}

int dispatch_claim(struct journal *journal, const struct claim *claim, struct action **action)
{
	enum operation operation = OPERATION_NONE;
	struct action *due =
		journal_with_hook(journal) ? NULL : most_urgent(journal, claim, &operation);

	*action = NULL;
	if (!due)
		return 0;

	struct action before = *due;

	due->operation = operation;
	due->orders++;
	due->deadline_ns = claim->today_ns + claim->timeout_ns + REPORT_GRACE_NS;
	if (operation == OPERATION_APPLY) {
		due->state = ACTION_APPLYING;
		due->applied_ns = claim->today_ns;
	}

	int status = journal_save(journal, due, operation == OPERATION_APPLY);

	if (status) {
		*due = before;
		return status;
	}
	JOURNAL_FOREACH(other, journal) {
		other->confirmed = false;
	}
	*action = due;
	return 0;
}

uint64_t dispatch_ticket(const struct action *action)
{
	return (uint64_t)action->id << TICKET_ORDER_BITS |
	       (action->orders & ((1U << TICKET_ORDER_BITS) - 1));
}

static void succeed(struct journal *journal, struct action *action, enum operation operation,
                    uint64_t today_ns)
{
	action->failures = 0;
	if (operation == OPERATION_APPLY && action->kind == ACTION_MOVE) {
		action->ending = END_DONE;
		action->outcome = OUTCOME_UNVERIFIED;
	} else if (operation != OPERATION_UNDO) {
		action->state = operation == OPERATION_APPLY ? ACTION_IN_FORCE : action->state;
		journal_save(journal, action, false);
		return;
	}
	journal_end(journal, action, today_ns);
}

/* What a failed hook left behind is unknown until an undo has succeeded. */
static void fail(struct journal *journal, struct action *action, enum operation operation,
                 enum hook_result result, uint64_t today_ns)
{
	if (operation == OPERATION_APPLY && result == HOOK_REFUSED) {
		action->ending = END_HOOK_REFUSED;
		action->applied_ns = 0;
		journal_end(journal, action, today_ns);
		return;
	}
	/* A move cannot be taken back. */
	if (action->kind == ACTION_MOVE) {
		action->ending = END_HOOK_FAILED;
		journal_end(journal, action, today_ns);
		return;
	}
	if (operation == OPERATION_APPLY) {
		action->state = ACTION_UNDOING;
		action->ending = END_HOOK_FAILED;
	} else {
		action->failures++;
		action->deadline_ns =
			today_ns +
			(action->failures < JOURNAL_STUCK_AFTER ? RETRY_NS : STUCK_RETRY_NS);
	}
	journal_save(journal, action, false);
}

void dispatch_report(struct journal *journal, struct action *action, enum hook_result result,
                     const char *message, uint64_t today_ns)
{
	static const char *const words[] = {"", "refused", "failed in", "hung in"};
	enum operation operation = action->operation;

	action->operation = OPERATION_NONE;
	action->deadline_ns = 0;
	if (result != HOOK_REFUSED && operation != OPERATION_REFRESH)
		action->changed_ns = today_ns;
	if (result == HOOK_DONE) {
		succeed(journal, action, operation, today_ns);
		return;
	}
	snprintf(action->message, sizeof(action->message), "The hook %s the %s: %s", words[result],
	         operation_names[operation], message);
	fail(journal, action, operation, result, today_ns);
}
