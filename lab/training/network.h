/* Where a modelled flow goes and how fast, given the fabric's defects and the other flows. */
#pragma once

#include "lab/sim/fabric.h"
#include "lab/training/training.h"

struct link_load {
	uint32_t round, n_flows; /* that start together in that round */
	double bytes;
	uint64_t busy_from_ns, busy_until_ns; /* with what earlier rounds sent */
};

struct network {
	struct fabric *fabric;
	struct link_load *loads; /* by link */
	struct training_detours detours;
	bool ideal;
	double bytes_per_ns;
	uint32_t round;
};

/* How a path treats a flow at one moment. */
struct passage {
	double efficiency; /* the share of its bandwidth that becomes goodput; 0 if none passes */
	uint64_t delay_ns;
	uint8_t links_passed;
	float marked;
};

/* Returns 0 or -ENOMEM; network_fini() is due either way. */
int network_init(struct network *network, const struct topology *topology,
                 const struct training_settings *settings);
void network_fini(struct network *network);

/* Brings the flow's path up to date with routing, and walks it. */
struct passage network_pass(struct network *network, struct training_flow *flow, uint64_t at_ns);

/*
 * Messages that start together share links evenly. Begin a round, offer each message, ask how long
 * each takes, and then occupy the links with each, so that later rounds meet them.
 */
void network_begin_round(struct network *network);
void network_offer(struct network *network, const struct training_message *message);
/* Sets *crowd to the most flows' worth of traffic on any of its links. */
double network_transfer_ns(const struct network *network, const struct training_message *message,
                           double *crowd);
void network_occupy(struct network *network, const struct training_message *message);
