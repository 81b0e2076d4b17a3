/* A controller on a two-tier fabric, with faults, flows and a hook that the test plays by hand. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "lab/clos.h"
#include "localizer/advise/controller.h"
#include "tests/unit/unit.h"

#define DESK_FAULTS 16
#define DESK_LEAF_NICS 8

/* Leaves 0 to 3 each have eight hosts with one NIC, so host n has NIC n on leaf n / 8. */
struct desk {
	struct topology *topology;
	struct controller *controller;
	struct link_coverage *links;
	struct fault faults[DESK_FAULTS];
	size_t n_faults;
	struct beat beats[2];
	uint32_t n_beats, last_fault;
	uint64_t now_ns, ticket;
	bool probes_stopped;
};

static inline struct policy desk_policy(void)
{
	struct policy policy = policy_default();

	policy.stage = STAGE_APPLY;
	return policy;
}

static inline void desk_open_on(struct desk *desk, struct clos clos, struct policy policy)
{
	struct error error;
	json_t *file = clos_topology(&clos, &error);

	*desk = (struct desk){.topology = topology_from_json(file, ADDRESSES_REQUIRED, &error),
	                      .now_ns = 1000 * NS_PER_S};
	json_decref(file);
	ck_assert_msg(desk->topology, "%s", error.text);
	desk->links = calloc(desk->topology->n_links, sizeof(*desk->links));
	desk->controller = controller_new(
		&(struct controller_settings){.topology = desk->topology, .policy = policy},
		desk->now_ns);
	ck_assert(desk->links && desk->controller);
}

static inline void desk_open(struct desk *desk, uint32_t spines, uint32_t parallel,
                             struct policy policy)
{
	desk_open_on(desk, (struct clos){1, 1, 4, spines, 0, parallel, DESK_LEAF_NICS, 1}, policy);
}

static inline void desk_close(struct desk *desk)
{
	controller_free(desk->controller);
	free(desk->links);
	topology_free(desk->topology);
}

static inline uint32_t desk_link(const struct desk *desk, const char *port)
{
	uint32_t link = topology_find_port(desk->topology, port);

	ck_assert_msg(link != NONE, "no port %s", port);
	return link;
}

static inline struct fault *desk_fault(struct desk *desk, enum fault_kind kind, uint32_t link)
{
	struct fault *fault = &desk->faults[desk->n_faults++];

	*fault = (struct fault){.id = ++desk->last_fault,
	                        .open = true,
	                        .diagnosis.kind = kind,
	                        .suspects = {{suspect_of_link(desk->topology, link)}, 1},
	                        .confidence = 0.99,
	                        .loss = kind == KIND_LOSS ? 0.02 : 1,
	                        .located_ns = desk->now_ns};
	return fault;
}

static inline struct fault *desk_break(struct desk *desk, enum fault_kind kind, const char *port)
{
	return desk_fault(desk, kind, desk_link(desk, port));
}

/* Time passes in one leap, and a review follows. */
static inline void desk_review(struct desk *desk, double after_s)
{
	desk->now_ns += (uint64_t)(after_s * NS_PER_S);
	for (uint32_t link = 0; link < desk->topology->n_links; link++) {
		struct link_coverage *coverage = &desk->links[link];

		*coverage = (struct link_coverage){
			.state = LINK_HEALTHY,
			.exact = true,
			.passed_ns = desk->probes_stopped ? coverage->passed_ns : desk->now_ns};
		for (const struct fault *fault = desk->faults;
		     fault < desk->faults + desk->n_faults; fault++)
			if (fault_accuses(fault) &&
			    suspects_have_link(desk->topology, &fault->suspects, link))
				*coverage = (struct link_coverage){LINK_FAULTY, true,
				                                   .fault = fault->id};
	}
	ck_assert_int_eq(
		controller_review(desk->controller,
	                          &(struct situation){desk->now_ns, desk->faults, desk->n_faults,
	                                              desk->links, desk->beats, desk->n_beats}),
		0);
}

/* The action that the hook is given, or NULL. */
static inline const struct action *desk_claim(struct desk *desk)
{
	struct order order;

	ck_assert_int_eq(
		controller_claim(desk->controller, "test", 10 * NS_PER_S, desk->now_ns, &order), 0);
	intent_fini(&order.intent);
	if (order.action)
		desk->ticket = dispatch_ticket(order.action);
	return order.action;
}

/* An order of that operation must be due. */
static inline const struct action *desk_hook(struct desk *desk, enum operation operation,
                                             enum hook_result result)
{
	const struct action *action = desk_claim(desk);

	ck_assert_msg(action, "no order to %s is due", operation_names[operation]);
	ck_assert_str_eq(operation_names[action->operation], operation_names[operation]);
	ck_assert_int_eq(
		controller_report(desk->controller, desk->ticket, result, "said", desk->now_ns), 0);
	return action;
}

/* The only advice of a kind, or NULL. */
static inline const struct action *desk_advice(const struct desk *desk, enum action_kind kind)
{
	const struct advice *advice = &desk->controller->advice;
	const struct action *found = NULL;

	for (uint32_t i = 0; i < advice->count; i++) {
		ck_assert(!found || advice->list[i].kind != kind);
		found = advice->list[i].kind == kind ? &advice->list[i] : found;
	}
	return found;
}

static inline const char *desk_guard(const struct desk *desk, enum action_kind kind)
{
	const struct action *advice = desk_advice(desk, kind);

	return advice ? guard_names[advice->guard] : "no advice";
}

/* A job on all hosts, with steps of a second that begin at whole seconds. The caller frees it. */
static inline struct job *desk_job(struct desk *desk)
{
	struct error error;
	json_t *file =
		json_pack("{ss ss si}", "name", "llama", "hosts", "gpu[01-32]", "gpus_per_host", 1);
	struct job *job = job_from_json(file, desk->topology, &error);

	json_decref(file);
	ck_assert_msg(job, "%s", error.text);
	desk->beats[desk->n_beats++] =
		(struct beat){.name = "llama", .job = job, .period_ns = NS_PER_S};
	return job;
}

struct desk_flow {
	uint32_t from, to; /* NICs */
	uint32_t spine;
	double start_s, takes_s; /* within its step; on a free path it takes 0.1 s */
};

static inline struct flow_hop desk_hop(const struct topology *topology, uint32_t node)
{
	struct flow_hop hop = {.packets = 2, .port = NONE};

	hop.exporter.version = address_to_bytes(topology->nodes[node].address, hop.exporter.bytes);
	return hop;
}

/* Its record for the second that begins now. */
static inline void desk_send(struct desk *desk, const struct desk_flow *flow)
{
	const struct topology *topology = desk->topology;
	uint64_t start_ns = desk->now_ns + (uint64_t)(flow->start_s * NS_PER_S);
	uint64_t end_ns = start_ns + (uint64_t)(flow->takes_s * NS_PER_S);
	char spine[32];

	snprintf(spine, sizeof(spine), "spine%u", flow->spine);

	struct flow_record record = {
		.key = {.selector = 256, .version = 4, .protocol = 17, .transport = FLOW_ROCE},
		.source_port = 50000,
		.first_ns = start_ns,
		.last_ns = end_ns,
		.n_hops = 3,
		.hops = {desk_hop(topology, topology_nic_switch(topology, flow->from)),
	                 desk_hop(topology, topology_find_node(topology, spine)),
	                 desk_hop(topology, topology_nic_switch(topology, flow->to))},
		.n_bursts = 1,
		.bursts = {{start_ns, end_ns, 5000000000, 2, 0}}};

	address_to_bytes(topology->nics[flow->from].address, record.key.source);
	address_to_bytes(topology->nics[flow->to].address, record.key.destination);
	controller_see_flow(desk->controller, &record);
}

static inline void desk_steps(struct desk *desk, const struct desk_flow *flows, size_t count,
                              unsigned steps)
{
	while (steps--) {
		for (size_t i = 0; i < count; i++)
			desk_send(desk, &flows[i]);
		desk_review(desk, 1);
	}
}
