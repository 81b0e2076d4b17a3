#include "localizer/report/fault_report.h"

#include <string.h>

#include "common/base/text.h"
#include "localizer/report/path_report.h"
#include "localizer/report/quote_report.h"
#include "localizer/report/wording.h"

static json_t *list_components(const struct reporter *reporter, const struct suspects *suspects)
{
	json_t *list = json_array();

	for (uint32_t i = 0; i < suspects->count; i++)
		list = report_append(list, report_component(reporter, suspects->list[i]));
	return list;
}

static json_t *closing_reason(const struct fault *fault)
{
	if (fault->open)
		return json_null();
	if (fault->job_ended)
		return json_string("job-ended");
	return json_string(fault->merged_into ? "merged" : fault->lapsed ? "lapsed" : "cleared");
}

json_t *report_ending(json_t *json, const struct reporter *reporter, const struct fault *fault)
{
	json = report_set(json, "state", json_string(fault->open ? "open" : "closed"));
	json = report_set(json, "closed_at",
	                  report_time(reporter, fault->open ? 0 : fault->closed_ns));
	json = report_set(json, "closed_reason", closing_reason(fault));
	if (fault->merged_into)
		json = report_set(json, "merged_into", json_integer(fault->merged_into));
	return json;
}

static json_t *add_delay(json_t *json, const struct fault *fault)
{
	return report_set(json, "delay_us", report_rounded(fault->diagnosis.detail * 1e-3, 1));
}

static json_t *add_fields_of_kind(json_t *json, const struct fault *fault)
{
	char address[ADDRESS_TEXT_SIZE];

	switch (fault->diagnosis.kind) {
	case KIND_MTU:
		json = report_set(json, "failing_bytes", json_integer(fault->diagnosis.detail));
		return report_set(json, "passing_bytes",
		                  fault->passing_bytes ? json_integer(fault->passing_bytes)
		                                       : json_null());
	case KIND_OVERLAY:
		return report_set(json, "container",
		                  json_pack("{ss ss}", "address",
		                            address_text(fault->container.address, address), "job",
		                            fault->container.job));
	case KIND_FLAP:
		return report_set(json, "flaps", json_integer(fault->outages));
	case KIND_LATENCY:
		return add_delay(json, fault);
	case KIND_CONGESTION:
		return fault->diagnosis.detail ? add_delay(json, fault) : json;
	case KIND_PFC_STORM:
		json = report_set(json, "deadlock",
		                  json_boolean(fault->pausing.origin == ORIGIN_DEADLOCK));
		return report_set(json, "paused_links", json_integer(fault->pausing.victims));
	default:
		return fault->warning ? report_set(json, "warning", json_true()) : json;
	}
}

json_t *report_fault(const struct reporter *reporter, const struct fault *fault,
                     const uint16_t *accused)
{
	bool accuses = fault_accuses(fault);
	json_t *json =
		json_pack("{sI sI ss ss}", "id", (json_int_t)fault->id, "revision",
	                  (json_int_t)fault->revision, "state", fault->open ? "open" : "closed",
	                  "kind", fault_kind_name(fault->diagnosis.kind));

	json = report_set(json, "summary", report_summary(reporter, fault));
	json = report_set(json, "next_step", report_next_step(reporter, fault, accused));
	json = report_set(json, "suspects",
	                  accuses ? list_components(reporter, &fault->suspects) : json_array());
	if (!accuses) {
		json = report_set(json, "unseen", list_components(reporter, &fault->suspects));
		json = report_set(json, "unseen_count", json_integer(fault->n_unseen));
		json = report_set(json, "plane", json_integer(fault->plane));
		if (fault->server)
			json = report_set(
				json, "server",
				json_string(reporter->topology->nodes[fault->server].name));
	}
	json = report_set(json, "confidence", report_rounded(fault->confidence, 6));
	json = report_set(json, "loss", report_rounded(fault->loss, 6));
	json = add_fields_of_kind(json, fault);
	if (fault_is_mass_outage(fault))
		json = report_set(json, "extent",
		                  json_pack("{si si si}", "switches", fault->extent.switches,
		                            "hosts", fault->extent.hosts, "cut_off",
		                            fault->extent.cut_off));
	json = report_set(json, "first_seen", report_time(reporter, fault->first_seen_ns));
	json = report_set(json, "located_at", report_time(reporter, fault->located_ns));
	json = report_ending(json, reporter, fault);
	json = report_set(json, "jobs", json_array());
	json = report_set(json, "evidence", report_evidence(reporter, fault));
	if (fault->quotes.kinds)
		json = report_set(json, "counters",
		                  report_quoted_counters(reporter->topology, &fault->quotes));
	return report_set(json, "example",
	                  fault->has_example
	                          ? report_path(reporter, &fault->example, &fault->suspects)
	                          : json_null());
}

static bool member_is(const json_t *object, const char *key, const char *text)
{
	const char *found = json_string_value(json_object_get(object, key));

	return found && strcmp(found, text) == 0;
}

/* The id is NONE if the topology lacks it. */
static struct component read_component(const struct topology *topology, const json_t *json)
{
	bool is_link = member_is(json, "type", "link");
	const char *name = json_string_value(json_object_get(json, is_link ? "from" : "name"));

	if (!name)
		return (struct component){.id = NONE};
	if (!is_link && !member_is(json, "type", "nic")) {
		uint32_t node = topology_find_node(topology, name);

		return (struct component){topology_is_switch(topology, node) ? COMPONENT_SWITCH
		                                                             : COMPONENT_HOST,
		                          node};
	}

	uint32_t link = topology_find_port(topology, name);

	if (link == NONE)
		return (struct component){.id = NONE};
	if (topology->links[link].nic == NONE && json_object_get(json, "both_directions"))
		return component_cable(topology, link);
	return suspect_of_link(topology, link);
}

void report_read_fault(const struct reporter *reporter, const json_t *json, struct fault *fault)
{
	json_t *member;
	size_t i;

	*fault = (struct fault){
		.diagnosis.kind = KIND_TELEMETRY,
		.warning = json_is_true(json_object_get(json, "warning")),
		.n_unseen = json_integer_value(json_object_get(json, "unseen_count")),
		.first_seen_ns =
			elapsed_ns(report_read_time(json, "first_seen"), reporter->unix_offset_ns)};
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		if (member_is(json, "kind", fault_kind_name(kind)))
			fault->diagnosis.kind = kind;
	json_array_foreach(json_object_get(json, fault_accuses(fault) ? "suspects" : "unseen"), i,
	                   member) {
		struct component component = read_component(reporter->topology, member);

		if (component.id != NONE)
			suspects_add(&fault->suspects, component);
	}
}
