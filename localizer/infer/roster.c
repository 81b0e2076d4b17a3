#include "localizer/infer/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One pair in this many makes a change great. */
#define GREAT_CHANGE_PARTS 10

struct entry {
	struct job *job; /* NULL in a free entry */
	bool offered, matched;
	uint64_t heard_ns;
	uint64_t changed_ns; /* since when the traffic has differed from the offer, or 0 */
	uint32_t overlap;    /* with the job being matched */
};

struct roster {
	const struct topology *topology;
	struct roster_sink sink;
	uint32_t *owners; /* by NIC: an entry, or NONE */
	struct entry entries[DISCOVERY_JOBS_MAX];
};

struct roster *roster_new(const struct topology *topology, struct roster_sink sink)
{
	struct roster *roster = calloc(1, sizeof(*roster));

	if (!roster)
		return NULL;
	roster->topology = topology;
	roster->sink = sink;
	roster->owners = calloc(topology->n_nics + 1, sizeof(*roster->owners));
	if (roster->owners)
		return roster;
	free(roster);
	return NULL;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (uint32_t i = 0; i < DISCOVERY_JOBS_MAX; i++)
		job_free(roster->entries[i].job);
	free(roster->owners);
	free(roster);
}

static struct job *copy_as(const struct roster *roster, const struct job *job, const char *name)
{
	return job_from_pairs(name, job->flows, job->n_flows, roster->topology);
}

static struct entry *add_entry(struct roster *roster, const struct job *job, const char *name)
{
	for (struct entry *entry = roster->entries; entry < roster->entries + DISCOVERY_JOBS_MAX;
	     entry++)
		if (!entry->job) {
			*entry = (struct entry){.job = copy_as(roster, job, name)};
			return entry->job ? entry : NULL;
		}
	return NULL;
}

void roster_adopt(struct roster *roster, const struct job *job, uint64_t now_ns)
{
	struct entry *entry = add_entry(roster, job, job->name);

	if (entry) {
		entry->offered = true;
		entry->heard_ns = now_ns;
	}
}

static bool name_is_taken(const struct roster *roster, const char *name)
{
	for (uint32_t i = 0; i < DISCOVERY_JOBS_MAX; i++)
		if (roster->entries[i].job && strcmp(roster->entries[i].job->name, name) == 0)
			return true;
	return false;
}

static struct entry *enrol(struct roster *roster, const struct job *job)
{
	char name[NAME_MAX_BYTES + 1];

	snprintf(name, sizeof(name), "%s", job->name);
	for (unsigned number = 2; name_is_taken(roster, name); number++)
		snprintf(name, sizeof(name), "%.110s-%u", job->name, number);
	return add_entry(roster, job, name);
}

static struct entry *owner_of(struct roster *roster, uint32_t nic)
{
	return roster->owners[nic] == NONE ? NULL : &roster->entries[roster->owners[nic]];
}

/* The largest known job of whose NICs this one has more than half. */
static struct entry *match(struct roster *roster, const struct job *job)
{
	struct entry *best = NULL, *entry;

	for (uint32_t i = 0; i < job->n_nics; i++)
		if ((entry = owner_of(roster, job->nics[i])))
			entry->overlap = 0;
	for (uint32_t i = 0; i < job->n_nics; i++)
		if ((entry = owner_of(roster, job->nics[i])) && !entry->matched &&
		    2 * ++entry->overlap > entry->job->n_nics &&
		    (!best || entry->overlap > best->overlap))
			best = entry;
	return best;
}

struct change {
	size_t pairs, roles;
};

static uint64_t key_at(const struct job *job, size_t at)
{
	return at < job->n_flows ? (uint64_t)job->flows[at].from_nic << 32 | job->flows[at].to_nic
	                         : UINT64_MAX;
}

static struct change compare(const struct job *a, const struct job *b)
{
	struct change change = {0};

	for (size_t i = 0, j = 0; i < a->n_flows || j < b->n_flows;) {
		uint64_t in_a = key_at(a, i), in_b = key_at(b, j);

		if (in_a == in_b)
			change.roles += a->flows[i].axis != b->flows[j].axis;
		else
			change.pairs++;
		i += in_a <= in_b;
		j += in_b <= in_a;
	}
	return change;
}

static void offer(struct roster *roster, struct entry *entry, const struct job *job)
{
	struct job *kept = copy_as(roster, job, entry->job->name);
	struct job *given = kept ? copy_as(roster, job, kept->name) : NULL;

	entry->changed_ns = 0;
	if (!given || roster->sink.offer(roster->sink.context, given)) {
		job_free(kept);
		return;
	}
	job_free(entry->job);
	entry->job = kept;
	entry->offered = true;
}

/* Time is counted by the job's own traffic, so nothing changes while it is silent. */
static void follow(struct roster *roster, struct entry *entry, const struct found_job *found)
{
	struct change change = compare(entry->job, found->job);
	size_t great = entry->job->n_flows / GREAT_CHANGE_PARTS + 1;
	uint64_t wait_ns =
		!entry->offered || change.pairs >= great ? ROSTER_SETTLE_NS : ROSTER_TRICKLE_NS;

	entry->matched = true;
	entry->heard_ns = found->last_ns;
	if (entry->offered && !change.pairs && change.roles < great)
		entry->changed_ns = 0;
	else if (!entry->changed_ns)
		entry->changed_ns = found->last_ns;
	else if (elapsed_ns(found->last_ns, entry->changed_ns) >= wait_ns)
		offer(roster, entry, found->job);
}

static bool is_declared(const struct job *job, const bool *declared)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < job->n_nics; i++)
		count += declared[job->nics[i]];
	return 2 * count >= job->n_nics;
}

/* Of two that claim a NIC, the one heard later has it. */
static void list_owners(struct roster *roster)
{
	memset(roster->owners, 0xff, roster->topology->n_nics * sizeof(*roster->owners));
	for (uint32_t i = 0; i < DISCOVERY_JOBS_MAX; i++) {
		struct entry *entry = &roster->entries[i];

		entry->matched = false;
		for (uint32_t j = 0; entry->job && j < entry->job->n_nics; j++) {
			const struct entry *rival = owner_of(roster, entry->job->nics[j]);

			if (!rival || rival->heard_ns < entry->heard_ns)
				roster->owners[entry->job->nics[j]] = i;
		}
	}
}

/* Whether a job that is heard has taken any of its NICs. */
static bool is_displaced(struct roster *roster, const struct entry *entry)
{
	for (uint32_t i = 0; i < entry->job->n_nics; i++) {
		const struct entry *heir = owner_of(roster, entry->job->nics[i]);

		if (heir && heir->offered && heir->heard_ns >= entry->heard_ns + ROSTER_SETTLE_NS)
			return true;
	}
	return false;
}

static void retire(struct roster *roster, const bool *declared, uint64_t now_ns)
{
	for (struct entry *entry = roster->entries; entry < roster->entries + DISCOVERY_JOBS_MAX;
	     entry++) {
		if (!entry->job ||
		    ((entry->offered || entry->matched) && !is_declared(entry->job, declared) &&
		     !is_displaced(roster, entry) &&
		     elapsed_ns(now_ns, entry->heard_ns) < ROSTER_SILENCE_NS))
			continue;
		if (entry->offered)
			roster->sink.end(roster->sink.context, entry->job->name);
		job_free(entry->job);
		*entry = (struct entry){0};
	}
}

void roster_update(struct roster *roster, const struct discovery *discovery, const bool *declared,
                   uint64_t now_ns)
{
	list_owners(roster);
	for (uint32_t i = 0; i < discovery->n_jobs; i++) {
		const struct found_job *found = &discovery->jobs[i];

		if (is_declared(found->job, declared))
			continue;

		struct entry *entry = match(roster, found->job);

		if (entry || (entry = enrol(roster, found->job)))
			follow(roster, entry, found);
	}
	retire(roster, declared, now_ns);
}
