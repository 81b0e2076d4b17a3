/*
 * Faults as they were published, and the numbered sequence of their revisions, which is both the
 * outbox and the feed of events. Readers see a revision once it is saved, or has failed to be.
 * One thread at a time may change a log. The faults in it never change, so references to them may
 * go to any thread.
 */
#pragma once

#include "common/model/topology.h"
#include "localizer/store/reader.h"

/* While the disk fails. Beyond either, revisions are dropped and counted, superseded ones first. */
#define UNSAVED_MAX 8192
#define UNSAVED_RANKS_MAX (2u << 20)

/* An entry is an object with a "fault", its "terms", its "seq" and, while open, its "sketch". */
struct fault_log {
	struct database *database;
	const struct topology *topology;
	bool exports;
	int marks_fd; /* of history.db-marks, or -1 */
	uint32_t next_id;
	uint64_t last_seq, exported_seq, saved_exported_seq;
	uint64_t lost_in_crash; /* revisions that an earlier run published, and the file lacks */
	uint64_t dropped;
	size_t unsaved_ranks;

	pthread_mutex_t lock; /* for other threads to read what follows */
	json_t *live;         /* by id: the latest entry of each fault that is open or unsaved */
	json_t *unsaved;      /* entries, the oldest first */
	uint64_t shown_seq;
};

/* Reads the open faults. Returns 0 or -errno; fault_log_fini() is due either way. */
int fault_log_init(struct fault_log *log, struct database *database,
                   const struct topology *topology, bool exports, struct error *error);
void fault_log_fini(struct fault_log *log);

/* Takes the references to a fault's new revision and to its sketch, which may be NULL. */
void fault_log_add(struct fault_log *log, json_t *fault, json_t *sketch);
/* Saves what was added, unless the disk has just failed, and shows it to readers either way. */
void fault_log_flush(struct fault_log *log);
/* Both at once, but the revision counts only if it is on the disk. Returns 0, -ENOMEM or -EIO. */
int fault_log_add_durably(struct fault_log *log, json_t *fault, json_t *sketch,
                          struct error *error);

/* Any thread may call the rest. */

/* The live entries in a new array. */
json_t *fault_log_live(struct fault_log *log);
/* Returns 0, -ENOENT or -EIO. */
int fault_log_find(struct fault_log *log, enum reader reader, uint32_t id, json_t **fault,
                   struct error *error);
