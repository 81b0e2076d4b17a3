#include "localizer/locate/sight.h"

#include <errno.h>
#include <stdlib.h>

int sight_init(struct sight *sight, const struct topology *topology, const struct plane *plane,
               uint64_t now_ns)
{
	*sight = (struct sight){.plane = plane,
	                        .switches = plane_switches(plane, topology),
	                        .unseen = calloc(topology->n_switches, sizeof(bool)),
	                        .awake_ns = now_ns};
	return sight->switches && sight->unseen ? 0 : -ENOMEM;
}

void sight_fini(struct sight *sight)
{
	free(sight->switches);
	free(sight->unseen);
}

static bool missed(const struct sight *sight, uint64_t then_ns, uint64_t now_ns)
{
	return !sight_is_recent(MAX_OF(then_ns, sight->awake_ns), now_ns);
}

static enum blindness check_services(struct sight *sight, uint64_t now_ns)
{
	if (sight->prober.port.state == PORT_READY || !sight->prober_ns)
		sight->ready_ns = now_ns;
	if (missed(sight, sight->collector_ns, now_ns))
		return BLIND_NO_COLLECTOR;
	if (missed(sight, sight->prober_ns, now_ns))
		return BLIND_NO_PROBER;
	if (missed(sight, sight->ready_ns, now_ns))
		return sight->prober.port.state == PORT_NO_LINK ? BLIND_PROBER_PORT
		                                                : BLIND_PROBER_GATEWAY;
	/* This follows from any of the above, so it waits for them. */
	if (missed(sight, sight->collector.judged_ns, now_ns - MIN_OF(now_ns, SILENCE_NS)) &&
	    elapsed_ns(now_ns, sight->awake_ns) > 2 * SILENCE_NS)
		return BLIND_NO_OUTCOMES;
	return BLIND_NONE;
}

/* Whether a suspect may lie on the way of a switch's copies, or of the probes to it. */
static bool may_silence(const struct sight *sight, const struct topology *topology,
                        struct routes *routes, struct component suspect, uint32_t node)
{
	return routes_may_meet(routes, node,
	                       topology_nic_switch(topology, sight->plane->collector_nic),
	                       suspect) ||
	       routes_may_meet(routes, topology_nic_switch(topology, sight->plane->prober_nic),
	                       node, suspect);
}

static bool explained(const struct sight *sight, const struct ledger *ledger, struct routes *routes,
                      uint32_t node)
{
	for (uint32_t i = 0; i < ledger->n_entries; i++) {
		const struct fault *fault = &ledger->entries[i].fault;

		if (!fault->id || fault_is_mass_outage(fault) ||
		    fault->diagnosis.kind == KIND_TELEMETRY || fault->diagnosis.kind == KIND_MTU ||
		    fault->diagnosis.kind == KIND_MISCABLED ||
		    (fault->diagnosis.kind == KIND_LOSS && fault->loss < 0.5))
			continue;
		for (uint32_t j = 0; j < fault->suspects.count; j++)
			if (may_silence(sight, ledger->health->topology, routes,
			                fault->suspects.list[j], node))
				return true;
	}
	return false;
}

static enum blindness check_streams(struct sight *sight, const struct outage *outage,
                                    struct routes *routes, bool investigating, uint64_t now_ns,
                                    struct fault *verdict)
{
	const struct health *health = outage->health;
	const struct stream_health *streams = health_streams_of(health, sight->plane->seat);
	uint32_t n_mirroring = 0;

	for (uint32_t node = 0; node < health->topology->n_switches; node++) {
		uint64_t heard_ns = streams[node].heard_ns;

		if (!sight->switches[node] ||
		    health->topology->nodes[node].mirror.format == MIRROR_NONE)
			continue;
		n_mirroring++;
		if (sight->unseen[node])
			sight->unseen[node] = !sight_is_recent(heard_ns, now_ns);
		else if (missed(sight, MAX_OF(heard_ns, sight->failing_ns), now_ns) &&
		         !investigating)
			sight->unseen[node] = !outage->shadowed[node] &&
			                      !explained(sight, outage->ledger, routes, node);
		if (sight->unseen[node]) {
			verdict->n_unseen++;
			suspects_add(&verdict->suspects,
			             (struct component){COMPONENT_SWITCH, node});
		}
	}
	if (verdict->n_unseen == 0)
		return BLIND_NONE;
	return verdict->n_unseen == n_mirroring ? BLIND_ALL_STREAMS : BLIND_SOME_STREAMS;
}

static bool own_link_failed(const struct sight *sight, const struct ledger *ledger)
{
	return ledger_holder(ledger, (struct component){COMPONENT_NIC, sight->plane->prober_nic});
}

static void publish(struct sight *sight, struct ledger *ledger, const struct fault *verdict,
                    uint64_t now_ns)
{
	const struct fault *current = sight->fault ? &sight->fault->fault : NULL;

	if (verdict->blindness == BLIND_NONE) {
		if (current && now_ns - sight->blind_ns >= ledger->clear_after_ns) {
			ledger_close(ledger, sight->fault, now_ns);
			sight->fault = NULL;
		}
		return;
	}
	sight->blind_ns = now_ns;
	/* Outcomes resume only after a service does, and are no new cause. */
	if (current && verdict->blindness == BLIND_NO_OUTCOMES &&
	    current->blindness < BLIND_NO_OUTCOMES && now_ns < sight->published_ns + SILENCE_NS)
		return;
	sight->published_ns = now_ns;
	if (!current)
		sight->fault = ledger_open(ledger, verdict, 0, now_ns);
	else if (current->blindness != verdict->blindness ||
	         current->n_unseen != verdict->n_unseen ||
	         !suspects_equal(&current->suspects, &verdict->suspects))
		ledger_revise(ledger, sight->fault, verdict, 0);
}

void sight_tick(struct sight *sight, const struct outage *outage, struct routes *routes,
                bool investigating, uint64_t now_ns)
{
	struct ledger *ledger = outage->ledger;
	struct fault verdict = {.diagnosis.kind = KIND_TELEMETRY,
	                        .confidence = 1,
	                        .first_seen_ns = now_ns - MIN_OF(now_ns, SILENCE_NS),
	                        .plane = sight->plane->number,
	                        .server = sight->plane->server,
	                        .blindness = check_services(sight, now_ns)};
	bool cut_off = own_link_failed(sight, ledger);

	sight->unfit = cut_off || verdict.blindness != BLIND_NONE;
	/* Streams fall silent when no probes flow, through no fault of their own. */
	if (cut_off ||
	    elapsed_ns(now_ns, sight->collector.judged_ns) > NS_PER_S + sight->plane->timeout_ns)
		sight->failing_ns = now_ns;
	if (cut_off && verdict.blindness >= BLIND_PROBER_PORT)
		verdict.blindness = BLIND_NONE;
	if (verdict.blindness == BLIND_NONE)
		verdict.blindness =
			check_streams(sight, outage, routes, investigating, now_ns, &verdict);
	sight->unfit |= verdict.blindness == BLIND_ALL_STREAMS;
	publish(sight, ledger, &verdict, now_ns);
}
