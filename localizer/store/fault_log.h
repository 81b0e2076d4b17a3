/*
 * Faults as they were published: the open ones, the latest closed ones, and the revisions that
 * are yet to be exported. faults.json holds what must outlast a restart. One thread at a time may
 * use a log. The faults in it never change, so references to them may go to any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "localizer/store/state_file.h"

/* Beyond either bound the oldest closed faults are forgotten. */
#define CLOSED_FAULTS_MAX 1000
#define CLOSED_RANKS_MAX (2u << 20)
/* Beyond either bound the oldest revisions are dropped and counted, superseded ones first. */
#define OUTBOX_MAX 4096
#define OUTBOX_RANKS_MAX (2u << 20)

struct fault_log {
	struct state_file file;
	json_t *open, *closed; /* in the order of opening, and of closing */
	json_t *outbox;        /* NULL if nothing is exported */
	size_t closed_ranks, outbox_ranks;
	uint64_t outbox_dropped;
	uint64_t forgotten_ns; /* when the latest of the forgotten faults closed, in Unix time */
	uint32_t next_id;
	uint32_t reserved_id; /* the file promises that no id from here on is in use */
	bool dirty;
};

/*
 * Reads the file and closes the faults that it holds as open, at the given time. Returns 0 or
 * -errno; fault_log_fini() is due either way.
 */
int fault_log_init(struct fault_log *log, const char *state_dir, bool exports, uint64_t unix_ns,
                   struct error *error);
void fault_log_fini(struct fault_log *log);

/* Takes the reference to a fault's new revision. */
void fault_log_add(struct fault_log *log, json_t *fault);
/* Takes these revisions out of the outbox. */
void fault_log_exported(struct fault_log *log, const json_t *revisions);

/* Unless it is the last save, it reserves some ids, which can then be published without delay. */
int fault_log_save(struct fault_log *log, bool last, struct error *error);
