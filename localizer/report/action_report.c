#include "localizer/report/action_report.h"

#include "localizer/report/job_report.h"

static json_t *text_or_null(const char *text)
{
	return text[0] ? json_string(text) : json_null();
}

static json_t *number_or_null(uint32_t number)
{
	return number ? json_integer(number) : json_null();
}

/* The first name of such a list means that there is none. */
static json_t *name_or_null(const char *const *names, unsigned index)
{
	return index ? json_string(names[index]) : json_null();
}

static json_t *report_parties(const struct action *action)
{
	json_t *list = json_array();

	for (const struct party *party = action->parties;
	     party < action->parties + action->n_parties; party++)
		list = report_append(
			list,
			json_pack("{so so so}", "name", text_or_null(party->name), "step_s",
		                  party->step_ns
		                          ? report_rounded((double)party->step_ns / NS_PER_S, 6)
		                          : json_null(),
		                  "step_gain", report_rounded(party->step_gain, 4)));
	return list;
}

static json_t *report_advice(const struct reporter *reporter, const struct action *action)
{
	const struct forecast *forecast = &action->forecast;

	return json_pack("{so ss ss ss so so so so so so so s{so sI sI} so sb sI}", "id",
	                 number_or_null(action->id), "kind", action_kind_names[action->kind],
	                 "state", action_state_names[action->state], "summary", action->summary,
	                 "subject", text_or_null(action->subject), "target",
	                 action->target.id == NONE ? json_null()
	                                           : report_component(reporter, action->target),
	                 "fault", number_or_null(action_is_tuning(action) ? 0 : action->occasion),
	                 "withheld",
	                 action->guard == GUARD_NONE
	                         ? json_null()
	                         : json_pack("{ss ss}", "guard", guard_names[action->guard], "why",
	                                     guard_texts[action->guard]),
	                 "predicted_gain", report_rounded(forecast->gain, 4), "sure_gain",
	                 report_rounded(forecast->sure_gain, 4), "assumed_speed",
	                 forecast->assumed_speed > 0 ? report_rounded(forecast->assumed_speed, 4)
	                                             : json_null(),
	                 "capacity", "share", report_rounded(forecast->capacity, 4), "remaining",
	                 (json_int_t)forecast->remaining, "total", (json_int_t)forecast->total,
	                 "jobs", report_parties(action), "quarantined", action->quarantined,
	                 "flows_total", (json_int_t)action->n_pins);
}

static json_t *report_course(const struct action *action)
{
	bool measured = action->outcome != OUTCOME_PENDING && action->measured_gain != 0;

	return json_pack(
		"{so so so sb so so so so so so sI sI sb sb sb sI}", "outcome",
		action->applied_ns ? json_string(action_outcome_names[action->outcome])
				   : json_null(),
		"measured_gain", measured ? report_rounded(action->measured_gain, 4) : json_null(),
		"ending", name_or_null(action_ending_names, action->ending), "false_intervention",
		action_is_false(action), "message", text_or_null(action->message), "proposed_at",
		report_unix_time(action->proposed_ns), "applied_at",
		report_unix_time(action->applied_ns), "changed_at",
		report_unix_time(action->changed_ns), "ended_at",
		report_unix_time(action->ended_ns), "hook",
		json_pack("{so so}", "running", name_or_null(operation_names, action->operation),
	                  "deadline", report_unix_time(action->deadline_ns)),
		"orders", (json_int_t)action->orders, "failures", (json_int_t)action->failures,
		"stuck", action_is_active(action) && action->failures >= JOURNAL_STUCK_AFTER,
		"pardoned", action->pardoned, "by_source_port", action->by_source_port, "occasion",
		(json_int_t)action->occasion);
}

json_t *report_action(const struct reporter *reporter, const struct action *action)
{
	json_t *report = report_advice(reporter, action);

	if (json_object_update_new(report, report_course(action)) == 0)
		return report;
	json_decref(report);
	return NULL;
}

static json_t *report_pin(const struct topology *topology, const struct pin *pin)
{
	char source[PORT_TEXT_SIZE], destination[PORT_TEXT_SIZE];
	json_t *ports = json_array();

	for (uint32_t i = 1; pin->enforced && i + 1 < pin->way.n_links; i++)
		ports = report_append(ports, json_string(topology_from_port(
						     topology, pin->way.links[i], source)));
	return json_pack("{ss ss si so so so so so sb sf sf}", "src",
	                 topology_nic_name(topology, pin->name.source, source), "dst",
	                 topology_nic_name(topology, pin->name.destination, destination), "proto",
	                 pin->name.protocol, "sport", number_or_null(pin->source_port), "dport",
	                 number_or_null(pin->destination_port), "key",
	                 json_pack("[Ii]", (json_int_t)pin->name.selector, pin->name.transport),
	                 "path", ports, "new_sport", number_or_null(pin->new_port), "watched",
	                 pin->watched, "bytes_per_s", (double)(uint64_t)pin->rate,
	                 "burst_bytes_per_s", (double)(uint64_t)pin->speed);
}

json_t *report_pins(const struct reporter *reporter, const struct action *action, size_t limit)
{
	json_t *list = json_array();

	for (uint32_t i = 0; list && i < MIN_OF(action->n_pins, limit); i++)
		list = report_append(list, report_pin(reporter->topology, &action->pins[i]));
	return list;
}

json_t *report_kill_switch(const struct kill_switch *state)
{
	return json_pack("{sb so so so}", "stopped", state->stopped, "by", text_or_null(state->by),
	                 "reason", text_or_null(state->reason), "at",
	                 report_unix_time(state->changed_ns));
}
