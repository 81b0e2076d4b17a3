#include "cli/drill_lab/watch.h"

#include <string.h>

#include "cli/client.h"
#include "common/base/moment.h"

static bool says(const json_t *object, const char *key, const char *text)
{
	return strcmp(member_text(object, key), text) == 0;
}

/* 0 if it is null. */
static uint64_t time_of(const json_t *object, const char *key)
{
	uint64_t unix_ns;

	return moment_scan(member_text(object, key), MOMENT_UTC, &unix_ns) ? unix_ns : 0;
}

bool watch_is_ready(struct site *site)
{
	json_t *status = site_ask(site, "status", NULL),
	       *steering = site_ask(site, "steering", NULL);
	const json_t *links = json_object_get(status, "links");
	bool ready = links && member_count(links, "covered") == member_count(links, "total") &&
	             json_is_true(json_object_get(json_object_get(steering, "applier"), "present"));

	json_decref(status);
	json_decref(steering);
	return ready;
}

bool watch_is_settled(struct site *site)
{
	json_t *answer = site_ask(site, "actions", NULL), *action;
	bool settled = answer;
	size_t i;

	json_array_foreach(json_object_get(answer, "actions"), i, action)
		settled &= says(action, "state", "in-force") && !says(action, "outcome", "pending");
	json_decref(answer);
	return settled;
}

static bool carries_a_flow(struct site *site, uint32_t link)
{
	char port[PORT_TEXT_SIZE];
	json_t *answer = site_ask(site, "congestion/link?port=",
	                          topology_from_port(site->fabric->topology, link, port));
	bool carries = member_count(json_object_get(answer, "profile"), "flows") > 0;

	json_decref(answer);
	return carries;
}

uint32_t watch_draw_link(struct site *site, struct random *random)
{
	const struct topology *topology = site->fabric->topology;
	uint32_t drawn = NONE, count = 0;

	for (uint32_t link = 0; link < topology->n_links; link++)
		if (topology->links[link].nic == NONE && carries_a_flow(site, link) &&
		    !random_below(random, ++count))
			drawn = link;
	return drawn;
}

static void watch_link(struct site *site, struct trial *trial, uint32_t link, uint64_t now_ns)
{
	const struct topology *topology = site->fabric->topology;
	json_t *answer = site_ask(site, "links?limit=10000&device=",
	                          topology->nodes[topology->links[link].from].name);
	char port[PORT_TEXT_SIZE];
	json_t *entry;
	size_t i;

	topology_from_port(topology, link, port);
	json_array_foreach(json_object_get(answer, "links"), i, entry) {
		if (!says(entry, "from", port))
			continue;
		if (says(entry, "state", "suspect") || says(entry, "state", "faulty"))
			trial_mark(trial, MARK_DETECTED, now_ns);
		if (member_count(entry, "fault"))
			trial_mark(trial, MARK_LOCATED, now_ns);
	}
	json_decref(answer);
}

static bool lists_any(struct site *site, const char *route, const char *list, const char *kind)
{
	json_t *answer = site_ask(site, route, NULL), *entry;
	bool found = false;
	size_t i;

	json_array_foreach(json_object_get(answer, list), i, entry)
		found |= !kind || says(entry, "kind", kind);
	json_decref(answer);
	return found;
}

/* Where no fault is opened, it is the advice that shows what was understood. */
static bool is_understood(struct site *site, enum mishap mishap)
{
	if (mishap == MISHAP_TELEMETRY_GAP)
		return lists_any(site, "faults", "faults", "telemetry");
	return (mishap == MISHAP_MISPLACED_RANK || mishap == MISHAP_CONGESTED_QUEUE) &&
	       lists_any(site, "advice", "advice", NULL);
}

void watch_mishap(struct site *site, struct trial *trial, uint32_t link, uint64_t now_ns)
{
	if (trial->marks_ns[MARK_LOCATED] || trial->marks_ns[MARK_REPAIRED])
		return;
	if (link != NONE)
		watch_link(site, trial, link, now_ns);
	if (is_understood(site, trial->mishap))
		trial_mark(trial, MARK_LOCATED, now_ns);
	if (trial->marks_ns[MARK_LOCATED])
		trial_mark(trial, MARK_DETECTED, now_ns);
}

static void note_action(struct trial *trial, const json_t *action)
{
	if (time_of(action, "applied_at") < trial->marks_ns[MARK_INJECTED])
		return;
	trial->actions++;
	trial->false_interventions += json_is_true(json_object_get(action, "false_intervention"));
	trial->left_drained |= says(action, "kind", "drain") && !says(action, "state", "ended");
	if (says(action, "state", "in-force") && !trial->marks_ns[MARK_REPAIRED])
		trial_mark(trial, MARK_ACTED, time_of(action, "changed_at"));
	if (says(action, "ending", "repaired"))
		trial_mark(trial, MARK_RESTORED, time_of(action, "ended_at"));
}

bool watch_journal(struct site *site, struct trial *trial)
{
	json_t *answer = site_ask(site, "actions?state=all&limit=10000", NULL);
	const json_t *actions = json_object_get(answer, "actions");

	if (!answer)
		return false;
	trial->actions = trial->false_interventions = 0;
	trial->left_drained = false;
	/* The oldest is last. */
	for (size_t i = json_array_size(actions); i--;)
		note_action(trial, json_array_get(actions, i));
	json_decref(answer);
	return true;
}
