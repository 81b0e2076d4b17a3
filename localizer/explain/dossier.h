/* What is gathered for one answer. Private to this folder; times are Unix times unless noted. */
#pragma once

#include "localizer/explain/explain.h"
#include "localizer/explain/nccl_error.h"

#define SENTENCE_SIZE 1024
/* A fault that closed this long before is still worth a mention: a job does not recover with it. */
#define RECENT_NS (900 * NS_PER_S)
#define DOSSIER_FAULTS_MAX 16
#define DOSSIER_UNKNOWN_SHOWN 16

enum bearing {
	BEARING_PAST,      /* it had closed shortly before */
	BEARING_ELSEWHERE, /* on a possible path, but the flows were seen on others */
	BEARING_WARNING,
	BEARING_RETURN, /* only acknowledgements may cross it; from here on it decides */
	BEARING_POSSIBLE,
	BEARING_OBSERVED,
};

struct clue {
	const json_t *fault;
	json_t *impact; /* like a member of its "jobs"; may be NULL */
	enum bearing bearing;
	bool stalls, on_host;
};

struct dossier {
	const struct knowledge *knowledge;
	const struct topology *topology;
	json_t *evidence; /* sentences; NULL once memory has run out */

	/* Who and when. Without a job there is an obstacle. */
	char label[SENTENCE_SIZE / 2];
	const struct job *job;
	struct job *own_job;
	const struct job_version *version; /* if the job is a registered one */
	uint64_t from_ns, at_ns;           /* faults count if they were open between these */
	uint64_t covered_from_ns, covered_until_ns; /* when the coverage matters */
	bool present;
	struct nccl_error error;
	bool has_error;
	uint32_t addresses[2]; /* of the error's ends, or 0 */

	struct witness_pace pace;              /* its times are monotonic */
	struct clue clues[DOSSIER_FAULTS_MAX]; /* the strongest first */
	size_t n_clues;
	struct coverage coverage;
	bool recorded;
	json_t *unknown; /* some of the links and NICs that were not covered */

	/* Why the absence of a fault would prove nothing, and what to do about it. */
	char obstacle[SENTENCE_SIZE], remedy[SENTENCE_SIZE];
};

void dossier_note(struct dossier *dossier, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The first obstacle stands. */
void dossier_obstruct(struct dossier *dossier, const char *remedy, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The steps of an answer, in order. They return as explain() does. */
int subject_find(struct dossier *dossier, const struct question *question, struct error *error);
int clues_gather(struct dossier *dossier);
int sightlines_check(struct dossier *dossier);
json_t *verdict_write(struct dossier *dossier);

/* Whether a published fault was open at any time between the two. */
static inline bool fault_was_open(const json_t *fault, uint64_t from_ns, uint64_t until_ns)
{
	uint64_t closed_ns = report_read_time(fault, "closed_at");

	return report_read_time(fault, "first_seen") <= until_ns &&
	       (!closed_ns || closed_ns >= from_ns);
}

static inline const char *text_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static inline long long number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
