#include "localizer/report/wording.h"

#include "common/base/text.h"
#include "localizer/advise/drain.h"
#include "localizer/locate/sight.h"
#include "localizer/report/quote_report.h"

#define SUSPECTS_NAMED 3

/* Has room for SUSPECTS_NAMED of the longest names, so that no character is cut in two. */
struct sentence {
	char text[SUSPECTS_NAMED * COMPONENT_TEXT_SIZE + 1024];
};

#define say(sentence, ...) text_append((sentence)->text, sizeof((sentence)->text), __VA_ARGS__)

static void say_blackhole(struct sentence *sentence, const struct fault *fault)
{
	switch (fault->diagnosis.selection) {
	case SELECTS_FLOWS:
		say(sentence, "drops every packet of some flows (%.3g%% of probes)",
		    100 * fault->loss);
		break;
	case SELECTS_DSCP:
		say(sentence, "drops packets with DSCP %u", fault->diagnosis.detail);
		break;
	case SELECTS_PATTERN:
		say(sentence, "drops packets filled with the byte 0x%02x", fault->diagnosis.detail);
		break;
	default:
		say(sentence, "drops every packet");
	}
}

static void say_loss(struct sentence *sentence, const struct fault *fault)
{
	if (fault->warning)
		say(sentence,
		    "is decaying: its counters show damaged frames, though probes do not yet");
	else
		say(sentence, "drops %.3g%% of packets", 100 * fault->loss);
}

static void say_unreachable(struct sentence *sentence, const struct fault *fault)
{
	say(sentence, "has stopped answering%s",
	    fault->suspects.list[0].type == COMPONENT_HOST ? " on all its NICs" : "");
}

static void say_overlay(struct sentence *sentence, const struct fault *fault)
{
	char address[ADDRESS_TEXT_SIZE];

	say(sentence, "answers, but the container %s of job %s behind it has stopped",
	    address_text(fault->container.address, address), fault->container.job);
}

static void say_mtu(struct sentence *sentence, const struct fault *fault)
{
	if (fault->passing_bytes)
		say(sentence, "drops large packets: %u bytes pass and %u do not",
		    fault->passing_bytes, fault->diagnosis.detail);
	else
		say(sentence, "drops large packets; the smallest lost had %u bytes",
		    fault->diagnosis.detail);
}

static void say_down(struct sentence *sentence, const struct fault *fault)
{
	(void)fault;
	say(sentence, "is down, and routing has gone around it");
}

static void say_flap(struct sentence *sentence, const struct fault *fault)
{
	say(sentence, "flaps: it has gone down %u times", fault->outages);
}

static void say_corruption(struct sentence *sentence, const struct fault *fault)
{
	say(sentence, "damages %.3g%% of packets", 100 * fault->loss);
}

static void say_latency(struct sentence *sentence, const struct fault *fault)
{
	say(sentence, "delays packets by about %.2f ms",
	    (double)fault->diagnosis.detail / NS_PER_MS);
}

static void say_loop(struct sentence *sentence, const struct fault *fault)
{
	(void)fault;
	say(sentence, "sends packets back the way they came, in a forwarding loop");
}

static void say_miscabled(struct sentence *sentence, const struct fault *fault)
{
	say(sentence, "%s not cabled as the topology says",
	    fault->suspects.count > 1 ? "are" : "is");
}

static void say_congestion(struct sentence *sentence, const struct fault *fault)
{
	if (fault->diagnosis.detail)
		say(sentence, "is congested, and packets wait about %.2f ms",
		    (double)fault->diagnosis.detail / NS_PER_MS);
	else if (fault->loss > 0)
		say(sentence, "is congested, and %.3g%% of probes are lost", 100 * fault->loss);
	else
		say(sentence, "is congested, and pauses the links that feed it");
}

static void say_storm(struct sentence *sentence, const struct fault *fault)
{
	static const char *const origins[] = {
		[ORIGIN_FOUND] = "is the origin of a PFC storm",
		[ORIGIN_UNSEEN] = "is where the trail of a PFC storm ends",
		[ORIGIN_DEADLOCK] = "pause each other in a cycle, a PFC deadlock"};

	say(sentence, "%s", origins[fault->pausing.origin]);
	if (fault->pausing.victims)
		say(sentence, " that holds up %u more link%s", fault->pausing.victims,
		    fault->pausing.victims > 1 ? "s" : "");
}

static const struct {
	void (*symptom)(struct sentence *sentence, const struct fault *fault);
	const char *check; /* what to look at, once the traffic is out of harm's way */
} kinds[FAULT_KINDS] = {
	[KIND_BLACKHOLE] = {say_blackhole,
                            "Check the forwarding entries, ACLs and discard counters "
                            "of the ports involved"},
	[KIND_LOSS] = {say_loss, "Check CRC, FEC and discard counters and the optics of the ports "
                                 "involved"},
	[KIND_UNREACHABLE] = {say_unreachable, "Check the power, link state, driver and cabling"},
	[KIND_OVERLAY] = {say_overlay, "Check that the container runs, then its interface, and the "
                                       "routes and filters between it and the NIC"},
	[KIND_MTU] = {say_mtu, "Compare the MTU of the ports involved with the rest of the fabric"},
	[KIND_DOWN] = {say_down, "Check the link state, optics and routing session at both ends"},
	[KIND_FLAP] = {say_flap,
                       "Check the optics, the connectors and the link-state log at both ends"},
	[KIND_CORRUPTION] = {say_corruption, "Check the switches' parity and ECC errors, since the "
                                             "link's CRC did not catch this"},
	[KIND_LATENCY] =
		{say_latency,
                 "Check the queue depth, pauses and negotiated speed of the ports involved"},
	[KIND_LOOP] = {say_loop, "Compare its forwarding table with its routing table for the "
                                 "example probe's target"},
	[KIND_MISCABLED] = {say_miscabled, "Compare the ports' LLDP neighbours with the topology, "
                                           "and correct the cables or the file. If they agree, "
                                           "check the file's port indexes and mirror directions"},
	[KIND_CONGESTION] = {say_congestion,
                             "Check which flows fill it (`faultline flows`), how evenly "
                             "they are spread, and the ECN and buffer settings"},
	[KIND_PFC_STORM] = {say_storm,
                            "Check that the PFC watchdog is on, so that the next one stays local"},
};

static const struct blindness_words {
	const char *summary, *next_step, *evidence;
	bool lists_unseen;
} blindnesses[] = {
	[BLIND_NO_COLLECTOR] =
		{"The collector is not reporting, so the fabric is not being watched",
                 "Start faultline-collector with this configuration, or read its log",
                 "No report has come from the collector", false},
	[BLIND_NO_PROBER] = {"The prober is not reporting, so the fabric is not being probed",
                             "Start faultline-prober with this configuration, or read its log",
                             "No report has come from the prober", false},
	[BLIND_PROBER_PORT] = {"The prober's port has no link, so the fabric is not being probed",
                               "Check the cable and the switch port of prober.port",
                               "The prober has reported its link down", false},
	[BLIND_PROBER_GATEWAY] =
		{"The prober's gateway is silent, so the fabric is not being probed",
                 "Check prober.gateway, and the switch port's address and VLAN",
                 "The gateway has not answered ARP or neighbour discovery", false},
	[BLIND_NO_OUTCOMES] =
		{"No probe can be judged, so the fabric is not being watched",
                 "See own_drops in `faultline status --json`: give the prober and the "
                 "collector a core each, or lower prober.rate",
                 "Both services run, but no probe has counted as answered or lost", false},
	[BLIND_OWN_LINK] = {"Probes are lost on the probe server's own link",
                            "Check the probe server's cable and its switch port", NULL, true},
	[BLIND_ALL_STREAMS] = {"No mirror copies arrive, so faults cannot be placed exactly",
                               "Check the link of collector.port, and that the switches' mirror "
                               "sessions point at collector.address",
                               "No switch has sent a copy of a probe", false},
	[BLIND_SOME_STREAMS] = {"No mirror copies arrive from some switches",
                                "Check their mirror sessions and their route to the collector; if "
                                "one cannot mirror, say so in its profile in the topology",
                                "Other switches mirror the probes, but these have sent no copy",
                                true},
};

/* A named server's collector carries all its reports, so its silence is the whole server's. */
static const struct blindness_words *words_for_blindness(const struct fault *fault)
{
	static const struct blindness_words gone = {
		"It is gone, and any other server of its plane takes over its share",
		"Check the machine, its faultline-collector and its way to Kafka; if all servers "
		"are gone, check the brokers",
		"No timely report has come from it", false};

	return fault->server && fault->blindness == BLIND_NO_COLLECTOR
	               ? &gone
	               : &blindnesses[fault->blindness];
}

static void say_suspects(struct sentence *sentence, const struct topology *topology,
                         const struct suspects *suspects, uint32_t total, const char *conjunction)
{
	uint32_t named = MIN_OF(suspects->count, SUSPECTS_NAMED);
	char text[COMPONENT_TEXT_SIZE];

	for (uint32_t i = 0; i < named; i++) {
		if (i)
			say(sentence, "%s", i + 1 == total ? conjunction : ", ");
		say(sentence, "%s", component_text(topology, suspects->list[i], text));
	}
	if (total > named)
		say(sentence, "%s%u more", conjunction, total - named);
}

static void say_extent(struct sentence *sentence, const struct topology *topology,
                       const struct fault *fault)
{
	const struct extent *extent = &fault->extent;

	if (extent->switches)
		say(sentence, "%u switch%s%s", extent->switches, extent->switches > 1 ? "es" : "",
		    extent->hosts ? " and " : "");
	if (extent->hosts)
		say(sentence, "%u host%s", extent->hosts, extent->hosts > 1 ? "s" : "");
	say(sentence, " fell silent together");
	if (extent->cut_off)
		say(sentence, ", and %u more behind them cannot be reached", extent->cut_off);
	say(sentence, ": ");
	say_suspects(sentence, topology, &fault->suspects, extent->switches + extent->hosts,
	             " and ");
}

/* Swapped cables are all at fault, as is all of an outage or a storm. Other lists hold
 * alternatives. */
static bool is_ambiguous(const struct fault *fault)
{
	return fault_accuses(fault) && fault->suspects.count > 1 && !fault_is_mass_outage(fault) &&
	       fault->diagnosis.kind != KIND_MISCABLED && fault->diagnosis.kind != KIND_PFC_STORM;
}

/* The pauses that stall a link come from its far port. */
static bool blames_far_port(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_PFC_STORM && fault->pausing.origin == ORIGIN_FOUND &&
	       fault->suspects.list[0].type == COMPONENT_LINK;
}

static void say_subject(struct sentence *sentence, const struct topology *topology,
                        const struct fault *fault)
{
	char port[PORT_TEXT_SIZE];

	if (blames_far_port(fault)) {
		say(sentence, "Port %s",
		    topology_to_port(topology, fault->suspects.list[0].id, port));
		return;
	}
	say(sentence, "%s%s", fault->warning ? "Warning: " : "",
	    is_ambiguous(fault) ? "One of " : "");
	say_suspects(sentence, topology, &fault->suspects, fault->suspects.count,
	             is_ambiguous(fault) ? " or " : " and ");
}

json_t *report_summary(const struct reporter *reporter, const struct fault *fault)
{
	const struct suspects *suspects = &fault->suspects;
	struct sentence sentence = {""};

	if (!fault_accuses(fault)) {
		if (fault->server)
			say(&sentence,
			    "Probe server %s: ", reporter->topology->nodes[fault->server].name);
		say(&sentence, "%s", words_for_blindness(fault)->summary);
		if (words_for_blindness(fault)->lists_unseen) {
			say(&sentence, ": ");
			say_suspects(&sentence, reporter->topology, suspects, fault->n_unseen,
			             " and ");
		}
		return json_string(sentence.text);
	}
	if (fault_is_mass_outage(fault)) {
		say_extent(&sentence, reporter->topology, fault);
		return json_string(sentence.text);
	}
	say_subject(&sentence, reporter->topology, fault);
	say(&sentence, " ");
	kinds[fault->diagnosis.kind].symptom(&sentence, fault);
	return json_string(sentence.text);
}

/* Whether a suspect is a host's link, whose drain would take a NIC from its job. */
static bool any_joins_a_host(const struct topology *topology, const struct suspects *suspects)
{
	for (const struct component *suspect = suspects->list;
	     suspect < suspects->list + suspects->count; suspect++)
		if (suspect->type != COMPONENT_SWITCH && component_n_links(topology, *suspect) &&
		    topology->links[component_link(topology, *suspect, 0)].nic != NONE)
			return true;
	return false;
}

static void say_drain(struct sentence *sentence, const struct reporter *reporter,
                      const struct suspects *suspects, const struct drain *drain)
{
	const struct topology *topology = reporter->topology;
	struct component first = suspects->list[0];
	const char *them = suspects->count > 1 ? "them all" : "it";
	const char *name = topology->nodes[drain->node].name;
	bool down = first.type == COMPONENT_LINK && topology->links[first.id].to == drain->node;

	if (drain->safe)
		say(sentence, "Drain %s; %u of %u %s remain %s %s", them, drain->remaining,
		    drain->total, down ? "downlinks" : "uplinks", down ? "to" : "on", name);
	else
		say(sentence, "Do not drain %s: %s would lose its last sound path to %s", them,
		    name, drain->remaining ? "some leaves" : "the rest of the fabric");
	if (!drain->safe && suspects->count > 1)
		say(sentence, ". Test them one at a time");
}

static void say_move(struct sentence *sentence, const struct topology *topology,
                     struct component suspect)
{
	bool nic = suspect.type == COMPONENT_NIC;
	char port[PORT_TEXT_SIZE];

	say(sentence, "Move jobs off %s",
	    topology->nodes[nic ? topology->nics[suspect.id].host : suspect.id].name);
	if (nic && topology->nics[suspect.id].uplink != NONE)
		say(sentence, "; the NIC is cabled to %s",
		    topology_to_port(topology, topology->nics[suspect.id].uplink, port));
}

static void say_relief(struct sentence *sentence, const struct topology *topology,
                       const struct fault *fault)
{
	struct component first = fault->suspects.list[0];
	char port[PORT_TEXT_SIZE];

	if (fault->diagnosis.kind == KIND_CONGESTION)
		say(sentence, "Leave it in service: this is load, not damage, and the other links "
		              "would have to take it");
	else if (fault->pausing.origin == ORIGIN_DEADLOCK)
		say(sentence,
		    "Break the cycle by turning PFC off and on at %s, then find the routes that go "
		    "down and up again",
		    topology_from_port(topology, first.id, port));
	else if (fault->pausing.origin == ORIGIN_UNSEEN)
		say(sentence,
		    "Read the pause counters on %s, which Faultline does not get: the origin is "
		    "that switch, or lies behind its paused port",
		    topology->nodes[first.id].name);
	else if (first.type == COMPONENT_NIC)
		say(sentence, "Reset the NIC or shut %s; the other paused links are sound",
		    topology_to_port(topology, topology->nics[first.id].uplink, port));
	else if (first.type == COMPONENT_LINK)
		say(sentence,
		    "Turn PFC off at %s or shut it, and look for a stuck buffer there; the other "
		    "paused links are sound",
		    topology_to_port(topology, first.id, port));
	else
		say(sentence,
		    "Look for what keeps %s from emptying its buffers, or shut its links; the "
		    "other paused links are sound",
		    topology->nodes[first.id].name);
}

static const char *after_closing(const struct fault *fault)
{
	if (!fault_accuses(fault))
		return "Nothing to do; Faultline can see again";
	if (fault->job_ended)
		return "Its job no longer has this container, so this is no sign of repair";
	if (fault->diagnosis.kind == KIND_OVERLAY)
		return "Nothing to do; the container answers again";
	if (fault->lapsed)
		return "Its counters have stopped coming, so this is no sign of repair; check the "
		       "switches' export";
	if (fault_is_of_traffic(fault))
		return "Traffic flows again; undo whatever was shut or turned off";
	if (quotes_have(&fault->quotes, QUOTE_DISABLED))
		return "The port has been shut on purpose; repair the link before putting it back";
	return fault->warning ? "The errors have stopped; put back whatever was drained"
	                      : "Probes pass again; put back whatever was drained";
}

static const char *what_to_check(const struct fault *fault)
{
	bool damage = quotes_have(&fault->quotes, QUOTE_CRC_ERRORS) ||
	              quotes_have(&fault->quotes, QUOTE_UNCORRECTABLE);

	if (damage && fault->diagnosis.kind == KIND_LOSS)
		return "Clean or replace the cable and its optics, since frames arrive damaged";
	return kinds[fault->diagnosis.kind].check;
}

json_t *report_next_step(const struct reporter *reporter, const struct fault *fault,
                         const uint16_t *accused)
{
	struct component first = fault->suspects.list[0];
	struct sentence sentence = {""};
	struct drain drain;

	if (fault->merged_into)
		return json_sprintf("See fault %u, which took this one over", fault->merged_into);
	if (!fault->open)
		return json_string(after_closing(fault));
	if (!fault_accuses(fault))
		return json_string(words_for_blindness(fault)->next_step);
	if (fault_is_mass_outage(fault))
		return json_string("Look for what they share: power, cooling, a cable route or a "
		                   "change of configuration");
	if (fault->diagnosis.kind == KIND_DOWN || fault->diagnosis.kind == KIND_MISCABLED ||
	    fault->diagnosis.kind == KIND_OVERLAY)
		return json_sprintf("Nothing needs draining. %s",
		                    kinds[fault->diagnosis.kind].check);
	if (fault_is_of_traffic(fault)) {
		say_relief(&sentence, reporter->topology, fault);
		return json_sprintf("%s. %s", sentence.text, what_to_check(fault));
	}
	if (drain_assess(reporter->topology, reporter->tiers, &fault->suspects, accused, &drain))
		return NULL;
	say(&sentence, "%s", fault->warning ? "Plan a repair before it gets worse. " : "");
	if (first.type == COMPONENT_NIC || first.type == COMPONENT_HOST)
		say_move(&sentence, reporter->topology, first);
	else if (drain.node == NONE ||
	         (first.type == COMPONENT_SWITCH && !reporter->tiers[first.id]))
		say(&sentence,
		    "Move jobs off its hosts before any drain, which would cut them off");
	else if (any_joins_a_host(reporter->topology, &fault->suspects))
		say(&sentence,
		    "Do not drain them all: that would cut off a NIC. Test them one at a time");
	else
		say_drain(&sentence, reporter, &fault->suspects, &drain);
	say(&sentence, ". %s", what_to_check(fault));
	return json_string(sentence.text);
}

/* Adds a sentence if there is anything to tell. */
#define tell(list, when, ...) ((when) ? report_append(list, json_sprintf(__VA_ARGS__)) : (list))

static const char *harm_word(const struct fault *fault)
{
	if (fault->diagnosis.kind == KIND_LATENCY ||
	    (fault_is_of_traffic(fault) && fault->diagnosis.detail))
		return "slow";
	return fault->diagnosis.kind == KIND_CORRUPTION ? "damaged or lost" : "lost";
}

static json_t *tell_of_kind(json_t *list, const struct topology *topology,
                            const struct fault *fault)
{
	const struct proof *proof = &fault->proof;

	list = tell(list, proof->damaged,
	            "%u were intact in the copy before it and altered after it; %u of these were "
	            "bounces that came back altered themselves.",
	            proof->damaged, proof->damaged_bounces);
	list = tell(list, proof->clocked,
	            "For %u of the slow probes, the switches' own clocks place the delay here.",
	            proof->clocked);
	list = tell(list, proof->avoided,
	            "%u new five-tuples were free to take it, and all took its siblings.",
	            proof->avoided);
	list = tell(list, proof->container_misses,
	            "The container had answered before. It then missed %u probes, each sent "
	            "together with one that its host NIC answered.",
	            proof->container_misses);
	list = tell(list, proof->witnesses, "The copies of %u probes show it.", proof->witnesses);
	for (unsigned i = 0; i < fault->n_strays; i++)
		list = report_append(list, json_sprintf("Probes went straight from %s to %s, over "
		                                        "a cable that the topology lacks.",
		                                        topology->nodes[fault->strays[i].from].name,
		                                        topology->nodes[fault->strays[i].to].name));
	return list;
}

json_t *report_evidence(const struct reporter *reporter, const struct fault *fault)
{
	const char *blind = fault_accuses(fault) ? NULL : words_for_blindness(fault)->evidence;
	const struct proof *proof = &fault->proof;
	uint32_t retries = proof->retries_lost + proof->retries_answered;
	char first[COMPONENT_TEXT_SIZE];
	json_t *list = json_array();

	list = tell(list, blind, "%s for at least %u s.", blind, (unsigned)(SILENCE_NS / NS_PER_S));
	list = tell(list, proof->lost, "%u of %u probes through %s were %s.", proof->lost,
	            proof->lost + proof->passed,
	            component_text(reporter->topology,
	                           fault_is_of_traffic(fault) ? fault->probed_at
	                                                      : fault->suspects.list[0],
	                           first),
	            harm_word(fault));
	list = tell_of_kind(list, reporter->topology, fault);
	list = tell(list, proof->lost_in_burst,
	            "%u of them came after it was first suspected, in the confirming burst.",
	            proof->lost_in_burst);
	list = tell(list, retries, "%u of %u lost probes that were sent again were lost again.",
	            proof->retries_lost, retries);
	list = tell(list, proof->siblings_passed,
	            "Meanwhile %u probes passed the other links of the same switch.",
	            proof->siblings_passed);
	list = tell(
		list, proof->lost_unseen,
		"For %u of the lost probes the copies stopped earlier, so their remembered paths "
		"place them here.",
		proof->lost_unseen);
	list = tell(list, fault_is_mass_outage(fault),
	            "No probe passes them and no copy comes from them, while the switches before "
	            "them work. The suspects are %u of these %u.",
	            fault->suspects.count, fault->extent.switches + fault->extent.hosts);
	list = report_quotes(list, reporter->topology, fault);
	list = tell(list, is_ambiguous(fault),
	            "The probes and their copies cannot tell these %u suspects apart.",
	            fault->suspects.count);
	return tell(list, !fault_accuses(fault),
	            "This limits what Faultline can see, and accuses no part of the fabric.");
}
