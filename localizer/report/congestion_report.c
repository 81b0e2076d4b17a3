#include "localizer/report/congestion_report.h"

#include <stdlib.h>

#include "localizer/advise/balance.h"
#include "localizer/advise/windows.h"
#include "localizer/report/job_report.h"
#include "localizer/report/profile_report.h"

#define SHOWN_SLICE 0.2

static json_t *report_moment(const struct outlook *outlook, uint64_t monotonic_ns)
{
	return report_unix_time(outlook_unix_ns(outlook, monotonic_ns));
}

static json_t *report_phase(const struct outlook *outlook, const struct phase *phase)
{
	uint64_t busy = phase_busy_slices(phase, SHOWN_SLICE);
	char slices[SLICES + 1] = "";
	float slowdown = 1;

	for (unsigned i = 0; i < SLICES; i++)
		slices[i] = busy >> i & 1 ? '#' : '.';
	for (uint32_t i = phase->first; i < phase->first + phase->count; i++)
		if (way_is_known(&outlook->timetable.flows[i].way))
			slowdown = MAX_OF(slowdown,
			                  outlook->slowdowns[i] /
			                          (float)crowding_at_nics(&outlook->crowding, i));
	return json_pack("{si ss so so}", "flows", phase->count, "slices", slices, "busy_share",
	                 report_rounded(phase->busy, 4), "slowdown", report_rounded(slowdown, 2));
}

static json_t *report_jobs(const struct outlook *outlook, size_t limit)
{
	const struct timetable *timetable = &outlook->timetable;
	const struct phase *phase = timetable->phases, *end = phase + timetable->n_phases;
	json_t *list = json_array();

	for (; phase < end && timetable_has_step(timetable, phase) && limit; limit--) {
		const struct beat *beat = &timetable->beats[phase->job];
		json_t *phases = json_array();

		for (; phase < end && &timetable->beats[phase->job] == beat; phase++)
			phases = report_append(phases, report_phase(outlook, phase));
		list = report_append(
			list,
			json_pack("{ss so so so}", "name", beat->name, "step_s",
		                  report_rounded((double)beat->period_ns / NS_PER_S, 6),
		                  "next_step_at",
		                  report_moment(outlook, beat_step_start(beat, outlook->now_ns) +
		                                                 beat->period_ns),
		                  "phases", phases));
	}
	return list;
}

static json_t *report_tenants(const struct outlook *outlook, uint32_t link)
{
	const struct crowding *crowding = &outlook->crowding;
	json_t *names = json_array();

	for (uint32_t job = 0; crowding->first && job < outlook->timetable.n_beats; job++) {
		uint32_t at = crowding->first[link];

		while (at && outlook->timetable.phases[crowding->tenants[at].phase].job != job)
			at = crowding->tenants[at].next;
		if (at)
			names = report_append(names,
			                      json_string(outlook->timetable.beats[job].name));
	}
	return names;
}

static json_t *report_link(const struct outlook *outlook, uint32_t link)
{
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	return json_pack("{ss ss so so}", "from", topology_from_port(outlook->topology, link, from),
	                 "to", topology_to_port(outlook->topology, link, to), "jobs",
	                 report_tenants(outlook, link), "profile",
	                 report_link_profile(outlook, link));
}

static json_t *report_collision(const struct outlook *outlook, const struct collision *collision)
{
	struct link_window windows[WINDOWS_MAX];
	uint32_t count = windows_predict(outlook, collision->link, windows), next = 0;

	while (next < count && windows[next].flows < 2)
		next++;
	return report_set(report_set(report_link(outlook, collision->link), "slowdown",
	                             report_rounded(collision->slowdown, 2)),
	                  "next_at",
	                  next < count ? report_moment(outlook, windows[next].from_ns)
	                               : json_null());
}

static json_t *report_balance(const struct outlook *outlook, uint32_t node,
                              const struct balance *balance)
{
	char fullest[PORT_TEXT_SIZE];

	return json_pack("{ss sb si si si si ss so so ss}", "switch",
	                 outlook->topology->nodes[node].name, "polarized", balance->polarized,
	                 "uplinks", balance->uplinks, "unused", balance->unused, "flows",
	                 balance->flows, "most_flows", balance->most_flows, "fullest",
	                 topology_from_port(outlook->topology, balance->fullest, fullest),
	                 "most_load", report_rounded(balance->most_load, 4), "mean_load",
	                 report_rounded(balance->mean_load, 4), "loads_from",
	                 balance->by_counters ? "counters" : "flows");
}

/* The polarized ones first. */
static json_t *report_uneven(const struct outlook *outlook, size_t limit, uint32_t *total)
{
	json_t *list = json_array();

	for (int polarized = 1; polarized >= 0; polarized--) {
		for (uint32_t node = 0; node < outlook->topology->n_switches; node++) {
			struct balance balance = balance_of(outlook, node);

			if (balance.polarized == polarized && (polarized || balance.uneven) &&
			    (*total)++ < limit)
				list = report_append(list, report_balance(outlook, node, &balance));
		}
	}
	return list;
}

static json_t *report_flow_counts(const struct outlook *outlook)
{
	const struct timetable *timetable = &outlook->timetable;
	uint32_t fresh = 0, stepless = 0;

	for (uint32_t i = 0; i < timetable->n_flows; i++) {
		fresh += timetable->flows[i].fresh;
		stepless += !timetable_period_ns(timetable, timetable->flows[i].phase);
	}
	return json_pack("{si si si sI so}", "total", timetable->n_flows, "with_path", fresh,
	                 "without_step", stepless, "refused",
	                 (json_int_t)sightings_refused(outlook->sightings), "age_s",
	                 report_age(outlook->now_ns, timetable->heard_ns));
}

json_t *report_congestion(const struct outlook *outlook, size_t limit)
{
	struct collisions collisions;
	uint32_t n_uneven = 0;

	if (collisions_find(outlook, &collisions))
		return NULL;

	json_t *list = json_array(), *uneven = report_uneven(outlook, limit, &n_uneven);

	for (uint32_t i = 0; i < MIN_OF(collisions.count, limit); i++)
		list = report_append(list, report_collision(outlook, &collisions.list[i]));
	free(collisions.list);
	return json_pack("{so so so si si so si}", "flows", report_flow_counts(outlook), "jobs",
	                 report_jobs(outlook, limit), "collisions", list, "collisions_total",
	                 collisions.count, "links_taking_turns", collisions.taking_turns, "uneven",
	                 uneven, "uneven_total", n_uneven);
}

json_t *report_link_outlook(const struct outlook *outlook, uint32_t link)
{
	struct link_window windows[WINDOWS_MAX];
	uint32_t count = windows_predict(outlook, link, windows);
	json_t *list = json_array();

	for (const struct link_window *window = windows; window < windows + count; window++)
		list = report_append(list,
		                     json_pack("{so so si}", "from",
		                               report_moment(outlook, window->from_ns), "until",
		                               report_moment(outlook, window->until_ns), "flows",
		                               window->flows));
	return report_set(report_link(outlook, link), "windows", list);
}
