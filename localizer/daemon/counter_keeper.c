#include "localizer/daemon/counter_keeper.h"

#include <pthread.h>
#include <string.h>

#include "common/base/ring.h"
#include "common/service/clock.h"
#include "common/service/watchdog.h"
#include "localizer/report/reading_report.h"

#define IDLE_NS (10 * NS_PER_MS)
#define RECORDS_PER_TURN 256

struct slot {
	enum record_type type;
	union {
		struct port_reading reading;
		struct discard_notice notice;
		struct counter_report report;
	} record;
};

struct counter_keeper {
	struct ring queue;
	const struct reporter *reporter;
	struct publisher *publisher; /* or NULL */
	struct reading_observer observer;
	pthread_t thread;
	atomic_bool stopping;
	atomic_uint_fast64_t missed;

	pthread_mutex_t lock; /* for the rest; held for one row at a time */
	struct port_table *table;
	struct counter_report report;
};

static void lock(void *keeper)
{
	pthread_mutex_lock(&((struct counter_keeper *)keeper)->lock);
}

static void unlock(void *keeper)
{
	pthread_mutex_unlock(&((struct counter_keeper *)keeper)->lock);
}

void counter_keeper_offer(struct counter_keeper *keeper, const struct batch *batch)
{
	const struct batch_header *header = &batch->header;

	if (!header->count || (header->type != RECORD_READING && header->type != RECORD_DISCARD &&
	                       header->type != RECORD_COUNTER_REPORT))
		return;

	size_t size = (batch_bytes(batch) - sizeof(*header)) / header->count;
	uint32_t taken = 0;

	for (struct slot *slot; taken < header->count && (slot = ring_claim(&keeper->queue));
	     taken++) {
		slot->type = header->type;
		memcpy(&slot->record, (const uint8_t *)batch->records + taken * size, size);
	}
	ring_publish(&keeper->queue);
	keeper->missed += header->count - taken;
}

static struct reporter reporter_now(const struct counter_keeper *keeper)
{
	struct reporter reporter = *keeper->reporter;

	reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);
	return reporter;
}

static void keep(struct counter_keeper *keeper, const struct slot *slot)
{
	int status = 0;

	lock(keeper);
	if (slot->type == RECORD_READING)
		status = port_table_add_reading(keeper->table, &slot->record.reading);
	else if (slot->type == RECORD_DISCARD)
		status = port_table_add_discard(keeper->table, &slot->record.notice);
	else
		keeper->report = slot->record.report;
	unlock(keeper);
	keeper->missed += status != 0;
}

/* A device's messages share a key, and so an order. */
static void export(struct publisher *publisher, const struct reporter *reporter,
                   const struct slot *slot)
{
	json_t *message = slot->type == RECORD_READING
	                          ? report_reading(reporter, &slot->record.reading)
	                          : report_discard(reporter, &slot->record.notice);

	publisher_send(publisher, json_string_value(json_object_get(message, "device")),
	               json_incref(message));
	json_decref(message);
}

/* Returns true if more may be waiting. */
static bool take_turn(struct counter_keeper *keeper)
{
	struct reporter reporter = reporter_now(keeper);
	unsigned taken = 0;

	for (const struct slot *slot;
	     taken < RECORDS_PER_TURN && (slot = ring_take(&keeper->queue)); taken++) {
		keep(keeper, slot);
		if (slot->type == RECORD_READING)
			keeper->observer.see(keeper->observer.context, &slot->record.reading);
		if (keeper->publisher && slot->type != RECORD_COUNTER_REPORT)
			export(keeper->publisher, &reporter, slot);
	}
	ring_release(&keeper->queue);
	if (keeper->publisher)
		publisher_poll(keeper->publisher);
	return taken == RECORDS_PER_TURN;
}

static void *run(void *context)
{
	struct counter_keeper *keeper = context;

	pthread_setname_np(pthread_self(), "counters");
	while (!keeper->stopping) {
		watchdog_beat("counters");
		if (!take_turn(keeper))
			clock_sleep_ns(IDLE_NS);
	}
	while (take_turn(keeper))
		continue;
	return NULL;
}

static void free_keeper(struct counter_keeper *keeper)
{
	port_table_free(keeper->table);
	ring_fini(&keeper->queue);
	pages_free(keeper);
}

struct counter_keeper *counter_keeper_start(const struct config *config,
                                            const struct reporter *reporter,
                                            struct publisher *publisher,
                                            struct reading_observer observer, struct error *error)
{
	struct counter_keeper *keeper = pages_new(1, sizeof(*keeper));

	error_format(error, "cannot keep port counters: out of memory or threads");
	if (!keeper)
		return NULL;
	pthread_mutex_init(&keeper->lock, NULL);
	keeper->reporter = reporter;
	keeper->publisher = publisher;
	keeper->observer = observer;
	keeper->table = port_table_new(config->topology, config->counters.settings.stale_ns);
	if (keeper->table &&
	    ring_init(&keeper->queue, COUNTER_KEEPER_QUEUE, sizeof(struct slot)) == 0 &&
	    pthread_create(&keeper->thread, NULL, run, keeper) == 0)
		return keeper;
	free_keeper(keeper);
	return NULL;
}

void counter_keeper_stop(struct counter_keeper *keeper)
{
	if (!keeper)
		return;
	keeper->stopping = true;
	pthread_join(keeper->thread, NULL);
	free_keeper(keeper);
}

json_t *counter_keeper_list(struct counter_keeper *keeper, const struct port_query *query,
                            size_t *total)
{
	struct reporter reporter = reporter_now(keeper);

	return port_table_list(keeper->table, &reporter, query, clock_now_ns(), total,
	                       &(struct row_lock){lock, unlock, keeper});
}

void counter_keeper_figures(struct counter_keeper *keeper,
                            struct own_counter figures[COUNTER_FIGURES])
{
	struct kafka_counts exported = publisher_counts(keeper->publisher);

	lock(keeper);
	for (enum tracker_count count = 0; count < TRACKER_COUNT_KINDS; count++)
		*figures++ =
			(struct own_counter){tracker_count_name(count), tracker_count_help(count),
		                             keeper->report.counts[count], false};
	figures[0] = (struct own_counter){
		"missed", "Readings and notices that found the localizer's queue full",
		keeper->missed, false};
	figures[1] =
		(struct own_counter){"kafka_delivered", "Readings and notices that a broker took",
	                             exported.delivered, false};
	figures[2] =
		(struct own_counter){"kafka_dropped", "Readings and notices that no broker took",
	                             exported.dropped, false};
	unlock(keeper);
}
