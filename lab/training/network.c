#include "lab/training/network.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define DEFAULT_BITS_PER_S 400e9
#define HOP_NS 1000
/* Go-back-N sends this many packets again for each one that is lost. */
#define RESENT_PER_LOSS 250
/* Beyond this loss, or this share of pause, a queue pair times out. */
#define HOPELESS_LOSS 0.5
#define HOPELESS_PAUSE 0.95
/* A congested link leaves a flow this share of itself, and marks as many of its packets. */
#define CONGESTED_SHARE 0.25

int network_init(struct network *network, const struct topology *topology,
                 const struct training_settings *settings)
{
	double bits_per_s =
		settings->link_bits_per_s > 0 ? settings->link_bits_per_s : DEFAULT_BITS_PER_S;

	*network = (struct network){.fabric = fabric_new(topology, &(struct fabric_settings){0},
	                                                 (struct fabric_sink){0}, settings->seed),
	                            .loads = calloc(topology->n_links + 1, sizeof(*network->loads)),
	                            .detours = settings->detours,
	                            .ideal = settings->ideal,
	                            .bytes_per_ns = bits_per_s / 8 / NS_PER_S};
	return network->fabric && network->loads ? 0 : -ENOMEM;
}

void network_fini(struct network *network)
{
	fabric_free(network->fabric);
	free(network->loads);
}

static uint64_t flow_hash(const struct training_flow *flow)
{
	return random_mix(random_mix((uint64_t)flow->source << 32 | flow->destination) +
	                  flow->source_port);
}

static uint32_t next_link(struct network *network, const struct training_flow *flow, uint32_t node,
                          uint32_t leaf)
{
	const struct training_detours *detours = &network->detours;
	uint32_t hash =
		random_mix(flow_hash(flow) ^ network->fabric->switches[node].hash_seed) >> 32;
	uint32_t link = detours->next_link
	                        ? detours->next_link(detours->context, flow, node, leaf, hash)
	                        : NONE;

	return link != NONE ? link : wiring_next_link(&network->fabric->wiring, node, leaf, hash);
}

static void route(struct network *network, struct training_flow *flow)
{
	const struct fabric *fabric = network->fabric;
	const struct topology *topology = fabric->topology;
	uint32_t leaf = topology_nic_switch(topology, flow->destination);
	uint32_t link = leaf == NONE ? NONE : topology->nics[flow->source].uplink;

	flow->routed = fabric->wiring.generation + 1;
	for (flow->n_links = 0; link != NONE && flow->n_links < TRAINING_PATH_MAX;) {
		uint32_t node = fabric->wiring.far_ends[link].node;

		flow->links[flow->n_links++] = link;
		if (node == topology->nics[flow->destination].host)
			return;
		if (!topology_is_switch(topology, node))
			break;
		link = node == leaf ? topology_nic_downlink(topology, flow->destination)
		                    : next_link(network, flow, node, leaf);
	}
	flow->n_links = 0;
}

struct harm {
	double delivered, capacity;
};

static void meet_defect(const struct defect *defect, double paused, uint64_t at_ns,
                        struct harm *harm, struct passage *passage)
{
	if (defect->effect == EFFECT_DELAY) {
		passage->delay_ns += defect_delay_ns(defect, at_ns);
	} else if (defect->effect == EFFECT_CONGEST) {
		harm->capacity = fmin(harm->capacity, paused > 0 ? 1 - paused : CONGESTED_SHARE);
		harm->delivered *= paused > 0 ? 1 : 1 - defect->share;
		passage->marked = CONGESTED_SHARE;
	} else if (defect_pauses(defect)) {
		harm->capacity = fmin(harm->capacity, 1 - paused);
	} else if (defect->effect != EFFECT_MUTE) {
		harm->delivered *= 1 - defect_share(defect, at_ns);
	}
}

struct passage network_pass(struct network *network, struct training_flow *flow, uint64_t at_ns)
{
	struct fabric *fabric = network->fabric;
	struct passage passage = {0};
	struct harm harm = {1, 1};

	if (flow->routed != fabric->wiring.generation + 1)
		route(network, flow);
	for (; passage.links_passed < flow->n_links; passage.links_passed++) {
		const struct sim_link *link = &fabric->links[flow->links[passage.links_passed]];

		passage.delay_ns += HOP_NS;
		for (uint32_t bits = link->defects; bits; bits &= bits - 1) {
			const struct defect *defect = &fabric->defects[__builtin_ctz(bits)];
			struct packet_traits traits = {flow_hash(flow), TRAINING_PAYLOAD_BYTES,
			                               TRAINING_DSCP, DEFECT_ANY};

			if (defect_is_present(defect, at_ns) && defect_selects(defect, &traits))
				meet_defect(defect, link->paused, at_ns, &harm, &passage);
		}
		if (1 - harm.delivered > HOPELESS_LOSS || 1 - harm.capacity >= HOPELESS_PAUSE)
			return passage;
	}
	if (flow->n_links)
		passage.efficiency = harm.capacity * harm.delivered /
		                     (1 + (1 - harm.delivered) * RESENT_PER_LOSS);
	return passage;
}

void network_begin_round(struct network *network)
{
	network->round++;
}

void network_offer(struct network *network, const struct training_message *message)
{
	for (unsigned i = 0; i < message->flow->n_links; i++) {
		struct link_load *load = &network->loads[message->flow->links[i]];

		if (load->round != network->round) {
			load->round = network->round;
			load->n_flows = 0;
			load->bytes = 0;
		}
		load->n_flows++;
		load->bytes += (double)message->bytes;
	}
}

/* While one flow of an even share sends its bytes, no other sends more than as many. */
double network_transfer_ns(const struct network *network, const struct training_message *message,
                           double *crowd)
{
	double own = (double)message->bytes, most = own;

	for (unsigned i = 0; i < message->flow->n_links; i++) {
		if (network->ideal && i > 0 && i + 1 < message->flow->n_links)
			continue;

		const struct link_load *load = &network->loads[message->flow->links[i]];
		double bytes = MIN_OF(load->bytes, own * load->n_flows);
		uint64_t end_ns = message->start_ns + (uint64_t)(bytes / network->bytes_per_ns);
		uint64_t shared_ns = elapsed_ns(MIN_OF(end_ns, load->busy_until_ns),
		                                MAX_OF(message->start_ns, load->busy_from_ns));

		bytes += MIN_OF((double)shared_ns * network->bytes_per_ns, own);
		most = MAX_OF(most, bytes);
	}
	*crowd = most / own;
	return most / network->bytes_per_ns;
}

void network_occupy(struct network *network, const struct training_message *message)
{
	uint64_t needs_ns = (uint64_t)((double)message->bytes / network->bytes_per_ns);

	for (unsigned i = 0; i < message->flow->n_links; i++) {
		struct link_load *load = &network->loads[message->flow->links[i]];

		/* A link remembers one busy spell, the latest. */
		if (message->start_ns + needs_ns < load->busy_from_ns)
			continue;
		if (message->start_ns > load->busy_until_ns)
			load->busy_from_ns = load->busy_until_ns = message->start_ns;
		load->busy_until_ns += needs_ns;
	}
}
