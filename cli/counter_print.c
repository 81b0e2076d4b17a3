#include "cli/counter_print.h"

#include <string.h>

#include "cli/client.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define NOTE_SIZE 512

static void add_scaled(struct table *table, const json_t *number, double factor)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T"};
	double value = json_number_value(number) * factor;
	size_t prefix = 0;

	for (; value >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		value /= 1000;
	if (json_is_number(number))
		table_cell(table, "%.3g%s", value, prefixes[prefix]);
	else
		table_cell(table, "%s", number ? "?" : "-");
}

static const json_t *value_of(const json_t *row, const char *group, const char *name,
                              const char *member)
{
	return json_object_get(json_object_get(json_object_get(row, group), name), member);
}

static void add_rate(struct table *table, const json_t *row, const char *name, double factor)
{
	add_scaled(table, value_of(row, "counters", name, "per_s"), factor);
}

static const char *name_of(const json_t *row)
{
	return member_text(row, json_is_string(json_object_get(row, "port")) ? "port" : "device");
}

static const char *note_on(const json_t *row, char note[NOTE_SIZE])
{
	const json_t *name;
	size_t i;

	note[0] = '\0';
	json_array_foreach(json_object_get(row, "rising"), i, name)
		text_append(note, NOTE_SIZE, "%s%s", i ? ", " : "rising: ",
		            json_is_string(name) ? json_string_value(name) : "");
	if (json_is_true(json_object_get(row, "stale")))
		text_append(note, NOTE_SIZE, "%s%s", *note ? "; " : "",
		            json_is_number(json_object_get(row, "age_s")) ? "stale"
		                                                          : "never reported");
	else if (json_is_true(json_object_get(row, "frozen")))
		text_append(note, NOTE_SIZE, "%sidle, or its counters are stuck",
		            *note ? "; " : "");
	return note;
}

static int print_rows(json_t *answer)
{
	static const char *const rates[] = {"crc_errors",   "in_errors",    "fec_uncorrectable",
	                                    "in_discards",  "out_discards", "ecn_marks",
	                                    "pfc_received", "pfc_sent"};
	struct table *table = table_new(
		"PORT\tSTATE\t>IN b/s\t>OUT b/s\t>CRC/s\t>ERR/s\t>FEC BAD/s\t>IN DISC/s\t>OUT "
		"DISC/s\t>ECN/s\t>PFC IN/s\t>PFC OUT/s\t>QUEUE B\tSOURCE\t>HEARD\tNOTE");
	char note[NOTE_SIZE];
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(answer, "counters"), i, row) {
		table_cell(table, "%s", name_of(row));
		table_cell(table, "%s", member_text(row, "state"));
		add_rate(table, row, "in_bytes", 8);
		add_rate(table, row, "out_bytes", 8);
		for (size_t rate = 0; rate < ARRAY_SIZE(rates); rate++)
			add_rate(table, row, rates[rate], 1);
		add_scaled(table, value_of(row, "gauges", "queue_bytes", "value"), 1);
		table_cell(table, "%s", member_text(row, "source"));
		client_add_age(table, row);
		table_cell(table, "%s", note_on(row, note));
	}
	return client_print_list(table, answer, "counters");
}

static void add_count(struct table *table, const json_t *cell, const char *key)
{
	const json_t *count = json_object_get(cell, key);

	if (json_is_integer(count))
		table_cell(table, "%lld", json_integer_value(count));
	else
		table_cell(table, "%s", count ? "?" : "-");
}

static void add_cells(struct table *table, json_t *cells, const char *latest)
{
	const char *name;
	json_t *cell;

	json_object_foreach(cells, name, cell) {
		table_cell(table, "%s", name);
		add_count(table, cell, latest);
		if (json_object_get(cell, "interval_s"))
			table_cell(table, "%.1f s", member_real(cell, "interval_s"));
		else
			table_cell(table, "-");
		add_scaled(table, json_object_get(cell, "per_s"), 1);
		add_count(table, cell, "total");
		table_cell(table, "%s", member_text(cell, "source"));
		client_add_age(table, cell);
	}
}

static void print_priorities(const json_t *row, const char *direction)
{
	const json_t *list = json_object_get(json_object_get(row, "pfc_priorities"), direction),
		     *priority;
	char text[NOTE_SIZE] = "";
	size_t i;

	json_array_foreach(list, i, priority)
		text_append(text, sizeof(text), "%s%lld", i ? ", " : "",
		            json_integer_value(priority));
	if (*text)
		client_say("PFC frames %s for priority %s", direction, text);
}

static int print_port(const json_t *row)
{
	struct table *table = table_new("COUNTER\t>LATEST\t>OVER\t>PER S\t>TOTAL\tSOURCE\t>READ");
	json_t *counters = json_object_get(row, "counters"),
	       *gauges = json_object_get(row, "gauges");
	char note[NOTE_SIZE];
	const json_t *drop;
	size_t i;

	note_on(row, note);
	client_say("%s to %s: %s%s%s", name_of(row), member_text(row, "peer"),
	           member_text(row, "state"), *note ? "; " : "", note);
	if (json_is_string(json_object_get(row, "reset_at")))
		client_say("Its counters last began anew at %s", member_text(row, "reset_at"));
	add_cells(table, counters, "rise");
	add_cells(table, gauges, "value");

	int status = json_object_size(counters) + json_object_size(gauges)
	                     ? table_print(table, stdout)
	                     : 0;

	table_free(table);
	print_priorities(row, "received");
	print_priorities(row, "sent");
	json_array_foreach(json_object_get(row, "drops"), i, drop)
		client_say("Drop notices: %lld for %s (%s), the last %.1f s ago",
		           member_count(drop, "total"), member_text(drop, "text"),
		           member_text(drop, "reason"), member_real(drop, "age_s"));
	return status;
}

int counter_print(json_t *answer)
{
	const json_t *first = json_array_get(json_object_get(answer, "counters"), 0);

	return member_count(answer, "total") == 1 && json_is_string(json_object_get(first, "port"))
	               ? print_port(first)
	               : print_rows(answer);
}
