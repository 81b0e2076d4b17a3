#include "localizer/report/port_table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/report/reading_report.h"

/* A counter is stale when it has missed two polls, but never sooner than this. */
#define FRESH_MIN_NS (10 * NS_PER_S)
#define FRESH_INTERVALS 3

/* Corrected codewords, ECN marks and pauses are part of a healthy fabric's work. */
#define ERROR_BITS                                                                   \
	(READING_BIT(READING_CRC_ERRORS) | READING_BIT(READING_IN_ERRORS) |          \
	 READING_BIT(READING_OUT_ERRORS) | READING_BIT(READING_SYMBOL_ERRORS) |      \
	 READING_BIT(READING_FEC_UNCORRECTABLE) | READING_BIT(READING_IN_DISCARDS) | \
	 READING_BIT(READING_OUT_DISCARDS) | READING_BIT(READING_QUEUE_DROPS) |      \
	 READING_BIT(READING_PFC_STORMS) | READING_BIT(READING_TRANSITIONS))

struct cell {
	uint64_t value;   /* the latest rise or level */
	uint64_t total;   /* of the rises */
	uint64_t time_ns; /* 0 if it was never read */
	uint32_t interval_ms;
	uint32_t rose_s; /* when it last did, rounded up; or 0 */
};

struct reason {
	uint64_t total, time_ns;
	uint32_t code;
	uint8_t reason;
	char text[DISCARD_TEXT_SIZE];
};

struct row {
	uint64_t time_ns, state_ns, reset_ns;
	uint32_t voided;    /* READING_BIT()s whose latest rise a reset has outdated */
	uint32_t from_gnmi; /* READING_BIT()s; the others are sFlow's */
	uint8_t source, state, priorities_sent, priorities_received;
	bool frozen;
	struct cell cells[READINGS];
	struct reason reasons[PORT_TABLE_REASONS];
};

_Static_assert(READING_SOURCES == 2, "from_gnmi tells the source");

struct port_table {
	const struct topology *topology;
	uint64_t stale_ns;
	struct row *rows[];
};

struct port_table *port_table_new(const struct topology *topology, uint64_t stale_ns)
{
	size_t n_rows = topology->n_links + topology->n_nodes;
	struct port_table *table = calloc(1, sizeof(*table) + n_rows * sizeof(struct row *));

	if (!table)
		return NULL;
	table->topology = topology;
	table->stale_ns = stale_ns;
	return table;
}

static uint32_t count_rows(const struct port_table *table)
{
	return table->topology->n_links + table->topology->n_nodes;
}

void port_table_free(struct port_table *table)
{
	for (uint32_t row = 0; table && row < count_rows(table); row++)
		free(table->rows[row]);
	free(table);
}

static struct row *touch_row(struct port_table *table, uint32_t number, enum reading_source source,
                             uint64_t time_ns)
{
	if (!table->rows[number])
		table->rows[number] = calloc(1, sizeof(struct row));

	struct row *row = table->rows[number];

	if (row && time_ns >= row->time_ns) {
		row->time_ns = time_ns;
		row->source = source;
	}
	return row;
}

static void fill_cell(struct cell *cell, const struct port_reading *reading, enum reading which)
{
	cell->value = reading->values[which];
	cell->time_ns = reading->time_ns;
	if (which >= READING_FIRST_GAUGE)
		return;
	cell->interval_ms = CLAMP(reading->interval_ns / NS_PER_MS, 1, UINT32_MAX);
	cell->total += cell->value;
	if (cell->value)
		cell->rose_s = reading->time_ns / NS_PER_S + 1;
}

int port_table_add_reading(struct port_table *table, const struct port_reading *reading)
{
	struct row *row = touch_row(table, reading->link, reading->source, reading->time_ns);
	uint32_t gnmi = reading->source == SOURCE_GNMI ? UINT32_MAX : 0;

	if (!row)
		return -ENOMEM;
	if (reading->flags & READING_RESET) {
		row->reset_ns = reading->time_ns;
		row->voided |= READING_RISE_BITS & ~(row->from_gnmi ^ gnmi);
	}
	if (reading->state != OPER_UNKNOWN) {
		row->state = reading->state;
		row->state_ns = reading->time_ns;
	}
	if (reading->flags || reading_has(reading, READING_IN_BYTES) ||
	    reading_has(reading, READING_OUT_BYTES))
		row->frozen = reading->flags & READING_FROZEN;
	if (reading_has(reading, READING_PFC_SENT))
		row->priorities_sent = reading->priorities_sent;
	if (reading_has(reading, READING_PFC_RECEIVED))
		row->priorities_received = reading->priorities_received;
	row->voided &= ~reading->known;
	row->from_gnmi = (row->from_gnmi & ~reading->known) | (gnmi & reading->known);
	for (enum reading which = 0; which < READINGS; which++)
		if (reading_has(reading, which))
			fill_cell(&row->cells[which], reading, which);
	return 0;
}

static struct reason *find_reason(struct row *row, const struct discard_notice *notice)
{
	struct reason *oldest = row->reasons;

	for (struct reason *reason = row->reasons; reason < row->reasons + PORT_TABLE_REASONS;
	     reason++) {
		if (reason->total && reason->code == notice->code &&
		    strcmp(reason->text, notice->text) == 0)
			return reason;
		if (reason->time_ns < oldest->time_ns)
			oldest = reason;
	}
	*oldest = (struct reason){.code = notice->code, .reason = notice->reason};
	memcpy(oldest->text, notice->text, sizeof(oldest->text));
	return oldest;
}

int port_table_add_discard(struct port_table *table, const struct discard_notice *notice)
{
	uint32_t link = discard_link(notice);
	struct row *row =
		touch_row(table, link == NONE ? table->topology->n_links + notice->node : link,
	                  SOURCE_SFLOW, notice->time_ns);

	if (!row)
		return -ENOMEM;

	struct reason *reason = find_reason(row, notice);

	reason->total += notice->count;
	reason->time_ns = notice->time_ns;
	return 0;
}

static bool is_recent(const struct port_table *table, uint64_t time_ns, uint64_t now_ns)
{
	return time_ns && elapsed_ns(now_ns, time_ns) <= table->stale_ns;
}

static bool is_known(const struct port_table *table, const struct row *row, enum reading which,
                     uint64_t now_ns)
{
	const struct cell *cell = &row->cells[which];
	uint64_t fresh_ns = MAX_OF(FRESH_MIN_NS, FRESH_INTERVALS * NS_PER_MS * cell->interval_ms);

	if (!is_recent(table, cell->time_ns, now_ns) || row->voided & READING_BIT(which))
		return false;
	return which >= READING_FIRST_GAUGE || elapsed_ns(now_ns, cell->time_ns) <= fresh_ns;
}

static bool is_rising(const struct port_table *table, const struct row *row, enum reading which,
                      uint64_t now_ns)
{
	const struct cell *cell = &row->cells[which];

	if (!(ERROR_BITS & READING_BIT(which)) || !cell->rose_s)
		return false;
	return elapsed_ns(now_ns, cell->rose_s * NS_PER_S) <= PORT_TABLE_RISING_NS ||
	       (cell->value && is_known(table, row, which, now_ns));
}

static bool is_dropping(const struct row *row, uint64_t now_ns)
{
	for (unsigned i = 0; i < PORT_TABLE_REASONS; i++)
		if (row->reasons[i].total &&
		    elapsed_ns(now_ns, row->reasons[i].time_ns) <= PORT_TABLE_RISING_NS)
			return true;
	return false;
}

static uint32_t link_of(const struct port_table *table, uint32_t row)
{
	return row < table->topology->n_links ? row : NONE;
}

static uint32_t node_of(const struct port_table *table, uint32_t row)
{
	const struct topology *topology = table->topology;

	return row < topology->n_links ? topology->links[row].from : row - topology->n_links;
}

static bool is_asked_for(const struct port_table *table, uint32_t row,
                         const struct port_query *query)
{
	return (query->link == NONE || row == query->link) &&
	       (query->node == NONE || node_of(table, row) == query->node);
}

static bool matches(const struct port_table *table, uint32_t row, const struct port_query *query,
                    uint64_t now_ns)
{
	const struct row *found = table->rows[row];

	if (!found)
		return query->link != NONE && !query->rising;
	for (enum reading which = 0; query->rising && which < READING_FIRST_GAUGE; which++)
		if (is_rising(table, found, which, now_ns))
			return true;
	return !query->rising || is_dropping(found, now_ns);
}

static json_t *report_cell(const struct port_table *table, const struct row *row,
                           enum reading which, uint64_t now_ns)
{
	const struct cell *cell = &row->cells[which];
	bool known = is_known(table, row, which, now_ns), gauge = which >= READING_FIRST_GAUGE;
	double interval_s = cell->interval_ms / 1e3;
	json_t *json = json_pack("{so}", gauge ? "value" : "rise",
	                         known ? report_count(cell->value) : json_null());

	if (!gauge) {
		json = report_set(json, "per_s",
		                  known ? report_rounded((double)cell->value / interval_s, 3)
		                        : json_null());
		json = report_set(json, "interval_s", json_real(interval_s));
		json = report_set(json, "total", report_count(cell->total));
	}
	json = report_set(json, "source",
	                  json_string(reading_source_name(row->from_gnmi & READING_BIT(which)
	                                                          ? SOURCE_GNMI
	                                                          : SOURCE_SFLOW)));
	return report_set(json, "age_s", report_age(now_ns, cell->time_ns));
}

static json_t *report_cells(const struct port_table *table, const struct row *row,
                            enum reading first, enum reading end, uint64_t now_ns)
{
	json_t *cells = json_object();

	for (enum reading which = first; which < end; which++)
		if (row->cells[which].time_ns)
			cells = report_set(cells, reading_name(which),
			                   report_cell(table, row, which, now_ns));
	return cells;
}

static json_t *report_rising(const struct port_table *table, const struct row *row, uint64_t now_ns)
{
	json_t *names = json_array();

	for (enum reading which = 0; which < READING_FIRST_GAUGE; which++)
		if (is_rising(table, row, which, now_ns))
			names = report_append(names, json_string(reading_name(which)));
	return is_dropping(row, now_ns) ? report_append(names, json_string("drops")) : names;
}

static json_t *report_reasons(const struct row *row, uint64_t now_ns)
{
	json_t *list = json_array();

	for (const struct reason *reason = row->reasons; reason < row->reasons + PORT_TABLE_REASONS;
	     reason++)
		if (reason->total)
			list = report_append(list, json_pack("{ss sI ss so so}", "reason",
			                                     discard_class_name(reason->reason),
			                                     "code", (json_int_t)reason->code,
			                                     "text", reason->text, "total",
			                                     report_count(reason->total), "age_s",
			                                     report_age(now_ns, reason->time_ns)));
	return list;
}

static json_t *report_row(const struct port_table *table, uint32_t row,
                          const struct reporter *reporter, uint64_t now_ns)
{
	static const struct row unheard;
	const struct row *found = table->rows[row] ? table->rows[row] : &unheard;
	bool recent = is_recent(table, found->time_ns, now_ns);
	json_t *json = report_port_place(table->topology, node_of(table, row), link_of(table, row));
	uint8_t sent =
		is_known(table, found, READING_PFC_SENT, now_ns) ? found->priorities_sent : 0;
	uint8_t received = is_known(table, found, READING_PFC_RECEIVED, now_ns)
	                           ? found->priorities_received
	                           : 0;

	json = report_set(json, "state",
	                  json_string(oper_state_name(is_recent(table, found->state_ns, now_ns)
	                                                      ? found->state
	                                                      : OPER_UNKNOWN)));
	json = report_set(json, "source",
	                  found->time_ns ? json_string(reading_source_name(found->source))
	                                 : json_null());
	json = report_set(json, "time", report_time(reporter, found->time_ns));
	json = report_set(json, "age_s", report_age(now_ns, found->time_ns));
	json = report_set(json, "stale", json_boolean(!recent));
	json = report_set(json, "frozen", json_boolean(recent && found->frozen));
	json = report_set(json, "reset_at", report_time(reporter, found->reset_ns));
	json = report_set(json, "rising", report_rising(table, found, now_ns));
	json = report_set(json, "counters",
	                  report_cells(table, found, 0, READING_FIRST_GAUGE, now_ns));
	json = report_set(json, "gauges",
	                  report_cells(table, found, READING_FIRST_GAUGE, READINGS, now_ns));
	json = report_set(json, "pfc_priorities", report_priorities(sent, received));
	return report_set(json, "drops", report_reasons(found, now_ns));
}

json_t *port_table_list(const struct port_table *table, const struct reporter *reporter,
                        const struct port_query *query, uint64_t now_ns, size_t *total,
                        const struct row_lock *lock)
{
	json_t *list = json_array();

	*total = 0;
	for (uint32_t row = 0; row < count_rows(table); row++) {
		if (!is_asked_for(table, row, query))
			continue;
		if (lock)
			lock->lock(lock->context);
		if (matches(table, row, query, now_ns)) {
			if (*total >= query->offset && *total - query->offset < query->limit)
				list = report_append(list,
				                     report_row(table, row, reporter, now_ns));
			++*total;
		}
		if (lock)
			lock->unlock(lock->context);
	}
	return list;
}

int port_query_place(struct port_query *query, const struct topology *topology, const char *device,
                     const char *port, struct error *error)
{
	char name[PORT_TEXT_SIZE];

	query->node = device ? topology_find_node(topology, device) : NONE;
	query->link = port ? topology_find_port(topology, port) : NONE;
	if (device && query->node == NONE)
		return error_set(error, EINVAL, "the topology has no switch or host \"%.200s\"",
		                 device);
	if (device && port && query->link == NONE) {
		snprintf(name, sizeof(name), "%s:%s", device, port);
		query->link = topology_find_port(topology, name);
	}
	if (port && query->link == NONE)
		return error_set(
			error, EINVAL,
			"the topology has no port \"%.200s\" with a cable; write it as device:port",
			port);
	return 0;
}
