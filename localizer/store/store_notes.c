/* What operators say of faults: acknowledgements and silences. */
#include <errno.h>

#include "common/service/clock.h"
#include "localizer/report/fault_sketch.h"
#include "localizer/report/job_report.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/store_parts.h"

static int acknowledge(struct store *store, uint32_t id, json_t *acknowledgement, json_t **fault,
                       struct error *error)
{
	struct tracked_fault *tracked = tracked_find(store, id);
	json_t *latest;
	int status = fault_log_find(&store->log, READER_WRITER, id, &latest, error);

	if (status)
		return status;

	uint32_t revision =
		1 + (tracked ? tracked->fault.revision : fault_number(latest, "revision"));
	json_t *json = report_set(json_copy(latest), "revision", json_integer(revision));

	json_decref(latest);
	json = report_set(json, "acknowledged", json_incref(acknowledgement));
	status = fault_log_add_durably(&store->log, json_incref(json),
	                               tracked ? fault_sketch(&tracked->fault) : NULL, error);
	if (status == 0 && tracked) {
		json_decref(tracked->published);
		tracked->published = json_incref(json);
		tracked->fault.revision = revision;
	}
	*fault = status ? NULL : json_incref(json);
	json_decref(json);
	return status;
}

int store_acknowledge(struct store *store, uint32_t id, const char *by, const char *note,
                      json_t **fault, struct error *error)
{
	json_t *acknowledgement = json_pack("{ss ss so}", "by", by, "note", note, "at",
	                                    report_unix_time(clock_to_unix_ns(clock_now_ns())));

	store_begin_change(store);

	int status = acknowledge(store, id, acknowledgement, fault, error);

	store_end_change(store);
	json_decref(acknowledgement);
	return status;
}

void store_follow_silences(struct store *store)
{
	for (struct tracked_fault *tracked = store->tracked;
	     tracked < store->tracked + store->n_tracked; tracked++) {
		json_t *mark = silences_mark(&store->silences, &tracked->fault);

		if (!json_equal(mark, json_object_get(tracked->published, "silenced")))
			tracked_revise(store, tracked, false);
		json_decref(mark);
	}
}

int store_silence(struct store *store, const struct silence_request *request, json_t **silence,
                  struct error *error)
{
	store_begin_change(store);

	int status = silences_add(&store->silences, request, clock_to_unix_ns(clock_now_ns()),
	                          silence, error);

	store_follow_silences(store);
	store_end_change(store);
	return status;
}

int store_end_silence(struct store *store, uint32_t id, struct error *error)
{
	store_begin_change(store);

	int status = silences_end(&store->silences, id, clock_to_unix_ns(clock_now_ns()), error);

	store_follow_silences(store);
	store_end_change(store);
	return status;
}

json_t *store_silences(struct store *store)
{
	store_begin_change(store);

	json_t *list = silences_list(&store->silences);

	store_end_change(store);
	return list;
}
