#include "localizer/report/reading_report.h"

json_t *report_count(uint64_t count)
{
	return json_integer((json_int_t)MIN_OF(count, INT64_MAX));
}

static json_t *port_or_null(const struct topology *topology, uint32_t link)
{
	char text[PORT_TEXT_SIZE];

	return link == NONE ? json_null() : json_string(topology_from_port(topology, link, text));
}

json_t *report_port_place(const struct topology *topology, uint32_t node, uint32_t link)
{
	return json_pack(
		"{ss so so}", "device", topology->nodes[node].name, "port",
		port_or_null(topology, link), "peer",
		port_or_null(topology, link == NONE ? NONE : topology->links[link].reverse));
}

static json_t *list_bits(unsigned bits)
{
	json_t *list = json_array();

	for (; bits; bits &= bits - 1)
		list = report_append(list, json_integer(__builtin_ctz(bits)));
	return list;
}

json_t *report_priorities(uint8_t sent, uint8_t received)
{
	return json_pack("{so so}", "sent", list_bits(sent), "received", list_bits(received));
}

static json_t *list_values(const struct port_reading *reading, enum reading first, enum reading end)
{
	json_t *values = json_object();

	for (enum reading which = first; which < end; which++)
		if (reading_has(reading, which))
			values = report_set(values, reading_name(which),
			                    report_count(reading->values[which]));
	return values;
}

static json_t *begin(const struct reporter *reporter, const char *type, uint32_t node,
                     uint32_t link, enum reading_source source, uint64_t time_ns,
                     uint64_t interval_ns)
{
	json_t *json = report_port_place(reporter->topology, node, link);

	json = report_set(json, "type", json_string(type));
	json = report_set(json, "source", json_string(reading_source_name(source)));
	json = report_set(json, "time", report_time(reporter, time_ns));
	return report_set(json, "interval_s",
	                  interval_ns ? report_rounded((double)interval_ns / NS_PER_S, 3)
	                              : json_null());
}

json_t *report_reading(const struct reporter *reporter, const struct port_reading *reading)
{
	json_t *json =
		begin(reporter, "counters", reporter->topology->links[reading->link].from,
	              reading->link, reading->source, reading->time_ns, reading->interval_ns);

	json = report_set(json, "state", json_string(oper_state_name(reading->state)));
	json = report_set(json, "reset", json_boolean(reading->flags & READING_RESET));
	json = report_set(json, "frozen", json_boolean(reading->flags & READING_FROZEN));
	json = report_set(json, "rises", list_values(reading, 0, READING_FIRST_GAUGE));
	json = report_set(json, "gauges", list_values(reading, READING_FIRST_GAUGE, READINGS));
	return report_set(
		json, "pfc_priorities",
		report_priorities(reading->priorities_sent, reading->priorities_received));
}

json_t *report_discard(const struct reporter *reporter, const struct discard_notice *notice)
{
	json_t *json = begin(reporter, "drops", notice->node, discard_link(notice), SOURCE_SFLOW,
	                     notice->time_ns, notice->interval_ns);

	json = report_set(json, "in_port", port_or_null(reporter->topology, notice->in_link));
	json = report_set(json, "out_port", port_or_null(reporter->topology, notice->out_link));
	json = report_set(json, "reason", json_string(discard_class_name(notice->reason)));
	json = report_set(json, "code", json_integer(notice->code));
	json = report_set(json, "text", json_string(notice->text));
	return report_set(json, "count", json_integer(notice->count));
}
