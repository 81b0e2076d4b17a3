#include "localizer/locate/overlay.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Whatever the loss on their common way, a visit ends like that one time in four at most. */
#define MISSES_MIN 12
#define ANSWERING_FOR_NS (60 * NS_PER_S)

struct watched_container {
	struct container container;
	struct fault *fault;
	uint32_t misses;      /* visits since its last answer at which only the NIC answered */
	uint64_t answered_ns; /* 0 if never */
	uint64_t missed_ns;   /* the first visit that it has missed since; or 0 */
	uint64_t returned_ns; /* its first answer after a miss */
};

int overlay_init(struct overlay *overlay, struct docket *docket)
{
	overlay->docket = docket;
	overlay->containers = calloc(CONTAINERS_MAX, sizeof(*overlay->containers));
	overlay->spare = calloc(CONTAINERS_MAX, sizeof(*overlay->spare));
	return overlay->containers && overlay->spare ? 0 : -ENOMEM;
}

void overlay_fini(struct overlay *overlay)
{
	free(overlay->containers);
	free(overlay->spare);
}

static void announce(const struct overlay *overlay, struct fault *fault)
{
	fault->revision++;
	overlay->docket->sink.changed(overlay->docket->sink.context, fault);
}

static void close_fault(const struct overlay *overlay, struct watched_container *watched,
                        bool job_ended, uint64_t now_ns)
{
	struct fault *fault = watched->fault;

	fault->open = false;
	fault->closed_ns = now_ns;
	fault->job_ended = job_ended;
	announce(overlay, fault);
	fault->id = 0;
	watched->fault = NULL;
}

static int compare_address(const void *address, const void *watched)
{
	uint32_t a = *(const uint32_t *)address;
	uint32_t b = ((const struct watched_container *)watched)->container.address;

	return (a > b) - (a < b);
}

static struct watched_container *find(const struct overlay *overlay, uint32_t address, uint32_t nic)
{
	struct watched_container *found = bsearch(&address, overlay->containers, overlay->count,
	                                          sizeof(*found), compare_address);

	return found && found->container.nic == nic ? found : NULL;
}

void overlay_declare(struct overlay *overlay, const struct container *containers, uint32_t count,
                     uint64_t now_ns)
{
	struct watched_container *next = overlay->spare;

	for (uint32_t i = 0; i < count; i++) {
		struct watched_container *old =
			find(overlay, containers[i].address, containers[i].nic);

		next[i] = (struct watched_container){.container = containers[i]};
		if (old && strcmp(old->container.job, containers[i].job) == 0) {
			next[i] = *old;
			old->fault = NULL;
		}
	}
	for (uint32_t i = 0; i < overlay->count; i++)
		if (overlay->containers[i].fault)
			close_fault(overlay, &overlay->containers[i], true, now_ns);
	overlay->spare = overlay->containers;
	overlay->containers = next;
	overlay->count = count;
}

bool overlay_describe(const struct overlay *overlay, uint32_t at, struct container *container)
{
	*container = overlay->containers[at].container;
	return overlay->containers[at].answered_ns;
}

void overlay_note_answered(struct overlay *overlay, uint32_t address, uint32_t nic, uint64_t now_ns)
{
	struct watched_container *watched = find(overlay, address, nic);

	if (watched && !watched->answered_ns)
		watched->answered_ns = now_ns;
}

/* A container's replies may leave by any NIC of its host. */
static bool host_is_accused(const struct overlay *overlay, uint32_t nic)
{
	const struct topology *topology = overlay->docket->topology;
	const struct node *host = &topology->nodes[topology->nics[nic].host];

	for (uint32_t link = host->first_link; link < host->first_link + host->n_links; link++) {
		bool unproven = false;

		if (docket_fault_on(overlay->docket, link, &unproven) && !unproven)
			return true;
	}
	return false;
}

static void open_fault(struct overlay *overlay, struct watched_container *watched, uint64_t now_ns)
{
	struct fault *fault = overlay->faults;

	while (fault->id)
		if (++fault == overlay->faults + OVERLAY_FAULTS_MAX)
			return;
	*fault = (struct fault){
		.id = (*overlay->docket->next_id)++,
		.open = true,
		.diagnosis.kind = KIND_OVERLAY,
		.suspects = {.list = {{COMPONENT_NIC, watched->container.nic}}, .count = 1},
		.confidence = 1 - pow(0.5, MISSES_MIN),
		.loss = 1,
		.first_seen_ns = watched->missed_ns,
		.located_ns = now_ns,
		.proof.container_misses = watched->misses,
		.container = watched->container};
	watched->fault = fault;
	announce(overlay, fault);
}

void overlay_recall(struct overlay *overlay, const struct fault *fault, uint64_t now_ns)
{
	uint32_t at = overlay->count;

	if (at == OVERLAY_FAULTS_MAX)
		return;

	struct fault *slot = &overlay->faults[overlay->count++];

	for (; at && overlay->containers[at - 1].container.address > fault->container.address; at--)
		overlay->containers[at] = overlay->containers[at - 1];
	*slot = *fault;
	overlay->containers[at] = (struct watched_container){.container = fault->container,
	                                                     .fault = slot,
	                                                     .answered_ns = fault->first_seen_ns,
	                                                     .missed_ns = now_ns};
}

static void note_answer(const struct overlay *overlay, struct watched_container *watched,
                        uint64_t now_ns)
{
	if (watched->missed_ns)
		watched->returned_ns = now_ns;
	watched->misses = 0;
	watched->missed_ns = 0;
	watched->answered_ns = now_ns;
	if (watched->fault && now_ns >= watched->returned_ns + overlay->docket->clear_after_ns)
		close_fault(overlay, watched, false, now_ns);
}

void overlay_add_result(struct overlay *overlay, const struct container_result *result,
                        uint64_t now_ns)
{
	struct watched_container *watched = find(overlay, result->address, result->nic);

	if (watched && result->answered)
		note_answer(overlay, watched, now_ns);
	if (!watched || result->answered || !watched->answered_ns)
		return;
	if (!result->nic_answered || host_is_accused(overlay, result->nic)) {
		watched->misses /= 2;
		return;
	}
	if (!watched->missed_ns)
		watched->missed_ns = now_ns;
	if (++watched->misses >= MISSES_MIN && !watched->fault)
		open_fault(overlay, watched, now_ns);
}

size_t overlay_list_open(const struct overlay *overlay, struct fault *open, size_t room)
{
	size_t count = 0;

	for (unsigned i = 0; i < OVERLAY_FAULTS_MAX && count < room; i++)
		if (overlay->faults[i].id)
			open[count++] = overlay->faults[i];
	return count;
}

static enum container_state state_of(const struct watched_container *watched, uint64_t now_ns)
{
	if (watched->fault || watched->misses >= MISSES_MIN)
		return CONTAINER_SILENT;
	return watched->answered_ns && now_ns < watched->answered_ns + ANSWERING_FOR_NS
	               ? CONTAINER_ANSWERING
	               : CONTAINER_UNKNOWN;
}

void overlay_count(const struct overlay *overlay, struct overlay_census *census, uint64_t now_ns)
{
	*census = (struct overlay_census){0};
	for (uint32_t i = 0; i < overlay->count; i++) {
		enum container_state state = state_of(&overlay->containers[i], now_ns);
		uint32_t place = census->counts[state]++;

		if (state == CONTAINER_UNKNOWN && place < OVERLAY_UNKNOWN_NAMED)
			census->unknown[place] = overlay->containers[i].container;
	}
}

const char *container_state_name(enum container_state state)
{
	static const char *const names[CONTAINER_STATES] = {"unknown", "answering", "silent"};

	return names[state];
}
