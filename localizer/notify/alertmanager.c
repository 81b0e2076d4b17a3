/* Alerts as POST /api/v2/alerts takes them. Their labels are their identity there. */
#include <string.h>

#include "common/base/text.h"
#include "localizer/notify/letter.h"
#include "localizer/report/reporter.h"

#define ANNOTATION_SIZE 2048

static json_t *labels_for(const struct letterhead *head, const json_t *fault, const json_t *told)
{
	json_t *labels = head->labels ? json_deep_copy(head->labels) : json_object();

	labels = report_set(labels, "alertname", json_string("FaultlineFault"));
	labels = report_set(labels, "fault", json_sprintf("%lld", notice_number(fault, "id")));
	labels = report_set(labels, "kind", json_string(notice_text(told, "kind")));
	return report_set(labels, "severity", json_string(notice_text(told, "severity")));
}

static json_t *annotate(json_t *annotations, const char *name, const char *text)
{
	char printable[ANNOTATION_SIZE];

	snprintf(printable, sizeof(printable), "%s", text);
	text_make_printable(printable);
	return *text ? report_set(annotations, name, json_string(printable)) : annotations;
}

static json_t *annotations_for(const json_t *fault)
{
	json_t *annotations = annotate(json_object(), "summary", notice_text(fault, "summary")),
	       *job;
	char jobs[ANNOTATION_SIZE] = "";
	size_t i;

	json_array_foreach(json_object_get(fault, "jobs"), i, job)
		text_append(jobs, sizeof(jobs), "%s%s", i ? ", " : "", notice_text(job, "name"));
	annotations = annotate(annotations, "description", notice_text(fault, "next_step"));
	annotations = annotate(annotations, "jobs", jobs);
	return annotate(annotations, "acknowledged_by",
	                notice_text(json_object_get(fault, "acknowledged"), "by"));
}

/* Alertmanager refuses an alert that ends before it starts, as it would if the date were set back.
 */
static json_t *alert(const struct letterhead *head, const json_t *fault, const json_t *told,
                     uint64_t ends_ns)
{
	char starts[TIME_TEXT_SIZE], ends[TIME_TEXT_SIZE];

	text_from_time(MIN_OF(report_read_time(fault, "located_at"), ends_ns), starts);
	return json_pack("{so so ss ss so}", "labels", labels_for(head, fault, told), "annotations",
	                 annotations_for(fault), "startsAt", starts, "endsAt",
	                 text_from_time(ends_ns, ends), "generatorURL", letter_link(head, fault));
}

static bool has_labels_of(const json_t *fault, const json_t *was)
{
	return strcmp(notice_text(fault, "kind"), notice_text(was, "kind")) == 0 &&
	       strcmp(notice_text(fault, "severity"), notice_text(was, "severity")) == 0;
}

json_t *alertmanager_letter(const struct letterhead *head, const json_t *queue, size_t count,
                            uint64_t unix_ns)
{
	json_t *alerts = json_array();

	for (size_t i = 0; i < count; i++) {
		const json_t *notice = json_array_get(queue, i);
		const json_t *fault = json_object_get(notice, "fault"),
			     *was = json_object_get(notice, "was");
		bool resolved = strcmp(notice_text(notice, "event"), "resolved") == 0;

		if (was && (resolved || !has_labels_of(fault, was)))
			alerts = report_append(
				alerts, alert(head, fault, was, report_read_time(notice, "at")));
		if (!resolved)
			alerts = report_append(alerts,
			                       alert(head, fault, fault, unix_ns + head->lease_ns));
	}
	return alerts;
}

json_t *alertmanager_reminder(const struct letterhead *head, json_t *firing, uint64_t unix_ns)
{
	json_t *alerts = json_array(), *fault;
	const char *key;

	json_object_foreach(firing, key, fault)
		alerts = report_append(alerts, alert(head, fault, fault, unix_ns + head->lease_ns));
	return alerts;
}
