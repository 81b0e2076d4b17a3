#include "localizer/locate/ports.h"

#include <math.h>

/* Probes get this long to name it first, with the switch behind it if that is the cause. */
#define DOWN_MIN_NS (3 * NS_PER_S)
#define DECAY_MIN_NS (2 * NS_PER_S)
#define DECAY_ERRORS_MIN 20
/* Ethernet allows one bit in 10^12 to be wrong, which at 800 Gb/s is just under this rate. */
#define DECAY_ERRORS_PER_S 1.0

static const struct link_signs *far_port(const struct signs *signs, uint32_t link)
{
	return &signs->links[signs->topology->links[link].reverse];
}

bool ports_have_lapsed(const struct signs *signs, uint32_t link, uint64_t now_ns)
{
	stamp_t heard = MAX_OF(signs->links[link].heard, far_port(signs, link)->heard);

	return elapsed_ns(now_ns, stamp_ns(heard)) >= SIGNS_LAPSE_NS;
}

bool ports_are_down(const struct signs *signs, uint32_t link, uint64_t now_ns)
{
	const struct link_signs *near = &signs->links[link], *far = far_port(signs, link);

	if (near->state == OPER_DISABLED || far->state == OPER_DISABLED ||
	    ports_have_lapsed(signs, link, now_ns))
		return false;
	return (near->state == OPER_DOWN && near->state_read >= far->state_read) ||
	       (far->state == OPER_DOWN && far->state_read >= near->state_read);
}

uint64_t ports_down_since_ns(const struct signs *signs, uint32_t link)
{
	const struct link_signs *near = &signs->links[link], *far = far_port(signs, link);

	if (near->state == OPER_DOWN && far->state == OPER_DOWN)
		return stamp_ns(MIN_OF(near->state_changed, far->state_changed));
	if (near->state == OPER_DOWN)
		return stamp_ns(MAX_OF(near->state_changed, far->state_read));
	return stamp_ns(MAX_OF(far->state_changed, near->state_read));
}

/* By then the next reading would have shown it up again, or the far port shut on purpose. */
static bool stays_down(const struct signs *signs, uint32_t link, uint64_t now_ns)
{
	uint64_t span_ns =
		stamp_ns(MAX_OF(signs->links[link].state_span, far_port(signs, link)->state_span));

	return ports_are_down(signs, link, now_ns) &&
	       now_ns >= ports_down_since_ns(signs, link) + MAX_OF(DOWN_MIN_NS, span_ns * 5 / 4);
}

static bool has_cable_up(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	const struct node *node = &signs->topology->nodes[id];

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (signs->topology->links[link].nic == NONE &&
		    !ports_are_down(signs, link, now_ns))
			return true;
	return false;
}

static double error_rate(const struct link_signs *link, uint64_t now_ns)
{
	return fmax(sign_value(link, SIGN_ERRORS, now_ns),
	            sign_value(link, SIGN_UNCORRECTABLE, now_ns));
}

/* A cut-through switch passes damaged frames on, and the next port counts them again. */
static bool only_passes_errors_on(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	const struct topology *topology = signs->topology;
	const struct node *sender = &topology->nodes[topology->links[id].from];
	const struct link_signs *link = &signs->links[id];

	if (!topology_is_switch(topology, topology->links[id].from) ||
	    sign_stands_out(link, SIGN_UNCORRECTABLE, now_ns))
		return false;
	for (uint32_t out = sender->first_link; out < sender->first_link + sender->n_links; out++)
		if (out != id &&
		    error_rate(far_port(signs, out), now_ns) >= error_rate(link, now_ns) / 2)
			return true;
	return false;
}

/* A link that goes down or comes up damages a few frames as it does. */
bool ports_are_decaying(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[id];
	uint64_t lasted_ns = stamp_ns(link->damaged.until - link->damaged.from);
	uint64_t span_ns =
		stamp_ns(MAX_OF(link->spans[SIGN_ERRORS], link->spans[SIGN_UNCORRECTABLE]));

	return error_rate(link, now_ns) >= DECAY_ERRORS_PER_S && link->errors >= DECAY_ERRORS_MIN &&
	       lasted_ns >= MAX_OF(DECAY_MIN_NS, span_ns * 5 / 2) &&
	       !signs_outages(far_port(signs, id), now_ns) &&
	       !only_passes_errors_on(signs, id, now_ns);
}

static bool judge_state(const struct signs *signs, uint32_t id, struct fault *fault,
                        uint64_t now_ns)
{
	const struct link *link = &signs->topology->links[id];
	const struct link_signs *near = &signs->links[id], *far = far_port(signs, id);
	unsigned outages = MAX_OF(signs_outages(near, now_ns), signs_outages(far, now_ns));
	bool flaps = outages >= FLAP_OUTAGES && near->state != OPER_DISABLED &&
	             far->state != OPER_DISABLED;

	/* Hosts come and go, and a switch with no cable up is one fault. Both are the probes' to
	 * tell.
	 */
	if (link->nic != NONE || !(flaps || stays_down(signs, id, now_ns)) ||
	    !has_cable_up(signs, link->from, now_ns) || !has_cable_up(signs, link->to, now_ns))
		return false;
	fault->diagnosis.kind = flaps ? KIND_FLAP : KIND_DOWN;
	fault->outages = MAX_OF(outages, 1);
	fault->first_seen_ns = flaps ? now_ns : ports_down_since_ns(signs, id);
	suspects_add(&fault->suspects, component_cable(signs->topology, id));
	return true;
}

static bool judge_errors(const struct signs *signs, uint32_t id, struct fault *fault,
                         uint64_t now_ns)
{
	const struct topology *topology = signs->topology;
	uint32_t reverse = topology->links[id].reverse;
	bool forth = ports_are_decaying(signs, id, now_ns),
	     back = ports_are_decaying(signs, reverse, now_ns);
	const struct link_signs *link = &signs->links[forth ? id : reverse];

	if (!forth && !back)
		return false;
	fault->diagnosis.kind = KIND_LOSS;
	fault->warning = true;
	fault->loss = fmax(fmax(signs_share(link, SIGN_ERRORS, now_ns),
	                        signs_share(link, SIGN_UNCORRECTABLE, now_ns)),
	                   0);
	fault->first_seen_ns = stamp_ns(link->damaged.from);
	suspects_add(&fault->suspects, forth && back && topology->links[id].nic == NONE
	                                       ? component_cable(topology, id)
	                                       : suspect_of_link(topology, forth ? id : reverse));
	return true;
}

static bool is_untold(const struct link_signs *link, uint64_t now_ns)
{
	return link->damaged.until && isnan(error_rate(link, now_ns)) &&
	       link->state != OPER_DISABLED;
}

enum port_finding ports_judge(const struct signs *signs, uint32_t link, struct fault *fault,
                              uint64_t now_ns)
{
	*fault = (struct fault){.confidence = COUNTERS_CONFIDENCE};
	if (judge_state(signs, link, fault, now_ns) || judge_errors(signs, link, fault, now_ns))
		return PORTS_FAULTY;
	return is_untold(&signs->links[link], now_ns) || is_untold(far_port(signs, link), now_ns)
	               ? PORTS_UNKNOWN
	               : PORTS_SOUND;
}
