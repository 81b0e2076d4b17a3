#include "localizer/advise/journal.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/random.h"

void journal_fini(struct journal *journal)
{
	while (journal->count) {
		struct action *action = journal->actions[--journal->count];

		action_fini(action);
		free(action);
	}
}

/* One that was never carried out teaches nothing, so it goes before any that was. */
static bool make_room(struct journal *journal)
{
	uint32_t oldest = NONE;

	if (journal->count < JOURNAL_ACTIONS_MAX)
		return true;
	for (uint32_t i = journal->count - 1; i--;) {
		const struct action *action = journal->actions[i];

		if (action->state == ACTION_ENDED &&
		    (oldest == NONE || action->ending == END_WITHDRAWN ||
		     journal->actions[oldest]->ending != END_WITHDRAWN))
			oldest = i;
	}
	if (oldest == NONE)
		return false;
	if (journal->sink.write)
		journal->sink.erase(journal->sink.context, journal->actions[oldest]->id);
	action_fini(journal->actions[oldest]);
	free(journal->actions[oldest]);
	for (journal->count--; oldest < journal->count; oldest++)
		journal->actions[oldest] = journal->actions[oldest + 1];
	return true;
}

struct action *journal_add(struct journal *journal, const struct action *advice, uint64_t now_ns)
{
	struct action *action = make_room(journal) ? calloc(1, sizeof(*action)) : NULL;

	if (!action || action_renew(action, advice)) {
		free(action);
		return NULL;
	}
	action->id = ++journal->last_id;
	action->proposed_ns = now_ns;
	journal->actions[journal->count++] = action;
	return action;
}

int journal_restore(struct journal *journal, struct action *action)
{
	if (!make_room(journal)) {
		action_fini(action);
		return -ENOSPC;
	}

	struct action *kept = malloc(sizeof(*kept));

	if (!kept) {
		action_fini(action);
		return -ENOMEM;
	}
	*kept = *action;
	journal->actions[journal->count++] = kept;
	journal->last_id = MAX_OF(journal->last_id, kept->id);
	if (kept->pardoned)
		journal_pardon(journal, kept->subject);
	else if (kept->kind <= ACTION_EXCLUDE && !action_is_false(kept))
		journal_note_offence(journal, kept->subject, kept->occasion, kept->proposed_ns, 0);
	return 0;
}

int journal_save(struct journal *journal, struct action *action, bool with_pins)
{
	int status = journal->sink.write
	                     ? journal->sink.write(journal->sink.context, action, with_pins)
	                     : 0;

	action->unsaved = status != 0;
	journal->failing = action->unsaved || journal->stop_unsaved;
	return status;
}

void journal_end(struct journal *journal, struct action *action, uint64_t now_ns)
{
	action->state = ACTION_ENDED;
	action->ended_ns = now_ns;
	action->guard = GUARD_NONE;
	free(action->pins);
	action->pins = NULL;
	action->n_pins = 0;
	journal_save(journal, action, true);
}

int journal_set_switch(struct journal *journal, const struct kill_switch *state)
{
	int status =
		journal->sink.write ? journal->sink.write_switch(journal->sink.context, state) : 0;

	journal->failing = status != 0;
	if (!status || state->stopped) {
		journal->kill_switch = *state;
		journal->stop_unsaved = status != 0;
	}
	return status;
}

void journal_retry(struct journal *journal)
{
	if (journal->failing)
		journal_set_switch(journal, &journal->kill_switch);
}

struct action *journal_find(const struct journal *journal, uint32_t id)
{
	JOURNAL_FOREACH(action, journal) {
		if (action->id == id)
			return action;
	}
	return NULL;
}

struct action *journal_current(const struct journal *journal, enum action_kind kind,
                               const char *subject, bool active)
{
	for (uint32_t i = journal->count; i--;) {
		struct action *action = journal->actions[i];

		if (action->kind == kind &&
		    (active ? action_is_active(action) : action_is_waiting(action)) &&
		    strcmp(action->subject, subject) == 0)
			return action;
	}
	return NULL;
}

struct action *journal_with_hook(const struct journal *journal)
{
	JOURNAL_FOREACH(action, journal) {
		if (action->operation != OPERATION_NONE)
			return action;
	}
	return NULL;
}

struct action *journal_stuck(const struct journal *journal, uint32_t kinds)
{
	JOURNAL_FOREACH(action, journal) {
		if (kinds >> action->kind & 1 && action_is_active(action) &&
		    action->failures >= JOURNAL_STUCK_AFTER)
			return action;
	}
	return NULL;
}

uint32_t journal_count_active(const struct journal *journal)
{
	uint32_t count = 0;

	JOURNAL_FOREACH(action, journal) {
		count += action_is_active(action);
	}
	return count;
}

uint64_t journal_changed_ns(const struct journal *journal, uint32_t kinds)
{
	uint64_t latest_ns = 0;

	JOURNAL_FOREACH(action, journal) {
		if (kinds >> action->kind & 1)
			latest_ns = MAX_OF(latest_ns, action->changed_ns);
	}
	return latest_ns;
}

static uint64_t hash_of(const char *subject)
{
	uint64_t hash = 1;

	for (; *subject; subject++)
		hash = random_mix(hash + (unsigned char)*subject);
	return hash;
}

uint32_t journal_note_offence(struct journal *journal, const char *subject, uint32_t fault,
                              uint64_t now_ns, uint64_t since_ns)
{
	uint64_t hash = hash_of(subject);
	uint32_t count = 0;
	bool known = false;

	for (const struct offence *offence = journal->offences;
	     offence < journal->offences + MIN_OF(journal->n_offences, JOURNAL_OFFENCES_MAX);
	     offence++) {
		if (offence->subject != hash)
			continue;
		known |= offence->fault == fault;
		count += offence->fault != fault && offence->at_ns >= since_ns;
	}
	if (!known)
		journal->offences[journal->n_offences++ % JOURNAL_OFFENCES_MAX] =
			(struct offence){hash, now_ns, fault};
	return count + 1;
}

void journal_pardon(struct journal *journal, const char *subject)
{
	uint64_t hash = hash_of(subject);

	for (size_t i = 0; i < JOURNAL_OFFENCES_MAX; i++)
		if (journal->offences[i].subject == hash)
			journal->offences[i].subject = 0;
}
