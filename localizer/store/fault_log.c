#include "localizer/store/fault_log.h"

#include <errno.h>
#include <string.h>

#include "common/base/document.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "localizer/report/reporter.h"

#define IDS_RESERVED 16

static json_int_t number_in(const json_t *fault, const char *key)
{
	return json_integer_value(json_object_get(fault, key));
}

static size_t count_ranks(const json_t *fault)
{
	size_t i, count = 0;
	json_t *job;

	json_array_foreach(json_object_get(fault, "jobs"), i, job)
		count += json_array_size(json_object_get(job, "ranks"));
	return count;
}

/* The size of the list if it has no such fault from `first` on. */
static size_t find(const json_t *list, size_t first, json_int_t id)
{
	while (first < json_array_size(list) && number_in(json_array_get(list, first), "id") != id)
		first++;
	return first;
}

static void push(json_t *list, size_t *ranks, json_t *fault)
{
	if (json_array_append(list, fault) == 0)
		*ranks += count_ranks(fault);
}

static void forget(json_t *list, size_t *ranks, size_t at)
{
	*ranks -= count_ranks(json_array_get(list, at));
	json_array_remove(list, at);
}

static bool overfull(const json_t *list, size_t max, size_t ranks, size_t max_ranks)
{
	return json_array_size(list) > max || (json_array_size(list) > 1 && ranks > max_ranks);
}

/* The oldest revision that a later one supersedes, or else the oldest of all. */
static size_t least_needed(const json_t *outbox)
{
	size_t size = json_array_size(outbox);

	for (size_t i = 0; i < size; i++) {
		const json_t *fault = json_array_get(outbox, i);

		if (json_is_null(json_object_get(fault, "closed_at")) &&
		    find(outbox, i + 1, number_in(fault, "id")) < size)
			return i;
	}
	return 0;
}

static void post(struct fault_log *log, json_t *fault)
{
	if (!log->outbox)
		return;
	push(log->outbox, &log->outbox_ranks, fault);
	while (overfull(log->outbox, OUTBOX_MAX, log->outbox_ranks, OUTBOX_RANKS_MAX)) {
		forget(log->outbox, &log->outbox_ranks, least_needed(log->outbox));
		log->outbox_dropped++;
	}
}

void fault_log_add(struct fault_log *log, json_t *fault)
{
	json_int_t id = number_in(fault, "id");
	size_t at = find(log->open, 0, id);

	if (!json_is_null(json_object_get(fault, "closed_at"))) {
		json_array_remove(log->open, at);
		push(log->closed, &log->closed_ranks, fault);
	} else if (at < json_array_size(log->open)) {
		json_array_set(log->open, at, fault);
	} else {
		json_array_append(log->open, fault);
	}
	while (overfull(log->closed, CLOSED_FAULTS_MAX, log->closed_ranks, CLOSED_RANKS_MAX)) {
		uint64_t closed_ns = report_read_time(json_array_get(log->closed, 0), "closed_at");

		log->forgotten_ns = MAX_OF(log->forgotten_ns, closed_ns);
		forget(log->closed, &log->closed_ranks, 0);
	}
	post(log, fault);
	log->next_id = MAX_OF(log->next_id, id + 1);
	log->dirty = true;
	json_decref(fault);
}

void fault_log_exported(struct fault_log *log, const json_t *revisions)
{
	json_t *fault;
	size_t i;

	json_array_foreach(revisions, i, fault) {
		if (json_array_get(log->outbox, 0) == fault)
			forget(log->outbox, &log->outbox_ranks, 0);
	}
	log->dirty = true;
}

/* The evidence went with the process, so a fault that persists is found anew. */
static json_t *closed_by_restart(json_t *fault, uint64_t unix_ns)
{
	char time[TIME_TEXT_SIZE];
	json_t *closed = json_copy(fault);

	closed = report_set(closed, "revision", json_integer(number_in(fault, "revision") + 1));
	closed = report_set(closed, "state", json_string("closed"));
	closed = report_set(closed, "closed_at", json_string(text_from_time(unix_ns, time)));
	closed = report_set(closed, "closed_reason", json_string("restart"));
	return report_set(
		closed, "next_step",
		json_string("The localizer restarted, so this is no sign of repair; if the "
	                    "fault is found again, it opens under a new id"));
}

static json_t *stored_fault(const struct fault_log *log, const struct field *list, size_t i)
{
	struct field fault = field_element(list, i);
	json_int_t id = number_in(fault.value, "id"), revision = number_in(fault.value, "revision");

	if (id > 0 && id < log->next_id && revision > 0 && revision < UINT32_MAX)
		return fault.value;
	field_fail(&fault, "this is not a fault with a revision and an id below next_id");
	return NULL;
}

static void restore(struct fault_log *log, const struct field *root, uint64_t unix_ns)
{
	static const char *const keys[] = {"version", "next_id", "open", "outbox", NULL};
	struct field open = field_member(root, "open"), outbox = field_member(root, "outbox");
	json_t *fault;

	field_object(root, keys, 4);
	field_check_version(root, 1);
	log->next_id = field_get_uint(root, "next_id", 1, INT32_MAX, 1);
	for (size_t i = 0; i < field_array(&outbox, OUTBOX_MAX); i++)
		if ((fault = stored_fault(log, &outbox, i)))
			post(log, fault);
	for (size_t i = 0; i < field_array(&open, OUTBOX_MAX); i++) {
		if ((fault = stored_fault(log, &open, i)) &&
		    (fault = closed_by_restart(fault, unix_ns)))
			fault_log_add(log, fault);
	}
}

int fault_log_init(struct fault_log *log, const char *state_dir, bool exports, uint64_t unix_ns,
                   struct error *error)
{
	json_t *document;

	*log = (struct fault_log){.file = {state_dir, "faults.json"},
	                          .open = json_array(),
	                          .closed = json_array(),
	                          .outbox = exports ? json_array() : NULL,
	                          .next_id = 1,
	                          .dirty = true};
	if (!log->open || !log->closed || (exports && !log->outbox))
		return error_set(error, ENOMEM, "out of memory");
	if (state_file_load(log->file, &document, error))
		return -EINVAL;
	if (!document)
		return 0;

	struct field root = field_root(document, error);

	restore(log, &root, unix_ns);
	json_decref(document);
	return field_failed(&root) ? state_file_refuse(log->file, error) : 0;
}

void fault_log_fini(struct fault_log *log)
{
	json_decref(log->open);
	json_decref(log->closed);
	json_decref(log->outbox);
}

int fault_log_save(struct fault_log *log, bool last, struct error *error)
{
	uint32_t reserved_id = log->next_id + (last ? 0 : IDS_RESERVED);
	int status =
		state_file_save(log->file,
	                        json_pack("{si sI sO so}", "version", 1, "next_id",
	                                  (json_int_t)reserved_id, "open", log->open, "outbox",
	                                  log->outbox ? json_incref(log->outbox) : json_array()),
	                        error);

	if (status)
		return status;
	log->reserved_id = reserved_id;
	log->dirty = false;
	return 0;
}
