#include "localizer/export/fault_export.h"

#include <errno.h>

#include "common/base/units.h"

#define ROUND_FAULTS_MAX 32
#define RETRY_NS NS_PER_S

static json_int_t id_of(const json_t *fault)
{
	return json_integer_value(json_object_get(fault, "id"));
}

static void clear_in_jobs(json_t *fault, const char *list)
{
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(fault, "jobs"), i, job)
		json_array_clear(json_object_get(job, list));
}

/* One that is too large would hold up all others, so it sheds lists whose counts remain. */
static bool offer(struct fault_export *export, json_t *fault)
{
	char key[24];

	snprintf(key, sizeof(key), "%" JSON_INTEGER_FORMAT, id_of(fault));

	int status = publisher_offer(export->publisher, key, json_incref(fault));
	json_t *slim = status == -EMSGSIZE ? json_deep_copy(fault) : NULL;

	if (slim) {
		clear_in_jobs(slim, "ranks");
		status = publisher_offer(export->publisher, key, json_incref(slim));
	}
	if (slim && status == -EMSGSIZE) {
		clear_in_jobs(slim, "nics");
		status = publisher_offer(export->publisher, key, json_incref(slim));
	}
	if (slim && status == -EMSGSIZE) {
		json_object_set_new(
			slim, "job_count",
			json_integer((json_int_t)json_array_size(json_object_get(slim, "jobs"))));
		json_array_clear(json_object_get(slim, "jobs"));
		status = publisher_offer(export->publisher, key, json_incref(slim));
	}
	json_decref(slim);
	return status == 0;
}

static bool repeats_a_fault(const json_t *round, size_t at)
{
	for (size_t i = 0; i < at; i++)
		if (id_of(json_array_get(round, i)) == id_of(json_array_get(round, at)))
			return true;
	return false;
}

/* A round has one revision of a fault, since a broker may refuse a message and take the next. */
static void start_round(struct fault_export *export, uint64_t now_ns)
{
	json_t *round = export->outbox.oldest(export->outbox.context, ROUND_FAULTS_MAX);
	size_t sent = 0;

	export->dropped = publisher_counts(export->publisher).dropped;
	while (sent < json_array_size(round) && !repeats_a_fault(round, sent) &&
	       offer(export, json_array_get(round, sent)))
		sent++;
	if (!sent) {
		if (json_array_size(round))
			export->retry_ns = now_ns + RETRY_NS;
		json_decref(round);
		return;
	}
	while (json_array_size(round) > sent)
		json_array_remove(round, sent);
	export->round = round;
}

static void finish_round(struct fault_export *export, uint64_t now_ns)
{
	struct kafka_counts counts = publisher_counts(export->publisher);

	if (counts.queued)
		return;
	if (counts.dropped == export->dropped)
		export->outbox.delivered(export->outbox.context, export->round);
	else
		export->retry_ns = now_ns + RETRY_NS;
	json_decref(export->round);
	export->round = NULL;
}

bool fault_export_tick(struct fault_export *export, uint64_t now_ns)
{
	publisher_poll(export->publisher);
	if (export->round)
		finish_round(export, now_ns);
	if (!export->round && now_ns >= export->retry_ns)
		start_round(export, now_ns);
	return export->round != NULL;
}

void fault_export_fini(struct fault_export *export)
{
	json_decref(export->round);
}
