/* An injected fault in words: scenario_defect_text(). */
#include "common/base/text.h"
#include "lab/sim/scenario.h"

#define say(...) text_append(text, DEFECT_TEXT_SIZE, __VA_ARGS__)

static void say_packets(const struct defect *defect, char *text)
{
	if (defect->share < 1 && !defect_pauses(defect))
		say(" %g%% of", 100 * defect->share);
	say(defect->effect == EFFECT_MUTE ? " its mirror copies" : " packets");
	if (defect->larger_than)
		say(" larger than %u bytes", defect->larger_than);
	if (defect->dscp != DEFECT_ANY)
		say(" with DSCP %d", defect->dscp);
	if (defect->pattern != DEFECT_ANY)
		say(" filled with 0x%02x", defect->pattern);
	if (defect->flow_share < 1)
		say(" in %g%% of flows", 100 * defect->flow_share);
}

static void say_effect(const struct topology *topology, const struct defect *defect, char *text)
{
	static const char *const verbs[EFFECTS] = {
		[EFFECT_DROP] = "drops",
		[EFFECT_DEAD] = "is dead and drops",
		[EFFECT_CORRUPT] = "damages",
		[EFFECT_DELAY] = "delays",
		[EFFECT_LOOP] = "sends back",
		[EFFECT_MUTE] = "drops",
		[EFFECT_DECAY] = "decays until it drops",
		[EFFECT_CONGEST] = "is congested and holds up",
		[EFFECT_STORM] = "is paused by its far end, which stops",
		[EFFECT_DEADLOCK] = "is in a cycle of pauses, which stops"};
	char other[COMPONENT_TEXT_SIZE];

	if (defect->effect == EFFECT_SWAP) {
		say(" swaps far ends with %s",
		    component_text(topology, (struct component){COMPONENT_LINK, defect->other_link},
		                   other));
		return;
	}
	say(" %s", verbs[defect->effect]);
	say_packets(defect, text);
	if (defect->delay_ns && defect->effect < EFFECT_STORM)
		say(" by %g ms", (double)defect->delay_ns / NS_PER_MS);
	if (defect->effect == EFFECT_CONGEST && defect->share > 0)
		say(", dropping %g%%", 100 * defect->share);
	if (defect->depth)
		say(", with pauses up to %u hop%s upstream", defect->depth,
		    defect->depth > 1 ? "s" : "");
	if (defect->counted)
		say(", counted as %s", defect->counted == COUNTED_CRC ? "CRC errors" : "discards");
	if (defect->busy)
		say(", while its queue is full");
	if (defect->ramp_ns)
		say(", reached in %g s", (double)defect->ramp_ns / NS_PER_S);
}

const char *scenario_defect_text(const struct topology *topology, const struct defect *defect,
                                 char text[DEFECT_TEXT_SIZE])
{
	component_text(topology, defect->component, text);
	if (defect->n_components > 1)
		say(", like the next %u,", defect->n_components - 1);
	say_effect(topology, defect, text);
	if (defect->period_ns)
		say(", for %g s in every %g", (double)defect->outage_ns / NS_PER_S,
		    (double)defect->period_ns / NS_PER_S);
	say(", from %g s", (double)(defect->start_ns - SCENARIO_START_NS) / NS_PER_S);
	if (defect->end_ns != UINT64_MAX)
		say(" to %g s", (double)(defect->end_ns - SCENARIO_START_NS) / NS_PER_S);
	if (defect->reroute_ns)
		say("; routing goes around it after %g ms", (double)defect->reroute_ns / NS_PER_MS);
	return text;
}
