#include "lab/netns/faults.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "lab/netns/folder.h"
#include "lab/netns/routing.h"

/* Gives the scope that a target has by default. */
static int find_target(const struct topology *topology, const char *name, struct fault_entry *entry,
                       struct error *error)
{
	bool is_port = strchr(name, ':');

	entry->target =
		is_port ? topology_find_port(topology, name) : topology_find_node(topology, name);
	if (entry->target == NONE)
		return error_set(error, EINVAL,
		                 "the lab has no %s \"%s\"; its " FOLDER_TOPOLOGY " lists them",
		                 is_port ? "port" : "switch or host", name);
	if (!is_port)
		entry->scope =
			topology_is_switch(topology, entry->target) ? SCOPE_FORWARDING : SCOPE_NODE;
	else if (topology_is_switch(topology, topology->links[entry->target].from))
		entry->scope = SCOPE_LINK;
	else
		entry->scope = SCOPE_CABLE;
	return 0;
}

static bool on_link(const struct fault_entry *entry)
{
	return entry->scope == SCOPE_LINK || entry->scope == SCOPE_CABLE;
}

static bool covers(const struct topology *topology, const struct fault_entry *entry, uint32_t id)
{
	const struct link *link = &topology->links[id];

	if (on_link(entry))
		return entry->target == id ||
		       (entry->scope == SCOPE_CABLE && entry->target == link->reverse);
	return entry->target == link->from || entry->target == link->to;
}

static int aim(const struct topology *topology, const char *target, const struct lab_fault *fault,
               struct fault_entry *entry, struct error *error)
{
	bool whole_switch = fault->dead || fault->entry.effect == EFFECT_DROP_COPIES;

	*entry = fault->entry;
	if (find_target(topology, target, entry, error))
		return -EINVAL;
	if (whole_switch && entry->scope != SCOPE_FORWARDING)
		return error_set(error, EINVAL, "--%s needs a switch, and %s is none",
		                 fault->dead ? "dead" : "copies", target);
	if (fault->both && !on_link(entry))
		return error_set(error, EINVAL, "--both needs a port, like %s:swp1", target);
	if (entry->effect == EFFECT_LOOP &&
	    (!on_link(entry) || topology->links[entry->target].nic != NONE))
		return error_set(error, EINVAL,
		                 "--loop needs a port that leads from switch to switch");
	if (whole_switch || fault->both || entry->effect == EFFECT_DOWN)
		entry->scope = on_link(entry) ? SCOPE_CABLE : SCOPE_NODE;
	return 0;
}

static int read_table(const struct lab *lab, struct fault_entry table[LAB_FAULTS_MAX],
                      struct error *error)
{
	for (uint32_t slot = 0; slot < LAB_FAULTS_MAX; slot++)
		if (bpf_map_lookup_elem(lab->faults, &slot, &table[slot]))
			return error_set(error, EIO, "cannot read the table of faults: %m");
	return 0;
}

/* A write is not atomic, so only the effect may change while an entry is in use. */
static int set_effect(const struct lab *lab, uint32_t slot, struct fault_entry *entry,
                      enum fault_effect effect, struct error *error)
{
	entry->effect = effect;
	if (bpf_map_update_elem(lab->faults, &slot, entry, BPF_ANY))
		return error_set(error, EIO, "cannot write the table of faults: %m");
	return 0;
}

static int reroute(const struct lab *lab, const struct fault_entry table[LAB_FAULTS_MAX],
                   struct error *error)
{
	const struct topology *topology = lab->fabric->topology;
	bool down[LAB_LINKS_MAX] = {0};

	for (uint32_t link = 0; link < topology->n_links; link++)
		for (uint32_t slot = 0; slot < LAB_FAULTS_MAX; slot++)
			down[link] |= table[slot].effect == EFFECT_DOWN &&
			              topology->links[link].nic == NONE &&
			              covers(topology, &table[slot], link);
	return routing_install(lab->fabric, down, error);
}

static uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int lab_break(const struct lab *lab, const char *target, const struct lab_fault *fault,
              uint64_t *injected_ns, struct error *error)
{
	struct fault_entry table[LAB_FAULTS_MAX];
	uint32_t slot = 0;

	if (read_table(lab, table, error))
		return -EIO;
	while (slot < LAB_FAULTS_MAX && table[slot].effect != EFFECT_NONE)
		slot++;
	if (slot == LAB_FAULTS_MAX)
		return error_set(error, ENOSPC, "the lab has %d faults already; repair one first",
		                 LAB_FAULTS_MAX);
	if (aim(lab->fabric->topology, target, fault, &table[slot], error))
		return -EINVAL;
	table[slot].began_ns = read_clock_ns(CLOCK_MONOTONIC);
	if (set_effect(lab, slot, &table[slot], EFFECT_NONE, error))
		return -EIO;
	*injected_ns = read_clock_ns(CLOCK_REALTIME);
	if (set_effect(lab, slot, &table[slot], fault->entry.effect, error))
		return -EIO;
	return fault->entry.effect == EFFECT_DOWN ? reroute(lab, table, error) : 0;
}

/* Either end names a cable. */
static bool is_on(const struct topology *topology, const struct fault_entry *entry,
                  const struct fault_entry *named)
{
	if (on_link(entry) != on_link(named))
		return false;
	return on_link(entry) ? covers(topology, entry, named->target)
	                      : entry->target == named->target;
}

int lab_repair(const struct lab *lab, const char *target, unsigned *repaired, struct error *error)
{
	const struct topology *topology = lab->fabric->topology;
	struct fault_entry table[LAB_FAULTS_MAX], named = {0};
	bool was_down = false;

	*repaired = 0;
	if (target && find_target(topology, target, &named, error))
		return -EINVAL;
	if (read_table(lab, table, error))
		return -EIO;
	for (uint32_t slot = 0; slot < LAB_FAULTS_MAX; slot++) {
		struct fault_entry *entry = &table[slot];

		if (entry->effect == EFFECT_NONE || (target && !is_on(topology, entry, &named)))
			continue;
		was_down |= entry->effect == EFFECT_DOWN;
		if (set_effect(lab, slot, entry, EFFECT_NONE, error))
			return -EIO;
		++*repaired;
	}
	return was_down ? reroute(lab, table, error) : 0;
}
