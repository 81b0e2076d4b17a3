#include "lab/netns/faults.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "lab/netns/containers.h"
#include "lab/netns/folder.h"
#include "lab/netns/routing.h"
#include "lab/netns/shaping.h"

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

static bool same_cable(const struct topology *topology, uint32_t a, uint32_t b)
{
	return a == b || a == topology->links[b].reverse;
}

static bool covers(const struct topology *topology, const struct fault_entry *entry, uint32_t id)
{
	const struct link *link = &topology->links[id];

	if (entry->effect == EFFECT_SWAP && same_cable(topology, entry->other, id))
		return true;
	if (on_link(entry))
		return entry->target == id ||
		       (entry->scope == SCOPE_CABLE && entry->target == link->reverse);
	return entry->target == link->from || entry->target == link->to;
}

/* The option of a fault that only a whole switch can have, or NULL. */
static const char *switch_option(const struct lab_fault *fault)
{
	switch (fault->entry.effect) {
	case EFFECT_DROP_COPIES:
		return "copies";
	case EFFECT_TRUNCATE:
		return "truncate";
	case EFFECT_CLOCK:
		return "clock";
	default:
		return fault->dead ? "dead" : NULL;
	}
}

static int aim(const struct topology *topology, const char *target, const struct lab_fault *fault,
               struct fault_entry *entry, struct error *error)
{
	const char *whole_switch = switch_option(fault);

	*entry = fault->entry;
	if (find_target(topology, target, entry, error))
		return -EINVAL;
	if (whole_switch && entry->scope != SCOPE_FORWARDING)
		return error_set(error, EINVAL, "--%s needs a switch, and %s is none", whole_switch,
		                 target);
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

static int aim_swap(const struct topology *topology, const char *other,
                    const struct fault_entry table[LAB_FAULTS_MAX], struct fault_entry *entry,
                    struct error *error)
{
	struct fault_entry second = {0};

	if (find_target(topology, other, &second, error))
		return -EINVAL;
	if (!on_link(entry) || !on_link(&second) || topology->links[entry->target].nic != NONE ||
	    topology->links[second.target].nic != NONE ||
	    same_cable(topology, entry->target, second.target))
		return error_set(error, EINVAL,
		                 "--swap needs ports of two cables between switches");
	for (const struct fault_entry *old = table; old < table + LAB_FAULTS_MAX; old++)
		if (old != entry && old->effect == EFFECT_SWAP &&
		    (covers(topology, old, entry->target) || covers(topology, old, second.target)))
			return error_set(error, EINVAL,
			                 "one of the cables is swapped already; repair it first");
	entry->scope = SCOPE_CABLE;
	entry->other = second.target;
	return 0;
}

static int check_congestion(const struct fabric *fabric, const struct fault_entry *entry,
                            struct error *error)
{
	if (entry->effect != EFFECT_CONGEST)
		return 0;
	if (!fabric->options.link_mbps)
		return error_set(error, EINVAL,
		                 "--congest needs links with a speed; use `lab up --link-mbps N`");
	if (!on_link(entry) || !shaping_limits(fabric, entry->target))
		return error_set(error, EINVAL,
		                 "--congest needs a port whose cable is not a probe server's");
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

static bool changes_routes(enum fault_effect effect)
{
	return effect == EFFECT_DOWN || effect == EFFECT_SWAP;
}

static uint32_t far_end(const struct topology *topology,
                        const struct fault_entry table[LAB_FAULTS_MAX], uint32_t id)
{
	const struct link *links = topology->links;
	uint32_t to = links[id].to;

	for (const struct fault_entry *entry = table; entry < table + LAB_FAULTS_MAX; entry++) {
		if (!changes_routes(entry->effect) || links[id].nic != NONE ||
		    !covers(topology, entry, id))
			continue;
		if (entry->effect == EFFECT_DOWN)
			return links[id].from;

		uint32_t partner =
			same_cable(topology, entry->target, id) ? entry->other : entry->target;

		to = id == entry->target || id == entry->other ? links[partner].to
		                                               : links[partner].from;
	}
	return to;
}

static int reroute(const struct lab *lab, const struct fault_entry table[LAB_FAULTS_MAX],
                   struct error *error)
{
	const struct topology *topology = lab->fabric->topology;
	uint32_t far_ends[LAB_LINKS_MAX];

	for (uint32_t link = 0; link < topology->n_links; link++)
		far_ends[link] = far_end(topology, table, link);
	return routing_install(lab->fabric, far_ends, error);
}

static bool is_congested(const struct topology *topology,
                         const struct fault_entry table[LAB_FAULTS_MAX], uint32_t link)
{
	for (const struct fault_entry *entry = table; entry < table + LAB_FAULTS_MAX; entry++)
		if (entry->effect == EFFECT_CONGEST && covers(topology, entry, link))
			return true;
	return false;
}

/* Gives both directions of a cable the speed that the table leaves them. */
static int reshape(const struct lab *lab, const struct fault_entry table[LAB_FAULTS_MAX],
                   uint32_t link, struct error *error)
{
	const struct topology *topology = lab->fabric->topology;
	uint32_t reverse = topology->links[link].reverse;

	if (shaping_congest(lab->fabric, link, is_congested(topology, table, link), error))
		return -EIO;
	return shaping_congest(lab->fabric, reverse, is_congested(topology, table, reverse), error);
}

static uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool is_plain_drop(const struct lab_fault *fault)
{
	const struct fault_entry *entry = &fault->entry;

	return entry->effect == EFFECT_DROP && !fault->both && !fault->dead &&
	       entry->share == SHARE_ALL && entry->flows_share == SHARE_ALL &&
	       entry->dscp == MATCH_ANY && entry->pattern == MATCH_ANY && !entry->larger_than &&
	       !entry->flap_ms;
}

static int break_container(const struct lab *lab, uint32_t container, const struct lab_fault *fault,
                           uint64_t *injected_ns, struct error *error)
{
	if (!is_plain_drop(fault))
		return error_set(error, EINVAL,
		                 "a container can only be cut off; leave out the options");
	*injected_ns = read_clock_ns(CLOCK_REALTIME);
	return lab_container_connect(lab->fabric, container, false, error) < 0 ? -EIO : 0;
}

static int repair_containers(const struct lab *lab, uint32_t first, uint32_t end,
                             unsigned *repaired, struct error *error)
{
	for (uint32_t container = first; container < end; container++) {
		int changed = lab_container_connect(lab->fabric, container, true, error);

		if (changed < 0)
			return changed;
		*repaired += changed;
	}
	return 0;
}

int lab_break(const struct lab *lab, const char *target, const struct lab_fault *fault,
              uint64_t *injected_ns, struct error *error)
{
	struct fault_entry table[LAB_FAULTS_MAX];
	uint32_t slot = 0, container = lab_container_find(lab->fabric, target);

	if (container != NONE)
		return break_container(lab, container, fault, injected_ns, error);
	if (read_table(lab, table, error))
		return -EIO;
	while (slot < LAB_FAULTS_MAX && table[slot].effect != EFFECT_NONE)
		slot++;
	if (slot == LAB_FAULTS_MAX)
		return error_set(error, ENOSPC, "the lab has %d faults already; repair one first",
		                 LAB_FAULTS_MAX);
	if (aim(lab->fabric->topology, target, fault, &table[slot], error) ||
	    check_congestion(lab->fabric, &table[slot], error) ||
	    (fault->swap_with &&
	     aim_swap(lab->fabric->topology, fault->swap_with, table, &table[slot], error)))
		return -EINVAL;
	table[slot].began_ns = read_clock_ns(CLOCK_MONOTONIC);
	if (set_effect(lab, slot, &table[slot], EFFECT_NONE, error))
		return -EIO;
	*injected_ns = read_clock_ns(CLOCK_REALTIME);
	if (set_effect(lab, slot, &table[slot], fault->entry.effect, error))
		return -EIO;
	if (fault->entry.effect == EFFECT_CONGEST)
		return reshape(lab, table, table[slot].target, error);
	return changes_routes(fault->entry.effect) ? reroute(lab, table, error) : 0;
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
	uint32_t container = target ? lab_container_find(lab->fabric, target) : NONE;
	bool rerouted = false;

	*repaired = 0;
	if (container != NONE)
		return repair_containers(lab, container, container + 1, repaired, error);
	if (!target && repair_containers(lab, 0, fabric_containers(lab->fabric), repaired, error))
		return -EIO;
	if (target && find_target(topology, target, &named, error))
		return -EINVAL;
	if (read_table(lab, table, error))
		return -EIO;
	for (uint32_t slot = 0; slot < LAB_FAULTS_MAX; slot++) {
		struct fault_entry *entry = &table[slot];
		bool congested = entry->effect == EFFECT_CONGEST;

		if (entry->effect == EFFECT_NONE || (target && !is_on(topology, entry, &named)))
			continue;
		rerouted |= changes_routes(entry->effect);
		if (set_effect(lab, slot, entry, EFFECT_NONE, error) ||
		    (congested && reshape(lab, table, entry->target, error)))
			return -EIO;
		++*repaired;
	}
	return rerouted ? reroute(lab, table, error) : 0;
}
