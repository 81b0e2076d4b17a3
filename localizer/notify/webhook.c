#include "localizer/notify/letter.h"

#define WEBHOOK_VERSION 1

json_t *webhook_letter(const struct letterhead *head, const json_t *notice)
{
	json_t *fault = json_object_get(notice, "fault");
	const char *event = notice_text(notice, "event");

	return json_pack("{si so ss sO? ss so so sO}", "version", WEBHOOK_VERSION, "id",
	                 json_sprintf("%lld-%lld-%s", notice_number(fault, "id"),
	                              notice_number(fault, "revision"), event),
	                 "event", event, "reason", json_object_get(notice, "reason"), "at",
	                 notice_text(notice, "at"), "url", letter_link(head, fault), "labels",
	                 head->labels ? json_deep_copy(head->labels) : json_object(), "fault",
	                 fault);
}
