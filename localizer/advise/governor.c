#include "localizer/advise/governor.h"

#include <errno.h>
#include <stdio.h>

#include "localizer/advise/guards.h"
#include "localizer/advise/outcome.h"

/* Advice may lapse for this long, as when a record is late, and still keep its entry. */
#define GRACE_NS (10 * NS_PER_S)
#define LONGEST_ORDER_NS (610 * NS_PER_S)

void governor_resume(struct journal *journal, const struct policy *policy, uint64_t today_ns)
{
	JOURNAL_FOREACH(action, journal) {
		action->applied_ns = MIN_OF(action->applied_ns, today_ns);
		action->changed_ns = MIN_OF(action->changed_ns, today_ns);
		action->ended_ns = MIN_OF(action->ended_ns, today_ns);
		action->deadline_ns =
			action->operation == OPERATION_NONE
				? 0
				: MIN_OF(action->deadline_ns, today_ns + LONGEST_ORDER_NS);
		if (action->state == ACTION_QUEUED && policy->stage != STAGE_APPLY)
			action->state = ACTION_RECOMMENDED;
	}
}

static void begin_undo(struct action *action, enum action_ending ending)
{
	action->state = ACTION_UNDOING;
	action->ending = ending;
	action->failures = 0;
	action->deadline_ns = 0;
}

static void explain_outcome(struct action *action)
{
	static const char *const findings[] = {
		[OUTCOME_UNVERIFIED] = "Its gain could not be measured",
		[OUTCOME_NO_EFFECT] = "The hook reported success, but the flows did not move",
		[OUTCOME_HARMED] = "A job's steps became over 10% longer",
		[OUTCOME_WRONG_PLACE] = "The fault turned out to lie elsewhere"};

	if (action->kind == ACTION_DRAIN && action->measured_gain != 0 &&
	    action->outcome <= OUTCOME_UNVERIFIED)
		snprintf(action->message, sizeof(action->message),
		         "Its flows have left, and take %.2f times as long as when last measured "
		         "before it",
		         1 - action->measured_gain);
	else if (findings[action->outcome])
		snprintf(action->message, sizeof(action->message), "%s", findings[action->outcome]);
	else
		snprintf(action->message, sizeof(action->message),
		         "Transfers saved %.0f%% of their time, and %.0f%% was predicted",
		         100 * action->measured_gain, 100 * action->forecast.gain);
}

/* Without the memory to tell, the action's own state stands. */
static bool is_last_path(const struct review *review, const struct action *action)
{
	bool last = action->ending == END_LAST_PATH;

	review_is_last_path(review, action->target, &last);
	return last;
}

/* One at a time, since the return of one cable may be enough. */
static void free_last_path(const struct review *review)
{
	JOURNAL_FOREACH(action, review->journal) {
		if (action->ending == END_LAST_PATH && action_is_wanted(action))
			return;
	}
	JOURNAL_FOREACH(action, review->journal) {
		if (action->kind != ACTION_DRAIN || action->state != ACTION_IN_FORCE ||
		    action->operation != OPERATION_NONE || action->target.id == NONE ||
		    !is_last_path(review, action))
			continue;
		begin_undo(action, END_LAST_PATH);
		snprintf(action->message, sizeof(action->message),
		         "Other links have failed or gone, and it is now the last path");
		journal_save(review->journal, action, false);
		return;
	}
}

static void follow_up(const struct review *review, const struct weighing *weighing,
                      struct action *action)
{
	enum action_outcome outcome = outcome_judge(review, action);
	enum action_ending ending = outcome_ending(review, weighing, action);
	bool judged = outcome != action->outcome;

	action->outcome = outcome;
	if (judged)
		explain_outcome(action);
	if (action_is_false(action))
		ending = END_ROLLED_BACK;
	else if (review->today_ns < guards_hold_down_ns(review->journal, review->policy))
		ending = END_NONE;
	if (ending != END_NONE)
		begin_undo(action, ending);
	if (judged || ending != END_NONE)
		journal_save(review->journal, action, false);
}

static bool undo_is_still_due(const struct review *review, const struct weighing *weighing,
                              struct action *action)
{
	if (action->ending == END_REPAIRED)
		return outcome_ending(review, weighing, action) == END_REPAIRED;
	return action->ending != END_LAST_PATH || action->target.id == NONE ||
	       is_last_path(review, action);
}

/* An undrain that had to wait is called off if the fault, or another path, has come back. */
static void reconsider(const struct review *review, const struct weighing *weighing,
                       struct action *action)
{
	if (!action_is_wanted(action) || undo_is_still_due(review, weighing, action))
		return;
	action->message[0] = '\0';
	action->state = ACTION_IN_FORCE;
	action->ending = END_NONE;
	journal_save(review->journal, action, false);
}

/* The older placement stays beneath the newer until that has been judged, to fall back on. */
static void retire_placements(const struct review *review)
{
	const struct action *newest = journal_current(review->journal, ACTION_PLACE, "", true);

	if (!newest || newest->state != ACTION_IN_FORCE || newest->outcome == OUTCOME_PENDING)
		return;
	JOURNAL_FOREACH(action, review->journal) {
		if (action->kind == ACTION_PLACE && action->state == ACTION_IN_FORCE &&
		    action != newest && action->operation == OPERATION_NONE) {
			action->ending = END_SUPERSEDED;
			journal_end(review->journal, action, review->today_ns);
		}
	}
}

void governor_follow_up(const struct review *review, const struct weighing *weighing)
{
	journal_retry(review->journal);
	JOURNAL_FOREACH(action, review->journal) {
		if (action->unsaved)
			journal_save(review->journal, action, true);
		if (action->operation != OPERATION_NONE)
			continue;
		if (action->state == ACTION_IN_FORCE)
			follow_up(review, weighing, action);
		else if (action->state == ACTION_UNDOING)
			reconsider(review, weighing, action);
	}
	retire_placements(review);
	free_last_path(review);
}

static void take(const struct review *review, struct action *advice)
{
	struct journal *journal = review->journal;
	struct action *action = journal_current(journal, advice->kind, advice->subject, false);
	enum action_state state =
		review->policy->stage == STAGE_APPLY ? ACTION_QUEUED : ACTION_RECOMMENDED;

	if (action && action_renew(action, advice))
		return;
	if (!action && advice->guard == GUARD_NONE)
		action = journal_add(journal, advice, review->today_ns);
	if (!action)
		return;
	advice->id = action->id;
	action->advised_ns = review->today_ns;
	action->confirmed = advice->guard == GUARD_NONE;
	if (action->state < state) {
		action->state = state;
		journal_save(journal, action, false);
	}
	advice->state = action->state;
}

void governor_take_advice(const struct review *review)
{
	uint64_t started_ns = outlook_unix_ns(review->outlook, review->outlook->started_ns);

	for (uint32_t i = 0; i < review->advice->count && review->policy->stage != STAGE_OBSERVE;
	     i++)
		take(review, &review->advice->list[i]);
	JOURNAL_FOREACH(action, review->journal) {
		if (!action_is_waiting(action) ||
		    elapsed_ns(review->today_ns, MAX_OF(action->advised_ns, started_ns)) < GRACE_NS)
			continue;
		action->ending = END_WITHDRAWN;
		snprintf(action->message, sizeof(action->message), "It is no longer advised");
		journal_end(review->journal, action, review->today_ns);
	}
}

static bool is_open_to(const struct action *action, enum ruling ruling)
{
	if (ruling == RULING_APPROVE)
		return action->state == ACTION_RECOMMENDED;
	if (ruling == RULING_REPAIRED)
		return action->quarantined && action_is_active(action);
	return action->state != ACTION_ENDED && action->operation == OPERATION_NONE;
}

static void enact(struct journal *journal, struct action *action, enum ruling ruling,
                  uint64_t today_ns)
{
	if (ruling == RULING_UNDO && action_is_waiting(action)) {
		action->ending = END_BY_OPERATOR;
		journal_end(journal, action, today_ns);
		return;
	}
	if (ruling == RULING_APPROVE) {
		action->state = ACTION_QUEUED;
	} else if (ruling == RULING_REPAIRED) {
		action->quarantined = false;
		action->pardoned = true;
		journal_pardon(journal, action->subject);
	} else if (action->state == ACTION_UNDOING) {
		action->ending = END_BY_OPERATOR;
		action->deadline_ns = 0;
	} else {
		begin_undo(action, END_BY_OPERATOR);
	}
	journal_save(journal, action, false);
}

int governor_rule(struct journal *journal, uint32_t id, enum ruling ruling, const char *by,
                  uint64_t today_ns, struct error *error)
{
	static const char *const deeds[] = {"Approved", "Undone", "Declared repaired"};
	static const char *const needs[] = {
		"only a recommended one can be approved",
		"it can be undone unless it has ended or the hook has it",
		"only one in quarantine can be declared repaired"};
	struct action *action = journal_find(journal, id);

	if (!action)
		return error_set(error, ENOENT, "there is no action %u; see `faultline actions`",
		                 id);
	if (!is_open_to(action, ruling))
		return error_set(error, EBUSY, "action %u is %s; %s", id,
		                 action_state_names[action->state], needs[ruling]);
	snprintf(action->message, sizeof(action->message), "%s by %s", deeds[ruling], by);
	enact(journal, action, ruling, today_ns);
	if (action->unsaved)
		return error_set(error, EIO,
		                 "the journal cannot be written, so this is forgotten if the "
		                 "localizer restarts before it can; see the localizer's log");
	return 0;
}
