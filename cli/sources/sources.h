/* Makes job files of what schedulers and launchers write. */
#pragma once

#include "common/base/document.h"
#include "common/base/encoding.h"

#define SOURCES_MAX_BYTES (256u << 20) /* of all files together */

struct source_text {
	const char *name;
	char *text; /* UTF-8, with lines ended by '\n' */
};

/* What the user adds to, or picks from, the sources. NULL where nothing was said. */
struct source_wishes {
	const char *job; /* a name or an id */
	json_t *members; /* replace those of each job file */
};

struct findings {
	const struct source_wishes *wishes;
	json_t *jobs;  /* an array of job files */
	json_t *notes; /* an array of sentences: what was assumed or left out */
	struct error *error;
};

/*
 * Recognizes each text, and changes it. NCCL logs make one job together. Returns 0 with at least
 * one job, or -EINVAL. findings_fini() is due either way.
 */
int sources_read(struct findings *findings, const struct source_text *texts, size_t n_texts,
                 const struct source_wishes *wishes, struct error *error);
void findings_fini(struct findings *findings);
