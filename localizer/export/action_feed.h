/*
 * Hands steering's journal and state to the export thread as JSON, so that a review never holds up
 * that thread, nor a broker a review.
 */
#pragma once

#include "localizer/advise/controller.h"
#include "localizer/report/reporter.h"

/* With so many lists waiting, a new one replaces the last, which is counted as skipped. */
#define ACTION_FEED_LISTS_MAX 64

/* The whole journal at one moment, by rising id. Lists share their JSON, so none may change it. */
struct action_list {
	uint32_t count;
	struct action_row {
		uint32_t id;
		uint32_t final_orders; /* of an ended action that no hook has; otherwise NONE */
		uint64_t serial;       /* from 1; it rises when the JSON changes */
		json_t *json;
	} rows[];
};

/* Accepts NULL. */
void action_list_free(struct action_list *list);
/* The row of that id, or NONE. Accepts NULL. */
uint32_t action_list_find(const struct action_list *list, uint32_t id);

struct action_feed;

/* The reporter must outlive it. NULL when out of memory. */
struct action_feed *action_feed_new(const struct reporter *reporter);
/* Accepts NULL. */
void action_feed_free(struct action_feed *feed);

/*
 * For whoever holds the controller. Queues a list the first time, and then if an action has
 * changed. A change that finds no memory is left to the next call. Accepts a NULL feed.
 */
void action_feed_note(struct action_feed *feed, const struct controller *controller,
                      uint64_t now_ns);

/* These are for any thread. The oldest list that waits, for the caller to free; or NULL. */
struct action_list *action_feed_take(struct action_feed *feed);
/* A new reference to report_steering() of the latest note; or NULL. */
json_t *action_feed_steering(struct action_feed *feed);
/* NULL gives 0. */
uint64_t action_feed_skipped(const struct action_feed *feed);
