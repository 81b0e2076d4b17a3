#include "localizer/advise/guards.h"

/* A hook that refused or failed may have been at fault itself, so it is given another try. */
#define HOOK_RETRY_NS (60 * NS_PER_S)
/* Each placement for a job within this time doubles the wait for its next. */
#define RESTLESS_NS (600 * NS_PER_S)
#define DOUBLINGS_MAX 6
#define SCHEDULER_KINDS (1U << ACTION_EXCLUDE | 1U << ACTION_MOVE)

static bool was_rejected(const struct review *review, const struct action *action)
{
	return action->state >= ACTION_UNDOING &&
	       (action->ending == END_ROLLED_BACK || action->ending == END_BY_OPERATOR) &&
	       (!action->ended_ns ||
	        elapsed_ns(review->today_ns, action->ended_ns) < review->policy->memory_ns);
}

/* Its flows have just been sent back, though the action may have been for another job. */
static bool has_just_moved(const struct review *review, const struct action *action,
                           const char *job)
{
	for (const struct party *party = action->parties;
	     party < action->parties + action->n_parties; party++)
		if (party->moved && strcmp(party->name, job) == 0)
			return !action->ended_ns ||
			       elapsed_ns(review->today_ns, action->ended_ns) < TRAIL_REST_NS;
	return false;
}

bool guards_leave_alone(const struct review *review, const char *job)
{
	JOURNAL_FOREACH(action, review->journal) {
		if (action->kind == ACTION_PLACE && was_rejected(review, action) &&
		    (action_serves(action, job, review->policy->min_gain) ||
		     has_just_moved(review, action, job)))
			return true;
	}
	return false;
}

static bool was_tried(const struct review *review, const struct action *advice)
{
	JOURNAL_FOREACH(action, review->journal) {
		if (action->kind != advice->kind || action->state != ACTION_ENDED ||
		    strcmp(action->subject, advice->subject) != 0)
			continue;
		if (action->ending >= END_HOOK_REFUSED &&
		    elapsed_ns(review->today_ns, action->ended_ns) < HOOK_RETRY_NS)
			return true;
		/* A job that is restarting looks no better than one that has not been moved. */
		if (action->kind == ACTION_MOVE && action->applied_ns &&
		    elapsed_ns(review->today_ns, action->applied_ns) < review->policy->restart_ns)
			return true;
		if (action->kind != ACTION_PLACE && action->occasion == advice->occasion &&
		    (action->ending == END_DONE || was_rejected(review, action)))
			return true;
	}
	return false;
}

uint64_t guards_hold_down_ns(const struct journal *journal, const struct policy *policy)
{
	uint64_t changed_ns = journal_changed_ns(journal, UINT32_MAX);

	return changed_ns ? changed_ns + policy->hold_down_ns : 0;
}

static bool is_restless(const struct review *review, const struct party *party)
{
	uint64_t latest_ns = 0;
	unsigned count = 0;

	JOURNAL_FOREACH(action, review->journal) {
		if (action->kind == ACTION_PLACE && action->applied_ns &&
		    elapsed_ns(review->today_ns, action->applied_ns) < RESTLESS_NS &&
		    action_serves(action, party->name, review->policy->min_gain)) {
			count++;
			latest_ns = MAX_OF(latest_ns, action->applied_ns);
		}
	}
	return count && elapsed_ns(review->today_ns, latest_ns) <
	                        review->policy->hold_down_ns << MIN_OF(count - 1, DOUBLINGS_MAX);
}

/* Tuning waits for all else, and for the previous change of routes to be judged. */
static bool tuning_must_wait(const struct review *review, const struct action *advice)
{
	JOURNAL_FOREACH(action, review->journal) {
		if (action_changes_routes(action) && action_is_active(action) &&
		    (action->state == ACTION_UNDOING || action->outcome == OUTCOME_PENDING))
			return true;
	}
	for (uint32_t i = 0; advice->kind == ACTION_PLACE && i < advice->n_parties; i++)
		if (advice->parties[i].step_gain >= review->policy->min_gain &&
		    is_restless(review, &advice->parties[i]))
			return true;
	return elapsed_ns(review->outlook->now_ns, review->outlook->changed_ns) <
	       review->policy->hold_down_ns;
}

/* A fault does not wait for tuning to settle, nor a drain for the scheduler. */
static bool must_wait(const struct review *review, const struct action *advice)
{
	uint32_t kinds = action_is_tuning(advice) ? UINT32_MAX : 1U << advice->kind;

	return journal_with_hook(review->journal) ||
	       review->today_ns <
	               journal_changed_ns(review->journal, kinds) + review->policy->hold_down_ns ||
	       (action_is_tuning(advice) && tuning_must_wait(review, advice));
}

/* A quarter of the places are for drains alone, and tuning gets half at most. */
static bool has_no_room(const struct review *review, const struct action *advice)
{
	uint32_t places = review->policy->max_actions, tuning = 0, others = 0;

	JOURNAL_FOREACH(action, review->journal) {
		tuning += action_is_active(action) && action_is_tuning(action);
		others += action_is_active(action) && action->kind != ACTION_DRAIN;
	}
	return journal_count_active(review->journal) >= places ||
	       (advice->kind != ACTION_DRAIN && others >= places - (places + 2) / 4) ||
	       (action_is_tuning(advice) && tuning >= places / 2);
}

void guards_apply(const struct review *review, struct action *advice)
{
	const struct journal *journal = review->journal;

	advice_guard(advice, GUARD_TRIED, was_tried(review, advice));
	advice_guard(advice, GUARD_KIND, !policy_allows(review->policy, advice->kind));
	advice_guard(advice, GUARD_STOPPED, journal->kill_switch.stopped);
	advice_guard(advice, GUARD_STUCK,
	             journal_stuck(journal,
	                           action_changes_routes(advice) ? ~SCHEDULER_KINDS : UINT32_MAX));
	advice_guard(advice, GUARD_TOO_MANY, has_no_room(review, advice));
	advice_guard(advice, GUARD_HOLD_DOWN, must_wait(review, advice));
}
