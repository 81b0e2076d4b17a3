/* Keeps the history within its age and size, a little at a time. What is still open stays. */
#pragma once

#include "localizer/store/fault_log.h"

/* So many revisions stay for the events route after they have been exported. */
#define REVISIONS_KEPT 10000
/* Beyond this, or half the history's size, the oldest that wait for export are dropped. */
#define OUTBOX_MAX 1000000

struct retention {
	uint64_t keep_ns, max_bytes; /* 0 keeps everything */
	uint64_t bytes;              /* in use, as of the latest step */
	uint64_t forgotten_ns;       /* some of what ended up to this Unix time is gone */
};

/* Reads where it stands. Returns 0 or -EIO. */
int retention_load(struct retention *retention, struct database *database, struct error *error);
/* For the thread that may write. Returns whether there may be more to remove. */
bool retention_step(struct retention *retention, struct fault_log *log, uint64_t unix_ns);
