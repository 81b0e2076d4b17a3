#include "localizer/jobs/steering.h"

#include <stdlib.h>

#include "localizer/jobs/briefing.h"
#include "localizer/jobs/fair.h"
#include "localizer/jobs/job_links.h"

/* More would add little, and a small job in a large fabric would meet the caps of its NICs. */
#define RATE_PER_LINK_MAX 50
/* Observed paths are looked at again after this, and a rest that keeps it to 5% of a core. */
#define REVIEW_INTERVAL_NS (2 * NS_PER_S)
#define REST_PER_WORK_NS 50
#define WORK_PER_TICK 20000000

struct steered_job {
	const struct job *job;
	struct job_links found;
	struct job_focus focus;
	uint64_t review_ns;
};

struct steering {
	struct steering_settings settings;
	struct routes *routes;
	bool *reaches[FLEET_MAX]; /* by switch */
	struct briefing *briefings[FLEET_MAX];
	struct steered_job jobs[STEERED_JOBS_MAX], former[STEERED_JOBS_MAX];
	uint32_t n_jobs, next_review;
	bool jobs_changed;
	struct container containers[CONTAINERS_MAX];
};

struct steering *steering_new(const struct steering_settings *settings)
{
	struct steering *steering = calloc(1, sizeof(*steering));

	if (!steering)
		return NULL;
	steering->settings = *settings;
	steering->routes = routes_new(settings->topology);
	if (!steering->routes)
		goto fail;
	for (unsigned i = 0; i < settings->n_planes; i++) {
		steering->reaches[i] = plane_switches(&settings->planes[i], settings->topology);
		steering->briefings[i] = calloc(1, sizeof(struct briefing));
		if (!steering->reaches[i] || !steering->briefings[i])
			goto fail;
		batch_writer_init(&steering->briefings[i]->to_prober, settings->probers,
		                  settings->topology, i, settings->epoch);
	}
	return steering;
fail:
	steering_free(steering);
	return NULL;
}

void steering_free(struct steering *steering)
{
	if (!steering)
		return;
	steering_set_jobs(steering, NULL, 0);
	for (unsigned i = 0; i < steering->settings.n_planes; i++) {
		free(steering->reaches[i]);
		free(steering->briefings[i]);
	}
	routes_free(steering->routes);
	free(steering);
}

void steering_set_jobs(struct steering *steering, const struct job *const *jobs, size_t count)
{
	struct steered_job *former = steering->former, *end = former + steering->n_jobs;

	memcpy(former, steering->jobs, steering->n_jobs * sizeof(*former));
	steering->n_jobs = MIN_OF(count, STEERED_JOBS_MAX);
	for (uint32_t i = 0; i < steering->n_jobs; i++) {
		struct steered_job *same = former;

		while (same < end && same->job != jobs[i])
			same++;
		steering->jobs[i] = same < end ? *same : (struct steered_job){.job = jobs[i]};
		if (same < end)
			*same = (struct steered_job){0};
	}
	for (; former < end; former++)
		free(former->found.links);
	steering->jobs_changed = true;
}

/* Returns true if its links have changed. Out of memory, it keeps those that it had. */
static bool review(struct steering *steering, struct steered_job *steered, uint64_t now_ns)
{
	const struct steering_settings *settings = &steering->settings;
	struct job_links found, old = steered->found;

	steered->review_ns = now_ns + REVIEW_INTERVAL_NS;
	if (job_links_find(steered->job, settings->topology, steering->routes, &settings->witness,
	                   &found))
		return false;

	bool same = old.links && old.count == found.count && old.n_observed == found.n_observed &&
	            memcmp(old.links, found.links, found.count * sizeof(*found.links)) == 0;

	free(old.links);
	steered->found = found;
	steered->review_ns += found.work * REST_PER_WORK_NS * steering->n_jobs;
	return !same;
}

static bool review_due(struct steering *steering, uint64_t now_ns)
{
	bool changed = false;
	uint64_t work = 0;

	for (uint32_t i = 0; i < steering->n_jobs && work < WORK_PER_TICK; i++) {
		struct steered_job *steered =
			&steering->jobs[steering->next_review++ % steering->n_jobs];

		if (now_ns < steered->review_ns)
			continue;
		changed |= review(steering, steered, now_ns);
		work += steered->found.work;
	}
	return changed;
}

static bool is_in_plane(const struct steering *steering, unsigned plane, uint32_t id)
{
	const struct topology *topology = steering->settings.topology;
	const struct link *link = &topology->links[id];

	return steering
	        ->reaches[plane][topology_is_switch(topology, link->from) ? link->from : link->to];
}

static uint32_t count_in_plane(const struct steering *steering, unsigned plane,
                               const struct job_links *found)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < found->count; i++)
		count += is_in_plane(steering, plane, found->links[i]);
	return count;
}

/* Lists `kept` of the job's `count` links in the plane, evenly chosen. */
static void list_links(struct steering *steering, unsigned plane, const struct job_links *found,
                       uint32_t count, uint32_t kept)
{
	struct briefing *briefing = steering->briefings[plane];
	uint32_t credit = 0;

	for (uint32_t i = 0; i < found->count; i++) {
		credit += is_in_plane(steering, plane, found->links[i]) ? kept : 0;
		if (credit >= count) {
			credit -= count;
			briefing->links[briefing->n_links++] = found->links[i];
		}
	}
}

static void add_lane(struct briefing *briefing, const struct plane *plane, struct job_focus *focus,
                     uint32_t n_links, uint32_t rate)
{
	bool in_class = focus->dscp != JOB_DSCP_UNKNOWN && plane_has_dscp(plane, focus->dscp);

	briefing->lanes[briefing->n_lanes++] =
		(struct focus_lane){.first = briefing->n_links,
	                            .count = n_links,
	                            .rate = rate,
	                            .dscp = in_class ? focus->dscp : FOCUS_ANY_DSCP};
	focus->out_of_class |= focus->dscp != JOB_DSCP_UNKNOWN && !in_class;
	focus->rate += rate;
}

static void brief_links(struct steering *steering, unsigned index)
{
	const struct plane *plane = &steering->settings.planes[index];
	struct briefing *briefing = steering->briefings[index];
	uint32_t counts[STEERED_JOBS_MAX], kept[STEERED_JOBS_MAX], rates[STEERED_JOBS_MAX];
	uint32_t n_jobs = steering->n_jobs;

	for (uint32_t i = 0; i < n_jobs; i++) {
		kept[i] = counts[i] = count_in_plane(steering, index, &steering->jobs[i].found);
		rates[i] = counts[i] * RATE_PER_LINK_MAX;
	}
	share_fairly(kept, n_jobs, FOCUS_LINKS_MAX);
	share_fairly(rates, n_jobs, MAX_OF(plane->rate / 2, n_jobs));
	briefing->n_lanes = briefing->n_links = 0;
	for (uint32_t i = 0; i < n_jobs; i++) {
		if (!counts[i])
			continue;
		add_lane(briefing, plane, &steering->jobs[i].focus, kept[i], rates[i]);
		list_links(steering, index, &steering->jobs[i].found, counts[i], kept[i]);
	}
	briefing_changed(briefing);
}

/* The briefing of the first plane that may probe a container, or NULL. */
static struct briefing *briefing_for(const struct steering *steering, uint32_t address,
                                     uint32_t nic)
{
	const struct steering_settings *settings = &steering->settings;
	uint32_t leaf = topology_nic_switch(settings->topology, nic);

	for (unsigned i = 0; leaf != NONE && i < settings->n_planes; i++)
		if (steering->reaches[i][leaf] &&
		    plane_allows_container(&settings->planes[i], settings->topology, address))
			return steering->briefings[i];
	return NULL;
}

/* Returns how many of the job's containers may be probed. */
static uint32_t screen_containers(const struct steering *steering, struct steered_job *steered)
{
	const struct job *job = steered->job;
	struct job_focus *focus = &steered->focus;

	focus->containers = job->n_containers;
	focus->containers_forbidden = 0;
	for (uint32_t i = 0; i < job->n_containers; i++)
		if (!briefing_for(steering, job->containers[i].address, job->containers[i].nic) &&
		    focus->containers_forbidden++ == 0)
			focus->first_forbidden = job->containers[i].address;
	return job->n_containers - focus->containers_forbidden;
}

static void list_containers(const struct steering *steering, struct steered_job *steered,
                            struct container *list, uint32_t room)
{
	const struct job *job = steered->job;

	steered->focus.containers_probed = room;
	for (const struct job_container *own = job->containers; room; own++) {
		if (!briefing_for(steering, own->address, own->nic))
			continue;
		list[--room] = (struct container){.address = own->address, .nic = own->nic};
		memcpy(list[room].job, job->name, sizeof(job->name));
	}
}

static int compare_containers(const void *first, const void *second)
{
	const struct container *a = first, *b = second;

	return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
	                                : strcmp(a->job, b->job);
}

/* An address that several jobs claim goes to the first by name. Returns how many are left. */
static uint32_t sort_containers(struct container *list, uint32_t count)
{
	uint32_t kept = 0;

	qsort(list, count, sizeof(*list), compare_containers);
	for (uint32_t i = 0; i < count; i++)
		if (kept == 0 || list[i].address != list[kept - 1].address)
			list[kept++] = list[i];
	return kept;
}

static void assign_containers(struct steering *steering, uint32_t count)
{
	const struct container *list = steering->containers;

	for (unsigned i = 0; i < steering->settings.n_planes; i++)
		steering->briefings[i]->n_containers = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct briefing *briefing = briefing_for(steering, list[i].address, list[i].nic);
		uint32_t position = briefing->n_containers++;

		briefing->containers[position] = (struct container_target){
			.position = position, .address = list[i].address, .nic = list[i].nic};
		address_to_bytes(list[i].address, briefing->containers[position].bytes);
	}
	for (unsigned i = 0; i < steering->settings.n_planes; i++)
		for (uint32_t j = 0; j < steering->briefings[i]->n_containers; j++)
			steering->briefings[i]->containers[j].total =
				steering->briefings[i]->n_containers;
}

static void brief_containers(struct steering *steering)
{
	uint32_t rooms[STEERED_JOBS_MAX], n_jobs = steering->n_jobs, count = 0;

	for (uint32_t i = 0; i < n_jobs; i++)
		rooms[i] = screen_containers(steering, &steering->jobs[i]);
	share_fairly(rooms, n_jobs, CONTAINERS_MAX);
	for (uint32_t i = 0; i < n_jobs; count += rooms[i++])
		list_containers(steering, &steering->jobs[i], steering->containers + count,
		                rooms[i]);
	count = sort_containers(steering->containers, count);
	assign_containers(steering, count);
	steering->settings.declare(steering->settings.declare_context, steering->containers, count);
}

static void brief(struct steering *steering)
{
	for (uint32_t i = 0; i < steering->n_jobs; i++) {
		const struct steered_job *steered = &steering->jobs[i];
		struct job_focus *focus = &steering->jobs[i].focus;

		memcpy(focus->name, steered->job->name, sizeof(focus->name));
		focus->dscp = steered->job->dscp;
		focus->out_of_class = false;
		focus->links = steered->found.count;
		focus->links_observed = steered->found.n_observed;
		focus->rate = 0;
	}
	if (steering->jobs_changed)
		brief_containers(steering);
	for (unsigned i = 0; i < steering->settings.n_planes; i++)
		brief_links(steering, i);
	steering->jobs_changed = false;
}

bool steering_tick(struct steering *steering, uint64_t now_ns)
{
	bool changed = review_due(steering, now_ns) || steering->jobs_changed;

	if (changed)
		brief(steering);
	for (unsigned i = 0; i < steering->settings.n_planes; i++)
		briefing_tick(steering->briefings[i], now_ns);
	return changed;
}

uint32_t steering_list(const struct steering *steering, struct job_focus list[STEERED_JOBS_MAX])
{
	for (uint32_t i = 0; i < steering->n_jobs; i++)
		list[i] = steering->jobs[i].focus;
	return steering->n_jobs;
}
