#include "localizer/report/ingest_report.h"

#include "common/flows/json.h"

/* Reports come ten times a second, from a thread that yields to all others. */
#define REPORT_PATIENCE_NS (3 * NS_PER_S)

bool ingest_view_is_up(const struct ingest_view *view)
{
	return view->heard_ns && elapsed_ns(view->taken_ns, view->heard_ns) < REPORT_PATIENCE_NS;
}

void ingest_view_figures(const struct ingest_view *view, struct own_counter figures[INGEST_FIGURES])
{
	const struct own_counter own[] = {
		{"records_received", "Flow records that the localizer took", view->records, false},
		{"records_refused", "Flow records that it could not read", view->records_refused,
	         false},
		{"table_evicted", "Flows that its full table gave up", view->evicted, false},
		{"flows", "Flows in its table", view->flows, true},
		{"metered_flows", "Flows in the collector's meter", view->report.metered_flows,
	         true},
		{"sets_waiting", "IPFIX and NetFlow data sets that await their template",
	         view->report.sets_waiting, true},
		{"unknown_exporters", "Exporters that are no switch of the topology",
	         view->n_unknown, true},
	};

	_Static_assert(INGEST_COUNT_KINDS + ARRAY_SIZE(own) == INGEST_FIGURES, "count them again");
	for (enum ingest_count count = 0; count < INGEST_COUNT_KINDS; count++)
		figures[count] =
			(struct own_counter){ingest_count_name(count), ingest_count_help(count),
		                             view->report.counts[count], false};
	memcpy(figures + INGEST_COUNT_KINDS, own, sizeof(own));
}

json_t *report_own_counters(const struct own_counter *counters, size_t count)
{
	json_t *json = json_object();

	for (size_t i = 0; i < count; i++)
		json = report_set(json, counters[i].name, json_integer(counters[i].value));
	return json;
}

static json_t *report_counters(const struct ingest_view *view)
{
	struct own_counter figures[INGEST_FIGURES];

	ingest_view_figures(view, figures);
	return report_own_counters(figures, INGEST_FIGURES);
}

static json_t *report_drops(const struct ingest_report *report)
{
	json_t *drops = json_object();

	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		drops = report_set(drops, drop_name(drop), json_integer(report->skipped[drop]));
	for (enum telemetry_loss loss = 0; loss < TELEMETRY_LOSS_COUNT; loss++)
		drops = report_set(drops, telemetry_loss_name(loss),
		                   json_integer(report->losses.counts[loss]));
	return drops;
}

static json_t *report_unknown(const struct ingest_view *view)
{
	json_t *list = json_array();
	char text[INET6_ADDRSTRLEN];

	for (uint32_t i = 0; i < view->n_unknown; i++) {
		const struct unknown_exporter *exporter = &view->unknown[i];

		flow_address_text(exporter->address.version, exporter->address.bytes, text);
		list = report_append(list,
		                     json_pack("{ss sI so}", "address", text, "records",
		                               (json_int_t)exporter->records, "age_s",
		                               report_age(view->taken_ns, exporter->heard_ns)));
	}
	return list;
}

json_t *report_ingest(const struct ingest_view *view)
{
	return json_pack("{sb so so so so}", "up", ingest_view_is_up(view), "age_s",
	                 report_age(view->taken_ns, view->heard_ns), "counters",
	                 report_counters(view), "drops", report_drops(&view->report),
	                 "unknown_exporters", report_unknown(view));
}
