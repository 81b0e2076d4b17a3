#include "localizer/export/action_feed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "localizer/report/action_report.h"
#include "localizer/report/steering_report.h"

struct action_feed {
	const struct reporter *reporter;
	/* These two belong to whoever holds the controller. */
	struct action_list *latest;
	uint64_t serial;

	pthread_mutex_t lock; /* for the rest */
	struct action_list *waiting[ACTION_FEED_LISTS_MAX];
	unsigned first, n_waiting;
	json_t *steering;
	atomic_uint_fast64_t skipped;
};

static struct action_list *new_list(uint32_t room)
{
	return calloc(1, sizeof(struct action_list) + room * sizeof(struct action_row));
}

void action_list_free(struct action_list *list)
{
	for (uint32_t i = 0; list && i < list->count; i++)
		json_decref(list->rows[i].json);
	free(list);
}

static int compare_id(const void *id, const void *row)
{
	uint32_t a = *(const uint32_t *)id, b = ((const struct action_row *)row)->id;

	return (a > b) - (a < b);
}

uint32_t action_list_find(const struct action_list *list, uint32_t id)
{
	const struct action_row *row =
		list ? bsearch(&id, list->rows, list->count, sizeof(*row), compare_id) : NULL;

	return row ? (uint32_t)(row - list->rows) : NONE;
}

static struct action_list *copy_list(const struct action_list *list)
{
	struct action_list *copy = new_list(list->count);

	for (; copy && copy->count < list->count; copy->count++) {
		copy->rows[copy->count] = list->rows[copy->count];
		json_incref(copy->rows[copy->count].json);
	}
	return copy;
}

struct action_feed *action_feed_new(const struct reporter *reporter)
{
	struct action_feed *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return NULL;
	feed->reporter = reporter;
	pthread_mutex_init(&feed->lock, NULL);
	return feed;
}

void action_feed_free(struct action_feed *feed)
{
	if (!feed)
		return;
	while (feed->n_waiting)
		action_list_free(action_feed_take(feed));
	action_list_free(feed->latest);
	json_decref(feed->steering);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}

/* Most of a journal has ended, and changes only by another order: its JSON is not made again. */
static struct action_row describe(struct action_feed *feed, const struct action *action)
{
	uint32_t at = action_list_find(feed->latest, action->id);
	const struct action_row *known = at == NONE ? NULL : &feed->latest->rows[at];
	bool final = action->state == ACTION_ENDED && action->operation == OPERATION_NONE;
	struct action_row row = {.id = action->id, .final_orders = final ? action->orders : NONE};

	if (known && final && known->final_orders == action->orders) {
		row.json = json_incref(known->json);
		row.serial = known->serial;
	} else {
		row.json = report_action(feed->reporter, action);
		row.serial =
			known && json_equal(row.json, known->json) ? known->serial : ++feed->serial;
	}
	return row;
}

static struct action_list *list_journal(struct action_feed *feed, const struct journal *journal)
{
	struct action_list *list = new_list(journal->count);

	for (; list && list->count < journal->count; list->count++) {
		list->rows[list->count] = describe(feed, journal->actions[list->count]);
		if (!list->rows[list->count].json) {
			action_list_free(list);
			return NULL;
		}
	}
	return list;
}

static void enqueue(struct action_feed *feed, struct action_list *list)
{
	pthread_mutex_lock(&feed->lock);

	bool full = feed->n_waiting == ACTION_FEED_LISTS_MAX;

	feed->n_waiting += !full;

	unsigned last = (feed->first + feed->n_waiting - 1) % ACTION_FEED_LISTS_MAX;

	if (full) {
		action_list_free(feed->waiting[last]);
		feed->skipped++;
	}
	feed->waiting[last] = list;
	pthread_mutex_unlock(&feed->lock);
}

static void note_journal(struct action_feed *feed, const struct journal *journal)
{
	uint64_t serial = feed->serial;
	struct action_list *list = list_journal(feed, journal);
	bool changed = list && (!feed->latest || feed->serial != serial ||
	                        list->count != feed->latest->count);
	struct action_list *copy = changed ? copy_list(list) : NULL;

	if (!copy) {
		action_list_free(list);
		return;
	}
	enqueue(feed, copy);
	action_list_free(feed->latest);
	feed->latest = list;
}

void action_feed_note(struct action_feed *feed, const struct controller *controller,
                      uint64_t now_ns)
{
	if (!feed)
		return;

	json_t *steering = report_steering(controller, now_ns);

	pthread_mutex_lock(&feed->lock);
	json_decref(feed->steering);
	feed->steering = steering;
	pthread_mutex_unlock(&feed->lock);
	note_journal(feed, &controller->journal);
}

struct action_list *action_feed_take(struct action_feed *feed)
{
	struct action_list *list = NULL;

	pthread_mutex_lock(&feed->lock);
	if (feed->n_waiting) {
		list = feed->waiting[feed->first];
		feed->first = (feed->first + 1) % ACTION_FEED_LISTS_MAX;
		feed->n_waiting--;
	}
	pthread_mutex_unlock(&feed->lock);
	return list;
}

json_t *action_feed_steering(struct action_feed *feed)
{
	pthread_mutex_lock(&feed->lock);

	json_t *steering = json_incref(feed->steering);

	pthread_mutex_unlock(&feed->lock);
	return steering;
}

uint64_t action_feed_skipped(const struct action_feed *feed)
{
	return feed ? feed->skipped : 0;
}
