#include "lab/sim/defect.h"

struct defect defect_on(enum effect effect, struct component component, uint64_t start_ns)
{
	return (struct defect){.effect = effect,
	                       .component = component,
	                       .n_components = 1,
	                       .share = 1,
	                       .flow_share = 1,
	                       .dscp = DEFECT_ANY,
	                       .pattern = DEFECT_ANY,
	                       .start_ns = start_ns,
	                       .end_ns = UINT64_MAX};
}

bool defect_is_present(const struct defect *defect, uint64_t now_ns)
{
	if (now_ns < defect->start_ns || now_ns >= defect->end_ns)
		return false;
	return !defect->period_ns ||
	       (now_ns - defect->start_ns) % defect->period_ns < defect->outage_ns;
}

bool defect_selects(const struct defect *defect, const struct packet_traits *packet)
{
	struct random by_flow = {packet->flow_hash + defect->component.id};

	return packet->ip_bytes > defect->larger_than &&
	       (defect->dscp == DEFECT_ANY || defect->dscp == packet->dscp) &&
	       (defect->pattern == DEFECT_ANY || defect->pattern == packet->pattern) &&
	       random_unit(&by_flow) < defect->flow_share;
}

bool defect_hits(const struct defect *defect, const struct packet_traits *packet, uint64_t now_ns,
                 struct random *random)
{
	return defect_is_present(defect, now_ns) && defect_selects(defect, packet) &&
	       random_unit(random) < defect->share;
}

uint64_t defect_delay_ns(const struct defect *defect, uint64_t now_ns)
{
	uint64_t age_ns = now_ns - defect->start_ns;

	if (age_ns >= defect->ramp_ns)
		return defect->delay_ns;
	return (uint64_t)((double)defect->delay_ns * (double)age_ns / (double)defect->ramp_ns);
}
