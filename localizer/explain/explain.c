#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"
#include "localizer/explain/dossier.h"

/* The first lost probe may come a little after the first lost packet of a job. */
#define STALL_SLACK_NS (5 * NS_PER_S)

void dossier_note(struct dossier *dossier, const char *format, ...)
{
	char sentence[2 * SENTENCE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	text_make_printable(sentence);
	dossier->evidence = report_append(dossier->evidence, json_string(sentence));
}

void dossier_obstruct(struct dossier *dossier, const char *remedy, const char *format, ...)
{
	va_list arguments;

	if (dossier->obstacle[0])
		return;
	va_start(arguments, format);
	vsnprintf(dossier->obstacle, sizeof(dossier->obstacle), format, arguments);
	va_end(arguments);
	snprintf(dossier->remedy, sizeof(dossier->remedy), "%s", remedy);
}

/* A job that is stalled is asked about from the moment that it stalled. */
static void recall_pace(struct dossier *dossier)
{
	const struct knowledge *knowledge = dossier->knowledge;
	const struct job_witness *witness = &knowledge->assessor.witness;
	uint64_t offset_ns = knowledge->reporter->unix_offset_ns;

	if (!dossier->version)
		return;

	const struct witness_pace *past = pace_log_find(knowledge->paces, dossier->version->serial,
	                                                elapsed_ns(dossier->at_ns, offset_ns));

	if (dossier->present && witness->pace)
		witness->pace(witness->context, dossier->job, &dossier->pace);
	else if (past)
		dossier->pace = *past;
	if (dossier->pace.gait != GAIT_STALLED)
		return;

	uint64_t stalled_ns = dossier->pace.since_ns + offset_ns;

	dossier->from_ns = MIN_OF(dossier->from_ns, stalled_ns - STALL_SLACK_NS);
	dossier->covered_from_ns = MIN_OF(dossier->covered_from_ns, stalled_ns);
	dossier->covered_until_ns = MIN_OF(dossier->at_ns, stalled_ns + STALL_SLACK_NS);
}

/* The caller owns the result, which the knowledge borrows. */
static json_t *consult_archive(struct dossier *dossier, struct knowledge *knowledge)
{
	const struct archive *archive = knowledge->archive;
	uint64_t from_ns = MIN_OF(dossier->from_ns, dossier->covered_from_ns);

	if (!archive)
		return NULL;

	json_t *faults =
		archive->faults(archive->context, elapsed_ns(from_ns, RECENT_NS), dossier->at_ns);

	if (faults)
		knowledge->faults = faults;
	else
		dossier_obstruct(dossier, "See them with `faultline faults --since`",
		                 "the closed faults of that time are too many, or cannot be read");
	return faults;
}

static int investigate(struct dossier *dossier, struct knowledge *knowledge, json_t **recalled)
{
	if (!dossier->job)
		return 0;
	dossier->covered_until_ns = dossier->at_ns;
	recall_pace(dossier);
	*recalled = consult_archive(dossier, knowledge);

	int status = clues_gather(dossier);

	return status ? status : sightlines_check(dossier);
}

int explain(const struct knowledge *knowledge, const struct question *question, json_t **answer,
            struct error *error)
{
	struct knowledge known = *knowledge;
	json_t *recalled = NULL;
	struct dossier dossier = {.knowledge = &known,
	                          .topology = knowledge->reporter->topology,
	                          .evidence = json_array(),
	                          .unknown = json_array()};
	int status = subject_find(&dossier, question, error);

	*answer = status == 0 && investigate(&dossier, &known, &recalled) == 0
	                  ? verdict_write(&dossier)
	                  : NULL;
	if (status == 0 && !*answer)
		status = error_set(error, ENOMEM, "out of memory");
	for (size_t i = 0; i < dossier.n_clues; i++)
		json_decref(dossier.clues[i].impact);
	json_decref(recalled);
	json_decref(dossier.evidence);
	json_decref(dossier.unknown);
	job_free(dossier.own_job);
	return status;
}
