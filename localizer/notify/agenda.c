#include "localizer/notify/agenda.h"

#include <errno.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "localizer/report/reporter.h"

struct key {
	char text[24];
};

const char *notice_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static struct key key_of(const json_t *fault)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%lld", notice_number(fault, "id"));
	return key;
}

int agenda_init(struct agenda *agenda, enum severity least)
{
	*agenda = (struct agenda){
		.least = least, .firing = json_object(), .queue = json_array(), .behind = true};
	return agenda->firing && agenda->queue ? 0 : -ENOMEM;
}

void agenda_fini(struct agenda *agenda)
{
	json_decref(agenda->firing);
	json_decref(agenda->queue);
}

/* A copy of those members of a NULL-ended list that the object has. */
static json_t *pick(const json_t *object, const char *const *keys)
{
	json_t *picked = json_object();

	for (; *keys; keys++)
		if (json_object_get(object, *keys))
			picked = report_set(picked, *keys,
			                    json_deep_copy(json_object_get(object, *keys)));
	return picked;
}

static json_t *abridge(const json_t *fault)
{
	static const char *const keys[] = {"id",
	                                   "revision",
	                                   "state",
	                                   "kind",
	                                   "summary",
	                                   "next_step",
	                                   "suspects",
	                                   "confidence",
	                                   "loss",
	                                   "first_seen",
	                                   "located_at",
	                                   "closed_at",
	                                   "closed_reason",
	                                   "merged_into",
	                                   "cost",
	                                   "acknowledged",
	                                   "silenced",
	                                   NULL};
	static const char *const job_keys[] = {"name", "relation", NULL};
	const json_t *all = json_object_get(fault, "jobs");
	json_t *brief = pick(fault, keys), *jobs = json_array();

	for (size_t i = 0; i < json_array_size(all) && i < AGENDA_JOBS_MAX; i++)
		jobs = report_append(jobs, pick(json_array_get(all, i), job_keys));
	brief = report_set(brief, "severity", json_string(severity_names[fault_severity(fault)]));
	brief = report_set(brief, "jobs", jobs);
	return report_set(brief, "job_count", json_integer((json_int_t)json_array_size(all)));
}

/* Loss and cost creep all the time, and are no reason to tell anyone. */
static bool is_news(const json_t *told, const json_t *brief)
{
	static const char *const keys[] = {"kind", "severity", "suspects", "jobs", "acknowledged"};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const json_t *before = json_object_get(told, keys[i]);
		const json_t *after = json_object_get(brief, keys[i]);

		if ((before || after) && !json_equal(before, after))
			return true;
	}
	return false;
}

/* NULL if it is to fire. */
static const char *reason_to_rest(const struct agenda *agenda, const json_t *fault)
{
	if (strcmp(notice_text(fault, "state"), "open") != 0)
		return notice_text(fault, "closed_reason");
	if (fault_is_silenced(fault))
		return "silenced";
	return fault_severity(fault) < agenda->least ? "downgraded" : NULL;
}

static json_t *labels_of(const json_t *brief)
{
	static const char *const keys[] = {"kind", "severity", NULL};

	return pick(brief, keys);
}

static json_t *new_notice(const char *event, json_t *brief, uint64_t unix_ns)
{
	char at[TIME_TEXT_SIZE];

	return json_pack("{ss ss sO}", "event", event, "at", text_from_time(unix_ns, at), "fault",
	                 brief);
}

/* Takes the notice. Without memory for it, the change is left for a reconciliation. */
static bool enqueue(struct agenda *agenda, json_t *notice)
{
	bool queued = json_array_append_new(agenda->queue, notice) == 0;

	agenda->changed = true;
	agenda->behind |= !queued;
	return queued;
}

/* A page that has yet to go out must not outlive a silence. Takes and returns what was told. */
static json_t *withdraw(struct agenda *agenda, const json_t *brief, json_t *was)
{
	for (size_t i = json_array_size(agenda->queue); i-- > 0;) {
		const json_t *notice = json_array_get(agenda->queue, i);

		if (notice_number(json_object_get(notice, "fault"), "id") !=
		            notice_number(brief, "id") ||
		    strcmp(notice_text(notice, "event"), "resolved") == 0)
			continue;
		if (json_object_get(notice, "was")) {
			json_decref(was);
			was = json_incref(json_object_get(notice, "was"));
		}
		json_array_remove(agenda->queue, i);
	}
	return was;
}

static void resolve(struct agenda *agenda, const json_t *told, json_t *brief, const char *reason,
                    uint64_t unix_ns)
{
	json_t *notice =
		report_set(new_notice("resolved", brief, unix_ns), "reason", json_string(reason));
	json_t *was = labels_of(told);

	if (fault_is_silenced(brief))
		was = withdraw(agenda, brief, was);
	if (enqueue(agenda, report_set(notice, "was", was)))
		json_object_del(agenda->firing, key_of(brief).text);
}

/* Returns false if the queue is full. */
static bool fire(struct agenda *agenda, const json_t *told, json_t *brief, uint64_t unix_ns)
{
	if (!told || is_news(told, brief)) {
		if (json_array_size(agenda->queue) >= AGENDA_QUEUE_MAX)
			return false;

		json_t *notice = new_notice(told ? "updated" : "firing", brief, unix_ns);

		if (!enqueue(agenda, told ? report_set(notice, "was", labels_of(told)) : notice))
			return false;
	}
	return json_object_set(agenda->firing, key_of(brief).text, brief) == 0;
}

/* Services that start or restart leave a blind spot, which nobody should be woken for. */
static bool hold(struct agenda *agenda, const json_t *fault, uint64_t unix_ns)
{
	uint64_t located_ns = report_read_time(fault, "located_at");
	uint64_t due_ns = located_ns + agenda->hold_ns;

	/* The second test is for a date that was set back. */
	if (strcmp(notice_text(fault, "kind"), "telemetry") != 0 ||
	    located_ns > unix_ns + agenda->hold_ns || unix_ns >= due_ns)
		return false;
	agenda->held_ns = agenda->held_ns ? MIN_OF(agenda->held_ns, due_ns) : due_ns;
	/* A later run must not read this revision again, and find it old enough. */
	agenda->changed = true;
	return true;
}

bool agenda_is_due(const struct agenda *agenda, uint64_t unix_ns)
{
	return (agenda->behind || (agenda->held_ns && unix_ns >= agenda->held_ns)) &&
	       json_array_size(agenda->queue) < AGENDA_QUEUE_MAX / 2;
}

/* Returns false if it has to leave the change for later. */
static bool apply(struct agenda *agenda, const json_t *fault, uint64_t unix_ns)
{
	const json_t *told = json_object_get(agenda->firing, key_of(fault).text);
	const char *reason = reason_to_rest(agenda, fault);

	if (!told && (reason || hold(agenda, fault, unix_ns)))
		return true;

	json_t *brief = abridge(fault);
	bool applied = brief != NULL;

	if (brief && reason)
		resolve(agenda, told, brief, reason, unix_ns);
	else if (brief)
		applied = fire(agenda, told, brief, unix_ns);
	json_decref(brief);
	agenda->behind |= !applied;
	return applied;
}

void agenda_see(struct agenda *agenda, const json_t *fault, uint64_t unix_ns)
{
	const json_t *told = json_object_get(agenda->firing, key_of(fault).text);

	if (notice_number(fault, "revision") > notice_number(told, "revision"))
		agenda->refused += !apply(agenda, fault, unix_ns);
}

/* Its closing revision is gone, so when and why it closed are unknown. */
static void resolve_vanished(struct agenda *agenda, const json_t *told, uint64_t unix_ns)
{
	json_t *brief = report_set(json_deep_copy(told), "state", json_string("closed"));

	if (brief)
		resolve(agenda, told, brief, "unknown", unix_ns);
	agenda->behind |= !brief;
	json_decref(brief);
}

void agenda_reconcile(struct agenda *agenda, const json_t *open, const json_t *seen_since,
                      uint64_t unix_ns)
{
	json_t *vanished = json_copy(agenda->firing), *newer = json_object(), *fault;
	const char *key;
	size_t i;

	/* One of the newer ones may have found the queue full. */
	agenda->behind = !vanished || !newer || json_array_size(agenda->queue) >= AGENDA_QUEUE_MAX;
	/* Those that are held come up again below, unless they are among the newer ones. */
	if (!json_array_size(seen_since))
		agenda->held_ns = 0;
	json_array_foreach(seen_since, i, fault) {
		json_object_del(vanished, key_of(fault).text);
		json_object_set_new(newer, key_of(fault).text, json_true());
	}
	json_array_foreach(open, i, fault) {
		json_object_del(vanished, key_of(fault).text);
		if (!json_object_get(newer, key_of(fault).text))
			apply(agenda, fault, unix_ns);
	}
	json_object_foreach(vanished, key, fault)
		resolve_vanished(agenda, fault, unix_ns);
	json_decref(vanished);
	json_decref(newer);
}

void agenda_done(struct agenda *agenda, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_array_remove(agenda->queue, 0);
	agenda->changed |= count > 0;
}
