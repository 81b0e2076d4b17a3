#include "lab/sim/defect.h"

#include <math.h>

/* FEC hides a decay for the first part of its ramp. Each part is an exponential rise. */
#define DECAY_HIDDEN_PART (1.0 / 3)
#define DECAY_FIRST_BIT_ERRORS 1e-6
#define DECAY_LAST_BIT_ERRORS 2e-4
#define DECAY_FIRST_SHARE 1e-8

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
	       random_unit(random) < defect_share(defect, now_ns);
}

uint64_t defect_delay_ns(const struct defect *defect, uint64_t now_ns)
{
	uint64_t age_ns = now_ns - defect->start_ns;

	if (age_ns >= defect->ramp_ns)
		return defect->delay_ns;
	return (uint64_t)((double)defect->delay_ns * (double)age_ns / (double)defect->ramp_ns);
}

static double ramp_part(const struct defect *defect, uint64_t now_ns)
{
	return fmin((double)elapsed_ns(now_ns, defect->start_ns) / (double)defect->ramp_ns, 1);
}

double defect_share(const struct defect *defect, uint64_t now_ns)
{
	if (defect->effect != EFFECT_DECAY)
		return defect->share;

	double part = (ramp_part(defect, now_ns) - DECAY_HIDDEN_PART) / (1 - DECAY_HIDDEN_PART);

	return part < 0 ? 0 : DECAY_FIRST_SHARE * pow(defect->share / DECAY_FIRST_SHARE, part);
}

double defect_bit_errors(const struct defect *defect, uint64_t now_ns)
{
	return DECAY_FIRST_BIT_ERRORS * pow(DECAY_LAST_BIT_ERRORS / DECAY_FIRST_BIT_ERRORS,
	                                    fmin(ramp_part(defect, now_ns) / DECAY_HIDDEN_PART, 1));
}
