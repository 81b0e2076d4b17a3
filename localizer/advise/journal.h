/* Every action that has been recommended or taken, and the switch that stops them all. */
#pragma once

#include "localizer/advise/action.h"

/* Beyond it the oldest ended one goes. */
#define JOURNAL_ACTIONS_MAX 1024
/* After so many failures of the hook in a row an action is stuck, and holds up others. */
#define JOURNAL_STUCK_AFTER 3
#define JOURNAL_OFFENCES_MAX 4096

struct kill_switch {
	bool stopped;
	char by[NAME_MAX_BYTES + 1], reason[ACTION_TEXT_SIZE];
	uint64_t changed_ns;
};

/* Makes the journal last. The writes return 0 or -errno. Without `write` nothing is kept. */
struct journal_sink {
	/* Its pins, which may be many, are to be written only when that is asked for. */
	int (*write)(void *context, const struct action *action, bool with_pins);
	int (*write_switch)(void *context, const struct kill_switch *state);
	void (*erase)(void *context, uint32_t id);
	void *context;
};

/* It starts zeroed, but for its sink. */
struct journal {
	struct journal_sink sink;
	struct action *actions[JOURNAL_ACTIONS_MAX]; /* the oldest first */
	uint32_t count, last_id;
	struct kill_switch kill_switch;
	bool failing; /* the latest write failed, or a stop is still unsaved */
	bool stop_unsaved;
	/* The faults of each place, acted on or not. The oldest is overwritten. */
	struct offence {
		uint64_t subject, at_ns; /* a hash */
		uint32_t fault;
	} offences[JOURNAL_OFFENCES_MAX];
	uint64_t n_offences;
};

#define JOURNAL_FOREACH(each, journal)                                \
	for (struct action *const *at_ = (journal)->actions, *(each); \
	     at_ < (journal)->actions + (journal)->count && ((each) = *at_); at_++)

void journal_fini(struct journal *journal);

/* A new entry for advice, not yet saved. NULL when out of memory or room. */
struct action *journal_add(struct journal *journal, const struct action *advice, uint64_t now_ns);
/* Takes an action of an earlier run, in the order of their ids. Returns 0, -ENOSPC or -ENOMEM. */
int journal_restore(struct journal *journal, struct action *action);
/* On failure the action is marked as unsaved. */
int journal_save(struct journal *journal, struct action *action, bool with_pins);
/* Ends it, with the ending that it has been given, and saves it. */
void journal_end(struct journal *journal, struct action *action, uint64_t now_ns);
/* Stopping holds even if it cannot be saved, and resuming does not. Returns the sink's result. */
int journal_set_switch(struct journal *journal, const struct kill_switch *state);
/* While it is failing, writes the kill switch again, which also shows when writing works. */
void journal_retry(struct journal *journal);

/* These give NULL if there is none. */
struct action *journal_find(const struct journal *journal, uint32_t id);
/* The latest of that kind and subject that is waiting or, with `active`, active. */
struct action *journal_current(const struct journal *journal, enum action_kind kind,
                               const char *subject, bool active);
struct action *journal_with_hook(const struct journal *journal);
/* Among those whose kind has a bit in `kinds`. */
struct action *journal_stuck(const struct journal *journal, uint32_t kinds);

uint32_t journal_count_active(const struct journal *journal);
/* When the hook last finished with an action whose kind has a bit in `kinds`; or 0. */
uint64_t journal_changed_ns(const struct journal *journal, uint32_t kinds);

/* Notes a fault of a place, once. Returns how many it has had since a time. */
uint32_t journal_note_offence(struct journal *journal, const char *subject, uint32_t fault,
                              uint64_t now_ns, uint64_t since_ns);
void journal_pardon(struct journal *journal, const char *subject);
