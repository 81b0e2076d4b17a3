#include "localizer/locate/lore.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/text.h"

#define COUNT_MAX 1e15

uint32_t lore_address(uint32_t number, const uint8_t bytes[IPV6_ADDRESS_BYTES])
{
	return address_is_ipv6(number) ? address_add(6, bytes) : number;
}

struct locator_lore lore_of_locator(const struct locator *locator)
{
	struct locator_lore lore = {.next_fault_id = locator->next_fault_id};

	memcpy(lore.background[VIEW_LOSSES], locator->health.background, sizeof(*lore.background));
	memcpy(lore.background[VIEW_DELAYS], locator->delays.health.background,
	       sizeof(*lore.background));
	memcpy(lore.leaves, locator->health.leaves, sizeof(lore.leaves));
	return lore;
}

struct stream_lore lore_of_stream(const struct locator *locator, uint32_t node)
{
	const struct stream_health *stream = &locator->health.streams[node];

	return (struct stream_lore){stream->heard_ns,    node,           stream->recent,
	                            stream->steady,      stream->large,  stream->format,
	                            stream->names_ports, stream->egress, 0};
}

static bool is_rate(struct miss_rate rate)
{
	return rate.missed >= 0 && rate.missed <= rate.due + 1 && rate.due >= 0 &&
	       rate.due < COUNT_MAX;
}

bool lore_teach_locator(struct locator *locator, const struct locator_lore *lore, uint64_t now_ns)
{
	struct health *views[HEALTH_VIEWS] = {&locator->health, &locator->delays.health};

	for (unsigned view = 0; view < HEALTH_VIEWS; view++)
		for (unsigned i = 0; i < BACKGROUND_BUCKETS; i++)
			if (!(fabs(lore->background[view][i].passed) < COUNT_MAX &&
			      fabs(lore->background[view][i].lost) < COUNT_MAX))
				return false;
	if (!is_rate(lore->leaves[0]) || !is_rate(lore->leaves[1]) ||
	    lore->next_fault_id > INT32_MAX)
		return false;
	for (unsigned view = 0; view < HEALTH_VIEWS; view++) {
		memcpy(views[view]->background, lore->background[view], sizeof(*lore->background));
		views[view]->faded_ns = now_ns;
	}
	memcpy(locator->health.leaves, lore->leaves, sizeof(lore->leaves));
	locator->next_fault_id = MAX_OF(locator->next_fault_id, lore->next_fault_id);
	return true;
}

bool lore_teach_stream(struct locator *locator, const struct stream_lore *lore)
{
	if (!topology_is_switch(locator->settings.topology, lore->node) || !is_rate(lore->recent) ||
	    !is_rate(lore->steady) || !is_rate(lore->large))
		return false;

	struct stream_health *stream = &locator->health.streams[lore->node];

	*stream = (struct stream_health){.heard_ns = lore->heard_ns,
	                                 .recent = lore->recent,
	                                 .steady = lore->steady,
	                                 .large = lore->large,
	                                 .format = lore->format,
	                                 .names_ports = lore->names_ports,
	                                 .egress = lore->egress};
	for (unsigned pattern = 0; pattern < PROBE_PATTERNS; pattern++)
		stream->pattern_ns[pattern] = lore->heard_ns;
	return true;
}

bool lore_teach_nics(struct locator *locator, const uint8_t *answered, size_t count)
{
	if (count != locator->settings.topology->n_nics)
		return false;
	for (size_t nic = 0; nic < count; nic++)
		locator->health.nic_answers[nic] |= answered[nic] != 0;
	return true;
}

static bool is_declarable(const struct topology *topology, const struct container *container)
{
	return container->address && container->address != NONE &&
	       container->nic < topology->n_nics && topology->nics[container->nic].uplink != NONE &&
	       memchr(container->job, '\0', sizeof(container->job)) &&
	       text_is_printable(container->job);
}

static int by_address(const void *a, const void *b)
{
	uint32_t first = ((const struct container *)a)->address;
	uint32_t second = ((const struct container *)b)->address;

	return (first > second) - (first < second);
}

static bool renumber(const struct topology *topology, const struct container_lore *list,
                     size_t count, struct container *declared, struct intmap *numbers)
{
	for (size_t i = 0; i < count; i++) {
		declared[i] = list[i].container;
		declared[i].address = lore_address(list[i].container.address, list[i].bytes);
		if (!is_declarable(topology, &declared[i]) ||
		    intmap_add(numbers, list[i].container.address, declared[i].address))
			return false;
	}
	qsort(declared, count, sizeof(*declared), by_address);
	for (size_t i = 1; i < count; i++)
		if (declared[i].address == declared[i - 1].address)
			return false;
	return true;
}

bool lore_teach_containers(struct locator *locator, const struct container_lore *list, size_t count,
                           struct intmap *numbers, uint64_t now_ns)
{
	struct container *declared = calloc(count + 1, sizeof(*declared));
	struct intmap fresh = {0};
	bool valid = declared && count <= CONTAINERS_MAX && !intmap_init(&fresh, count + 1) &&
	             renumber(locator->settings.topology, list, count, declared, &fresh);

	if (valid)
		overlay_declare(&locator->overlay, declared, count, now_ns);
	free(declared);
	intmap_fini(valid ? numbers : &fresh);
	if (!valid)
		return false;
	*numbers = fresh;
	for (size_t i = 0; i < count; i++)
		if (list[i].answered)
			overlay_note_answered(&locator->overlay,
			                      intmap_get(numbers, list[i].container.address),
			                      list[i].container.nic, now_ns);
	return true;
}
