#include "localizer/export/job_export.h"

#include <stdlib.h>

#include "localizer/report/job_report.h"

#define CLOSE_MS 500
#define RETRY_NS (5 * NS_PER_S)

struct job_export {
	struct kafka *kafka;
	const struct topology *topology;
	struct job_supply supply;
	json_t *sent; /* by name: the stamp of what was sent */
	uint64_t generation, dropped, retry_ns;
};

struct job_export *job_export_new(json_t *properties, const struct topology *topology,
                                  struct job_supply supply, struct error *error)
{
	struct job_export *export = calloc(1, sizeof(*export));

	if (!export) {
		error_format(error, "out of memory");
		return NULL;
	}
	*export = (struct job_export){
		.kafka = kafka_new(properties, error), .topology = topology, .supply = supply};
	if (export->kafka)
		return export;
	free(export);
	return NULL;
}

static bool send_version(struct job_export *export, const struct job_version *version)
{
	json_t *json = report_job_with_hosts(export->topology, version);
	char *text = json_dumps(json, REPORT_DUMP_FLAGS);
	bool queued = text &&
	              kafka_send(export->kafka, TOPIC_JOBS, version->name, text, strlen(text)) == 0;

	free(text);
	json_decref(json);
	return queued;
}

/* Returns the stamps of the latest versions, or NULL if the round must be repeated. */
static json_t *send_changes(struct job_export *export, const struct job_set *set, bool all)
{
	json_t *stamps = json_object(), *stamp;
	const char *name;

	for (size_t i = set->count; stamps && i-- > 0;) {
		const struct job_version *version = set->versions[i];
		json_int_t mark =
			(json_int_t)version->serial * 2 + (version->ending != VERSION_CURRENT);

		if (json_object_get(stamps, version->name))
			continue;

		bool known = !all && json_integer_value(
					     json_object_get(export->sent, version->name)) == mark;

		stamps = report_set(stamps, version->name,
		                    known || send_version(export, version) ? json_integer(mark)
		                                                           : NULL);
	}
	json_object_foreach(export->sent, name, stamp) {
		if (stamps && !json_object_get(stamps, name))
			kafka_send(export->kafka, TOPIC_JOBS, name, NULL, 0);
	}
	return stamps;
}

void job_export_tick(struct job_export *export, uint64_t now_ns)
{
	if (!export)
		return;
	kafka_poll(export->kafka);

	uint64_t generation = export->supply.generation(export->supply.context);
	uint64_t dropped = kafka_counts(export->kafka).dropped;
	bool failed = dropped != export->dropped;

	if ((generation == export->generation && !failed) || now_ns < export->retry_ns)
		return;

	struct job_set *set = export->supply.versions(export->supply.context, 0, JOB_PRESENT);
	json_t *stamps = set ? send_changes(export, set, failed) : NULL;

	job_set_free(set);
	if (failed || !stamps)
		export->retry_ns = now_ns + RETRY_NS;
	if (!stamps)
		return;
	json_decref(export->sent);
	export->sent = stamps;
	export->generation = generation;
	export->dropped = dropped;
}

void job_export_close(struct job_export *export)
{
	if (!export)
		return;
	job_export_tick(export, export->retry_ns);
	kafka_close(export->kafka, CLOSE_MS);
	json_decref(export->sent);
	free(export);
}
