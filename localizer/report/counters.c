#include "localizer/report/counters.h"

#define PORT(member) offsetof(struct port_report, member)
#define PROBER(member) offsetof(struct prober_report, member)
#define COLLECTOR(member) offsetof(struct collector_report, member)

_Static_assert(PROBER(port) == 0 && COLLECTOR(port) == 0, "a report starts with its port");

/* clang-format off */
#define PORT_COUNTERS                                                                              \
	{"received", "Packets received", PORT(received), false},                                   \
	{"own_drops", "Times that it may have dropped or delayed packets", PORT(own_drops), false},\
	{"batches_dropped", "Batches for an absent or slow peer", PORT(batches_dropped), false}
/* clang-format on */

static const struct counter prober_counters[] = {
	PORT_COUNTERS,
	{"sent", "Probes sent", PROBER(sent), false},
	{"burst", "Retries and probes of watched links", PROBER(burst), false},
	{"job_probes", "Probes aimed at the links of jobs", PROBER(job_probes), false},
	{"job_rate", "Probes a second set aside for the links of jobs", PROBER(job_rate), true},
	{"container_probes", "Probes that test containers", PROBER(container_probes), false},
	{"capped", "Probes held back by the cap of a NIC or a switch", PROBER(capped), false},
	{"resets", "Resets sent for a SYN-ACK", PROBER(resets), false},
	{"plan_flows", "Flows in the plan", PROBER(plan_flows), true},
	{"plan_refused", "Flows that the plan had no room for", PROBER(plan_refused), false},
	{0},
};

static const struct counter collector_counters[] = {
	PORT_COUNTERS,
	{"copies", "Mirror copies of probes and replies", COLLECTOR(copies), false},
	{"answered", "Probes answered", COLLECTOR(results[RESULT_ANSWERED]), false},
	{"lost", "Probes lost", COLLECTOR(results[RESULT_LOST]), false},
	{"unanswered", "Probes of a kind never yet answered", COLLECTOR(results[RESULT_UNANSWERED]),
         false},
	{"void", "Probes that Faultline may have dropped", COLLECTOR(results[RESULT_VOID]), false},
	{"paths_skipped", "Paths beyond the rate that is reported", COLLECTOR(paths_skipped),
         false},
	{"frames_missed", "Frames that found the port's ring full", COLLECTOR(frames_missed),
         false},
	{"copies_shed", "Copies set aside under overload", COLLECTOR(copies_shed), false},
	{"probes_shed", "Probes set aside under overload", COLLECTOR(probes_shed), false},
	{"shedding", "Above 0 under overload: each step halves the probes judged",
         COLLECTOR(shedding), true},
	{"unstable", "1 while flows have no fixed path", COLLECTOR(unstable), true},
	{0},
};

struct service_view service_view(const struct snapshot *snapshot, unsigned plane,
                                 enum service_role role)
{
	const struct plane_snapshot *taken = &snapshot->planes[plane];
	struct service_view view = {"prober", prober_counters, &taken->prober.port,
	                            taken->prober_ns, false};

	if (role == ROLE_COLLECTOR)
		view = (struct service_view){"collector", collector_counters,
		                             &taken->collector.port, taken->collector_ns, false};
	view.up = sight_is_recent(view.heard_ns, snapshot->taken_ns);
	return view;
}

uint64_t counter_value(const struct service_view *service, const struct counter *counter)
{
	uint64_t value;

	memcpy(&value, (const char *)service->port + counter->offset, sizeof(value));
	return value;
}
