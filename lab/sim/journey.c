/* The fabric's forwarding: fabric_send(). */
#include <math.h>

#include "lab/sim/fabric.h"
#include "lab/sim/frames.h"
#include "lab/sim/pauses.h"

#define HOP_NS 900
#define HOST_NS 12000
#define FLOWLET_NS NS_PER_MS
#define PAUSED_FOR_GOOD 0.95 /* of the time; a packet is then dropped, or too late to count */
#define EXPORT_IP_BYTES 256
#define LAG_INDEX 0x3fff /* one that no topology here gives to a port */

/* A packet on its way. */
struct journey {
	struct fabric *fabric;
	const struct plane *plane;
	struct packet_traits traits;
	uint64_t now_ns;
	struct far_end arrival; /* where it last came in */
	bool is_copy;
	bool flip; /* a link has just damaged it */
};

struct frame {
	uint8_t *bytes;
	size_t length;
	bool damaged, ipv6;
};

static bool lost_in_background(struct fabric *fabric)
{
	if (fabric->hops_to_next_loss > 1) {
		fabric->hops_to_next_loss--;
		return false;
	}

	bool due = fabric->hops_to_next_loss == 1;
	double hops =
		log(1 - random_unit(&fabric->random)) / log1p(-fabric->settings.background_loss);

	fabric->hops_to_next_loss = hops >= 0 && hops < 1e18 ? 1 + (uint64_t)hops : UINT64_MAX;
	return due;
}

/* Copies and exports travel in a class of their own. Returns false if the packet is lost. */
static bool wait_in_queue(struct journey *journey, const struct defect *defect, uint32_t link)
{
	struct fabric *fabric = journey->fabric;
	double paused = fabric->links[link].paused;
	bool fills = defect->effect == EFFECT_CONGEST &&
	             link == pauses_first_link(fabric->topology, defect);

	if (journey->is_copy || !defect_is_present(defect, journey->now_ns) ||
	    !defect_selects(defect, &journey->traits))
		return true;
	journey->now_ns += (uint64_t)((double)defect->delay_ns * (fills ? 1 : paused));
	return fills ? random_unit(&fabric->random) >= defect->share : paused < PAUSED_FOR_GOOD;
}

/* Returns false if the packet is lost. */
static bool meet_defects(struct journey *journey, uint32_t link)
{
	struct fabric *fabric = journey->fabric;

	for (uint32_t bits = fabric->links[link].defects; bits; bits &= bits - 1) {
		const struct defect *defect = &fabric->defects[__builtin_ctz(bits)];

		fabric->exposed[__builtin_ctz(bits)] +=
			!journey->is_copy && defect_selects(defect, &journey->traits) &&
			(!defect_pauses(defect) ||
		         link == pauses_first_link(fabric->topology, defect));
		if (defect_pauses(defect)) {
			if (!wait_in_queue(journey, defect, link))
				return false;
			continue;
		}
		if (defect->effect == EFFECT_LOOP ||
		    !defect_hits(defect, &journey->traits, journey->now_ns, &fabric->random))
			continue;
		if (defect->effect == EFFECT_CORRUPT)
			journey->flip = true;
		else if (defect->effect == EFFECT_DELAY)
			journey->now_ns += defect_delay_ns(defect, journey->now_ns);

		else
			return false;
	}
	return true;
}

static bool cross(struct journey *journey, uint32_t link)
{
	struct fabric *fabric = journey->fabric;

	if (link == NONE)
		return false;
	if (!meet_defects(journey, link) || lost_in_background(fabric))
		return false;
	journey->now_ns += HOP_NS;
	if (fabric->settings.queue_ns && !journey->is_copy)
		journey->now_ns +=
			(uint64_t)(-logf(1 - (float)random_unit(&fabric->random) * 0.9999F) *
		                   (float)fabric->settings.queue_ns);
	journey->arrival = fabric->wiring.far_ends[link];
	return true;
}

static uint32_t balance(struct journey *journey, uint32_t node)
{
	struct fabric *fabric = journey->fabric;
	uint64_t hash = journey->traits.flow_hash ^ fabric->switches[node].hash_seed;

	if (fabric->settings.balancing == BALANCE_SPRAY)
		hash = random_next(&fabric->random);
	else if (fabric->settings.balancing == BALANCE_FLOWLET)
		hash += journey->now_ns / FLOWLET_NS;
	return random_mix(hash) >> 32;
}

static uint32_t link_toward_nic(struct journey *journey, uint32_t node, uint32_t nic)
{
	struct fabric *fabric = journey->fabric;
	uint32_t leaf = topology_nic_switch(fabric->topology, nic);

	if (leaf == NONE)
		return NONE;
	if (leaf == node)
		return topology_nic_downlink(fabric->topology, nic);
	return wiring_next_link(&fabric->wiring, node, leaf, balance(journey, node));
}

static const struct sim_container *find_container(const struct fabric *fabric, uint32_t address)
{
	for (unsigned i = 0; i < fabric->n_containers; i++)
		if (fabric->containers[i].address == address)
			return &fabric->containers[i];
	return NULL;
}

static uint32_t link_toward(struct journey *journey, uint32_t node, uint32_t address)
{
	const struct topology *topology = journey->fabric->topology;
	uint32_t found = intmap_get(&topology->nic_by_address, address);

	if (found != NONE)
		return link_toward_nic(journey, node, found);
	found = intmap_get(&topology->switch_by_address, address);
	if (found != NONE)
		return wiring_next_link(&journey->fabric->wiring, node, found,
		                        balance(journey, node));

	const struct sim_container *container = find_container(journey->fabric, address);

	return container ? link_toward_nic(journey, node, container->nic) : NONE;
}

static void flip_bit(struct fabric *fabric, uint8_t *frame)
{
	uint8_t *ip = frame + ETHERNET_BYTES;
	bool ipv6 = frames_is_ipv6(frame);
	uint32_t header_bytes = frames_header_bytes(ipv6);
	uint32_t bit =
		random_below(&fabric->random, 8 * (frames_packet_bytes(ip, ipv6) - header_bytes));

	ip[header_bytes + bit / 8] ^= 1U << bit % 8;
}

static bool copy_is_dropped(struct journey *copy, const struct sim_switch *device)
{
	struct fabric *fabric = copy->fabric;

	for (uint32_t bits = device->defects; bits; bits &= bits - 1)
		if (defect_hits(&fabric->defects[__builtin_ctz(bits)], &copy->traits, copy->now_ns,
		                &fabric->random))
			return true;
	return device->traits.copy_loss > 0 &&
	       random_unit(&fabric->random) < device->traits.copy_loss;
}

static bool carry_copy(struct journey *copy, uint32_t node)
{
	struct fabric *fabric = copy->fabric;
	struct clear_way *way = &fabric->switches[node].way;
	bool clear = fabric->settings.balancing == BALANCE_ECMP;

	for (uint16_t hops = 1; hops <= PROBE_TTL; hops++) {
		uint32_t link = link_toward_nic(copy, node, copy->plane->collector_nic);

		if (!cross(copy, link))
			return false;
		clear &= !fabric->links[link].defects;
		node = copy->arrival.node;
		if (topology_is_switch(fabric->topology, node))
			continue;
		if (fabric->topology->links[copy->arrival.port].nic != copy->plane->collector_nic)
			return false;
		if (clear)
			*way = (struct clear_way){fabric->wiring.generation, copy->plane->index,
			                          hops};
		return true;
	}
	return false;
}

/* Does in one step what carry_copy() would, if nothing is going to happen on the way. */
static bool hurry_copy(struct journey *copy, const struct clear_way *way)
{
	struct fabric *fabric = copy->fabric;

	if (way->generation != fabric->wiring.generation || way->plane != copy->plane->index ||
	    fabric->hops_to_next_loss <= way->hops)
		return false;
	fabric->hops_to_next_loss -= way->hops;
	copy->now_ns += (uint64_t)way->hops * HOP_NS;
	return true;
}

bool fabric_carries_export(struct fabric *fabric, const struct plane *plane, uint32_t node,
                           uint64_t now_ns)
{
	struct journey export = {.fabric = fabric,
	                         .plane = plane,
	                         .traits = {.flow_hash = random_mix(node),
	                                    .ip_bytes = EXPORT_IP_BYTES,
	                                    .pattern = DEFECT_ANY},
	                         .now_ns = now_ns,
	                         .arrival.port = NONE,
	                         .is_copy = true};

	return hurry_copy(&export, &fabric->switches[node].way) || carry_copy(&export, node);
}

static uint32_t port_index(const struct fabric *fabric, uint32_t port)
{
	const struct link *link = &fabric->topology->links[port];

	if (fabric->settings.lags && link->bundle != port && link->nic == NONE)
		return LAG_INDEX;
	return fabric->links[port].index;
}

/* The copy's fate comes first, so that a lost one is never built. */
static void mirror(const struct journey *journey, const struct frame *frame, uint32_t node,
                   uint32_t port)
{
	struct fabric *fabric = journey->fabric;
	const struct topology *topology = fabric->topology;

	struct sim_switch *device = &fabric->switches[node];
	size_t kept = device->traits.snap_bytes ? MIN_OF(frame->length, device->traits.snap_bytes)
	                                        : frame->length;
	struct journey copy = {
		.fabric = fabric,
		.plane = journey->plane,
		.traits = {.flow_hash = random_mix(node),
	                   .ip_bytes = packet_ip_bytes(topology->nodes[node].mirror_source) +
	                               frames_copy_overhead(device->traits.format) + kept,
	                   .pattern = journey->traits.pattern},
		.now_ns = journey->now_ns,
		.arrival.port = NONE,
		.is_copy = true};

	device->sequence++;
	if (copy.traits.ip_bytes > journey->plane->mtu || copy_is_dropped(&copy, device) ||
	    !(hurry_copy(&copy, &device->way) || carry_copy(&copy, node)))
		return;

	struct copy_fields fields = {
		.format = device->traits.format,
		.source = topology->nodes[node].mirror_source,
		.destination = topology->nics[journey->plane->collector_nic].address,
		.sequence = device->sequence,
		.index = port_index(fabric, port),
		.clock_ns = journey->now_ns + device->clock_offset_ns +
	                    (int64_t)((double)journey->now_ns * device->clock_drift),
		.egress = device->traits.egress,
		.truncated = kept < frame->length};
	uint8_t bytes[COPY_FRAME_MAX];
	size_t length = frames_write_copy(bytes, &fields, frame->bytes, kept);

	if (copy.flip)
		flip_bit(fabric, bytes);
	fabric->sink.deliver(fabric->sink.context, journey->plane, journey->plane->collector_nic,
	                     bytes, length, copy.now_ns);
}

static uint64_t hash_pair(uint64_t a, uint64_t b, unsigned bits, bool symmetric)
{
	return symmetric && a > b ? b << bits | a : a << bits | b;
}

static uint64_t fold_address(const uint8_t *address)
{
	return random_mix(checksum_add(0, address, 8) << 32 | checksum_add(0, address + 8, 8)) >>
	       32;
}

/* Switches hash the flow label too, unless both directions are to go one way. */
static uint64_t hash_header(const uint8_t *ip, bool ipv6, bool symmetric)
{
	uint64_t source = ipv6 ? fold_address(ip + 8) : load_be32(ip + 12);
	uint64_t destination = ipv6 ? fold_address(ip + 24) : load_be32(ip + 16);
	uint64_t hash = random_mix(hash_pair(source, destination, 32, symmetric));
	const uint8_t *ports = ip + frames_header_bytes(ipv6);

	if (ipv6 && !symmetric)
		hash = random_mix(hash + (load_be32(ip) & FLOW_LABEL_MAX));
	if (frames_protocol(ip, ipv6) != IPPROTO_TCP && frames_protocol(ip, ipv6) != IPPROTO_UDP)
		return hash;
	return random_mix(hash + hash_pair(load_be16(ports), load_be16(ports + 2), 16, symmetric));
}

static void inspect(struct journey *journey, const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETHERNET_BYTES, *inner = ip;
	const uint8_t *end = frame->bytes + frame->length;
	struct packet_traits *traits = &journey->traits;
	bool ipv6 = frame->ipv6, symmetric = journey->fabric->settings.symmetric;
	unsigned header_bytes = frames_header_bytes(ipv6);

	*traits = (struct packet_traits){.flow_hash = hash_header(ip, ipv6, symmetric),
	                                 .ip_bytes = frames_packet_bytes(ip, ipv6),
	                                 .dscp = frames_dscp(ip, ipv6)};
	while (frames_is_tunnel(inner, ipv6) && end - inner >= 2 * header_bytes + TCP_BYTES)
		inner += header_bytes;
	if (journey->fabric->settings.hash_inner && inner != ip)
		traits->flow_hash += hash_header(inner, ipv6, symmetric);
	traits->pattern =
		frames_packet_bytes(inner, ipv6) > header_bytes + TCP_BYTES ? end[-1] : DEFECT_ANY;
}

static bool decapsulate(struct journey *journey, struct frame *frame, uint32_t node)
{
	const uint8_t *ip = frame->bytes + ETHERNET_BYTES;
	unsigned header_bytes = frames_header_bytes(frame->ipv6);

	if (!journey->fabric->switches[node].traits.decap || !frames_is_tunnel(ip, frame->ipv6) ||
	    !frames_header_intact(ip + header_bytes, frame->length - ETHERNET_BYTES - header_bytes,
	                          frame->ipv6))
		return false;
	memcpy(frame->bytes + header_bytes, frame->bytes, ETHERNET_BYTES);
	frame->bytes += header_bytes;
	frame->length -= header_bytes;
	inspect(journey, frame);
	return true;
}

/* A wrong route sends the packet back to the switch that it came from. */
static uint32_t misroute(struct journey *journey, uint32_t link)
{
	struct fabric *fabric = journey->fabric;

	for (uint32_t bits = link == NONE ? 0 : fabric->links[link].defects; bits;
	     bits &= bits - 1) {
		const struct defect *defect = &fabric->defects[__builtin_ctz(bits)];

		if (defect->effect == EFFECT_LOOP &&
		    defect_hits(defect, &journey->traits, journey->now_ns, &fabric->random))
			return fabric->topology->links[journey->arrival.port].nic == NONE
			               ? journey->arrival.port
			               : link;
	}
	return link;
}

static uint32_t destination_of(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETHERNET_BYTES;

	return frame->ipv6 ? address_find(6, ip + 24) : load_be32(ip + 16);
}

/* Each of these two returns the link on which the packet goes on, or NONE. */
static uint32_t pass_switch(struct journey *journey, struct frame *frame, uint32_t node)
{
	const struct sim_switch *device = &journey->fabric->switches[node];
	bool mirrors = device->traits.format != MIRROR_NONE;

	if (mirrors && !device->traits.egress)
		mirror(journey, frame, node, journey->arrival.port);
	while (destination_of(frame) == journey->fabric->topology->nodes[node].address)
		if (!decapsulate(journey, frame, node))
			return NONE;
	if (!frames_decrement_ttl(frame->bytes + ETHERNET_BYTES, frame->ipv6))
		return NONE;

	uint32_t link = misroute(journey, link_toward(journey, node, destination_of(frame)));

	if (mirrors && device->traits.egress && link != NONE)
		mirror(journey, frame, node, link);
	return link;
}

static uint32_t pass_host(struct journey *journey, struct frame *frame, uint32_t host)
{
	struct fabric *fabric = journey->fabric;
	const struct topology *topology = fabric->topology;
	uint32_t nic = topology->links[journey->arrival.port].nic,
		 first = topology->nodes[host].first_nic;
	const uint8_t *ip = frame->bytes + ETHERNET_BYTES;
	enum host_habit habit = fabric->habits[host];
	const struct sim_container *container = find_container(fabric, destination_of(frame));

	if (nic == journey->plane->prober_nic) {
		fabric->sink.deliver(fabric->sink.context, journey->plane, nic, frame->bytes,
		                     frame->length, journey->now_ns);
		return NONE;
	}
	if (frame->damaged || frames_protocol(ip, frame->ipv6) != IPPROTO_TCP ||
	    ip[frames_header_bytes(frame->ipv6) + 13] != TCP_FLAG_SYN ||
	    (container && container->silent) || habit == HOST_SILENT ||
	    (habit == HOST_STRICT && nic != first))
		return NONE;
	frame->length = frames_answer(frame->bytes,
	                              habit == HOST_RELABELS ? random_next(&fabric->random) : host);
	inspect(journey, frame);
	journey->now_ns += HOST_NS + random_below(&fabric->random, HOST_NS);
	return topology->nics[habit == HOST_ANSWERS || habit == HOST_RELABELS ? nic : first].uplink;
}

void fabric_send(struct fabric *fabric, const struct plane *plane, const uint8_t *bytes,
                 size_t length, uint64_t now_ns)
{
	uint8_t buffer[PROBE_FRAME_MAX];
	struct frame frame = {.bytes = memcpy(buffer, bytes, length),
	                      .length = length,
	                      .ipv6 = frames_is_ipv6(bytes)};
	struct journey journey = {
		.fabric = fabric, .plane = plane, .now_ns = now_ns, .arrival.port = NONE};
	uint32_t link = fabric->topology->nics[plane->prober_nic].uplink;

	inspect(&journey, &frame);
	while (cross(&journey, link)) {
		uint32_t node = journey.arrival.node;

		if (journey.flip)
			flip_bit(fabric, frame.bytes);
		frame.damaged |= journey.flip;
		journey.flip = false;
		link = topology_is_switch(fabric->topology, node)
		               ? pass_switch(&journey, &frame, node)
		               : pass_host(&journey, &frame, node);
	}
}
