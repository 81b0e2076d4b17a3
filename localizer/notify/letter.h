/* The bodies that receivers are sent. Each function returns NULL when out of memory. */
#pragma once

#include "localizer/notify/agenda.h"

struct letterhead {
	const char *console_url;
	json_t *labels;    /* the user's, or NULL */
	uint64_t lease_ns; /* how long Alertmanager keeps an alert that it hears no more of */
};

/* Where the console shows a fault. */
static inline json_t *letter_link(const struct letterhead *head, const json_t *fault)
{
	return json_sprintf("%s/#/fault?id=%lld", head->console_url, notice_number(fault, "id"));
}

json_t *webhook_letter(const struct letterhead *head, const json_t *notice);

/* The alerts for the first notices of a queue. */
json_t *alertmanager_letter(const struct letterhead *head, const json_t *queue, size_t count,
                            uint64_t unix_ns);
/* The alerts of all faults that fire. */
json_t *alertmanager_reminder(const struct letterhead *head, json_t *firing, uint64_t unix_ns);
