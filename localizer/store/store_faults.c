/* The open faults: joins each with its jobs, words it, and publishes its revisions. */
#include <errno.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/report/accused.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"
#include "localizer/report/job_report.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/store_parts.h"

#define REASSESS_EVERY_NS (NS_PER_S / 2)

static void untrack(struct store *store, struct tracked_fault *tracked)
{
	json_decref(tracked->published);
	toll_fini(&tracked->toll);
	*tracked = store->tracked[--store->n_tracked];
}

void tracked_free(struct store *store)
{
	while (store->n_tracked)
		untrack(store, &store->tracked[0]);
}

/* An outage's suspects are only a sample, so a drain's advice has not counted the rest as gone. */
static json_t *warn_of_outage(const struct store *store, const struct fault *fault, json_t *json)
{
	const char *advice = json_string_value(json_object_get(json, "next_step"));
	enum component_type type = fault->suspects.list[0].type;
	bool drainable = fault->open && type != COMPONENT_NIC && type != COMPONENT_HOST;

	for (size_t i = 0; advice && drainable && i < store->n_tracked; i++) {
		const struct fault *other = &store->tracked[i].fault;

		if (other != fault && other->open && other->extent.switches > other->suspects.count)
			return report_set(json, "next_step",
			                  json_sprintf("%s. This advice does not allow for all the "
			                               "switches of fault %u",
			                               advice, other->id));
	}
	return json;
}

static json_t *carry_over(json_t *json, const json_t *published, const char *key)
{
	json_t *value = json_object_get(published, key);

	return report_set(json, key, value ? json_incref(value) : json_null());
}

static json_t *render(struct store *store, const struct tracked_fault *tracked)
{
	const struct fault *fault = &tracked->fault;
	struct reporter reporter = *store->reporter;

	reporter.unix_offset_ns = tracked->unix_offset_ns;

	json_t *json = tracked->verbatim ? report_recalled(&reporter, tracked->published, fault,
	                                                   store->accused)
	                                 : report_fault(&reporter, fault, store->accused);

	if (fault_accuses(fault) && !(tracked->verbatim && fault_is_of_traffic(fault)))
		json = warn_of_outage(store, fault, json);
	if (tracked->inherited) {
		json = carry_over(json, tracked->published, "first_seen");
		json = carry_over(json, tracked->published, "located_at");
	}
	json = report_toll(json, &reporter, &tracked->toll);
	json = carry_over(json, tracked->published, "acknowledged");
	return report_set(json, "silenced", silences_mark(&store->silences, fault));
}

static void announce(const struct fault *fault, const json_t *json)
{
	const char *event = fault->revision == 1 ? "opened" : "revised";

	log_info("fault %u %s: %s", fault->id, fault->open ? event : "closed",
	         json_string_value(json_object_get(json, "summary")));
}

void tracked_revise(struct store *store, struct tracked_fault *tracked, bool announced)
{
	json_t *json = render(store, tracked);

	tracked->advice_stale = !json;
	store->revisions_lost += !json;
	if (!json || json_equal(json, tracked->published)) {
		json_decref(json);
		return;
	}
	json_integer_set(json_object_get(json, "revision"), ++tracked->fault.revision);
	json_decref(tracked->published);
	tracked->published = json_incref(json);
	if (announced)
		announce(&tracked->fault, json);
	fault_log_add(&store->log, json, fault_sketch(&tracked->fault));
}

static void count_accused(struct store *store, const struct fault *fault, int step)
{
	bool between_switches =
		accused_count(store->reporter->topology, fault, step, store->accused);

	for (size_t i = 0; between_switches && i < store->n_tracked; i++)
		store->tracked[i].advice_stale = true;
}

struct tracked_fault *tracked_find(struct store *store, uint32_t id)
{
	for (size_t i = 0; i < store->n_tracked; i++)
		if (store->tracked[i].fault.id == id)
			return &store->tracked[i];
	return NULL;
}

static struct tracked_fault *track(struct store *store, uint32_t id)
{
	struct tracked_fault *found = tracked_find(store, id);

	if (found || store->n_tracked == OPEN_FAULTS_MAX)
		return found;
	store->tracked[store->n_tracked] =
		(struct tracked_fault){.unix_offset_ns = (int64_t)clock_to_unix_ns(0)};
	return &store->tracked[store->n_tracked++];
}

/* Brings the stakes up to date with the fault and the job table. Returns whether any changed. */
static bool join_jobs(struct store *store, struct tracked_fault *tracked)
{
	const struct fault *fault = &tracked->fault;

	if (!fault_accuses(fault))
		return false;

	uint64_t from_ns = tracked->inherited ? report_read_time(tracked->published, "first_seen")
	                                      : fault->first_seen_ns + tracked->unix_offset_ns;
	struct job_set *jobs =
		job_set_new(store->jobs.versions, store->jobs.count, from_ns, JOB_PRESENT);
	int status = jobs ? toll_join(&tracked->toll, jobs) : -ENOMEM;

	job_set_free(jobs);
	if (status == 0)
		status = toll_assess(&tracked->toll, &store->assessor, false);
	store->revisions_lost += status < 0;
	return status > 0;
}

void tracked_charge_jobs(struct store *store, const struct toll *only)
{
	uint64_t now_ns = clock_now_ns(), unix_offset_ns = clock_to_unix_ns(0);
	struct toll *tolls[OPEN_FAULTS_MAX];

	for (size_t i = 0; i < store->n_tracked; i++)
		tolls[i] = &store->tracked[i].toll;
	for (size_t i = 0; i < store->jobs.count; i++) {
		const struct job_version *version = store->jobs.versions[i];
		struct account *account = &store->jobs.accounts[i];

		if (version->ending != VERSION_CURRENT || (only && !toll_hurts(only, version)))
			continue;
		if (!account->read_ns)
			account->read_ns = elapsed_ns(version->from_ns, unix_offset_ns);
		tolls_charge(tolls, store->n_tracked, version, account, &store->assessor.witness,
		             now_ns);
	}
}

static void settle(struct store *store, struct tracked_fault *tracked)
{
	tracked_charge_jobs(store, &tracked->toll);
	toll_publish(&tracked->toll, clock_now_ns());
}

static void put_fault(struct store *store, const struct fault *fault)
{
	struct tracked_fault *tracked = track(store, fault->id);

	if (!tracked) {
		store->revisions_lost++;
		return;
	}

	uint32_t revision = tracked->fault.revision;
	uint64_t first_seen_ns =
		tracked->inherited ? tracked->fault.first_seen_ns : fault->first_seen_ns;

	count_accused(store, &tracked->fault, -1);
	tracked->verbatim &= fault_stands(&tracked->fault, fault);
	tracked->fault = *fault;
	tracked->fault.first_seen_ns = first_seen_ns;
	tracked->fault.revision = revision;
	count_accused(store, fault, 1);
	toll_follow(&tracked->toll, &tracked->fault);
	if (join_jobs(store, tracked) || !fault->open)
		settle(store, tracked);
	tracked_revise(store, tracked, true);
	if (!fault->open)
		untrack(store, tracked);
}

void store_put_fault(struct store *store, const struct fault *fault)
{
	store_begin_change(store);
	put_fault(store, fault);
	store_end_change(store);
}

void store_reconcile(struct store *store, const struct fault *open, size_t count)
{
	store_begin_change(store);
	for (size_t i = store->n_tracked; i-- > 0;) {
		struct fault fault = store->tracked[i].fault;
		size_t at = 0;

		while (at < count && open[at].id != fault.id)
			at++;
		if (at < count)
			continue;
		fault.open = false;
		fault.closed_ns = clock_now_ns();
		put_fault(store, &fault);
	}
	for (size_t i = 0; i < count; i++)
		put_fault(store, &open[i]);
	store_end_change(store);
}

void tracked_follow_jobs(struct store *store)
{
	for (struct tracked_fault *tracked = store->tracked;
	     tracked < store->tracked + store->n_tracked; tracked++) {
		if (join_jobs(store, tracked) && toll_has_new_stake(&tracked->toll))
			settle(store, tracked);
		tracked_revise(store, tracked, false);
	}
}

void tracked_reassess(struct store *store, uint64_t now_ns)
{
	struct tracked_fault *due = NULL;

	for (size_t i = 0; i < store->n_tracked; i++)
		if (store->tracked[i].reassess_ns <= (due ? due->reassess_ns : now_ns))
			due = &store->tracked[i];
	if (!due)
		return;
	due->reassess_ns = now_ns + REASSESS_EVERY_NS;
	if (toll_assess(&due->toll, &store->assessor, true) > 0 && toll_has_new_stake(&due->toll))
		settle(store, due);
	if (toll_is_news(&due->toll, now_ns))
		settle(store, due);
	tracked_revise(store, due, false);
}

static void close_as_gone(struct store *store, json_t *published, uint32_t revision)
{
	json_t *json = json_copy(published);

	json = report_set(json, "revision", json_integer(revision));
	json = report_set(json, "state", json_string("closed"));
	json = report_set(json, "closed_at", report_unix_time(clock_to_unix_ns(clock_now_ns())));
	json = report_set(json, "closed_reason", json_string("topology-changed"));
	json = report_set(json, "next_step",
	                  json_string("The topology no longer has its suspects, so nothing watches "
	                              "them; this is no sign of repair"));
	log_info("fault %u closed: the topology no longer has its suspects",
	         fault_number(published, "id"));
	fault_log_add(&store->log, json, NULL);
}

static void inherit(struct store *store, json_t *published, const json_t *sketch)
{
	struct reporter reporter = *store->reporter;
	struct fault fault;

	/* In a reload, a closed one may still be waiting for the disk. */
	if (json_is_string(json_object_get(published, "closed_at")))
		return;

	reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);

	bool placed = fault_revive(&reporter, published, sketch, &fault);
	struct tracked_fault *tracked = placed ? track(store, fault.id) : NULL;

	fault.revision += store->log.lost_in_crash;
	if (!tracked) {
		close_as_gone(store, published, fault.revision + 1);
		return;
	}
	tracked->fault = fault;
	tracked->published = json_incref(published);
	tracked->inherited = tracked->verbatim = true;
	count_accused(store, &fault, 1);
	toll_follow(&tracked->toll, &fault);
	join_jobs(store, tracked);
	report_read_toll(published, &tracked->toll);
}

void tracked_inherit(struct store *store)
{
	json_t *entries = fault_log_live(&store->log), *entry;
	size_t i;

	json_array_foreach(entries, i, entry)
		inherit(store, json_object_get(entry, "fault"), json_object_get(entry, "sketch"));
	json_decref(entries);
	/* What jobs lost until now has been charged already, or was not seen. */
	for (i = 0; store->n_tracked && i < store->jobs.count; i++)
		store->jobs.accounts[i].read_ns = clock_now_ns();
	for (i = 0; i < store->n_tracked; i++)
		tracked_revise(store, &store->tracked[i], false);
}

size_t store_recall(struct store *store, struct fault open[OPEN_FAULTS_MAX])
{
	store_begin_change(store);

	size_t count = store->n_tracked;

	for (size_t i = 0; i < count; i++)
		open[i] = store->tracked[i].fault;
	store_end_change(store);
	return count;
}
