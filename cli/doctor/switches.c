#include "cli/doctor/switches.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/text.h"

/* Fewer probes than this could have been unlucky. */
#define ENOUGH 5
/* Far above any crystal's error. Queues on the way add the noise. */
#define CLOCK_ERROR_MAX 0.01
#define CLOCK_NOISE_NS 1e6
#define SEE_SETUP "`faultline switch-config --switch NAME` prints"

enum ailment {
	STRANGER,
	SILENT,
	MISSELECTED,
	MISREAD,
	UNKNOWN_FORMAT,
	CUT_SHORT,
	NOT_UNWRAPPED,
	NOT_ROUTED,
	REMARKED,
	CLOCK_WRONG,
	AILMENTS,
};

/* Within a stage, causes come before what they could explain. */
static const struct {
	enum stage stage;
	const char *text, *cure;
} ailments[AILMENTS] = {
	[STRANGER] = {STAGE_MIRRORS, "Copies come from addresses that no switch has",
                      "Make the mirror session's source the switch's `address`, or put the address "
                      "in the topology as its `mirror.source`"},
	[SILENT] = {STAGE_MIRRORS, "No mirror copy comes from",
                    "Apply the session and the ACL that " SEE_SETUP
                    ", and check the switch's route "
                    "to the collector, and `faultline faults`. If it cannot mirror, give it "
                    "\"mirror\": {\"format\": \"none\"} in the topology"},
	[MISSELECTED] = {STAGE_MIRRORS, "Copies hold other traffic, but no probe, from",
                         "Have the ACL select the prober's address, as " SEE_SETUP " it"},
	[MISREAD] = {STAGE_FORMAT, "Copies can be read only with another profile from",
                     "Make that the switch's `mirror` in the topology"},
	[UNKNOWN_FORMAT] = {STAGE_FORMAT, "Copies are in no known format from",
                            "Have the switch mirror as ERSPAN, or as Ethernet in GRE"},
	[CUT_SHORT] = {STAGE_FORMAT, "Copies end inside the probes' headers from",
                       "Have the mirror session keep at least 160 bytes"},
	[NOT_UNWRAPPED] = {STAGE_DECAPSULATION, "Tunnelled probes arrive but do not leave at",
                           "Apply the decapsulation that " SEE_SETUP ", or set \"decap\": false in "
                           "the topology"},
	[NOT_ROUTED] = {STAGE_DECAPSULATION, "No tunnelled probe is seen at or after",
                        "Check that the switch's `address` is routed, that ACLs pass IP-in-IP, and "
                        "that the switch decapsulates"},
	[REMARKED] =
		{STAGE_DSCP, "Probes leave their class",
                 "Have those ports trust DSCP and keep it, also after decapsulation. Until then "
                 "probes miss the queues and pauses that jobs meet"},
	[CLOCK_WRONG] =
		{STAGE_CLOCKS, "The clock in the copies runs at the wrong speed on",
                 "Set the granularity of the ERSPAN timestamps to what the header says, and "
                 "check the switch's PTP. Until then latency is not placed by hop there"},
};

struct census {
	struct roll ailing[AILMENTS];
	struct roll mute, unindexed, unstamped, thin; /* switches that lack something */
	unsigned long probes, copies, mirroring, decapsulating, timed;
};

static void examine_stream(struct census *census, const struct node *node,
                           const struct switch_sample *seen)
{
	if (seen->cut >= ENOUGH)
		roll_add(&census->ailing[CUT_SHORT], "%s (%u bytes)", node->name, seen->cut_bytes);
	if (seen->copies) {
		census->mirroring++;
		if (!seen->indexed)
			roll_add(&census->unindexed, "%s", node->name);
		if (!seen->stamps)
			roll_add(&census->unstamped, "%s", node->name);
	} else if (node->mirror.format == MIRROR_NONE) {
		roll_add(&census->mute, "%s", node->name);
	} else if (seen->has_profile && seen->profile.has_skip) {
		roll_add(&census->ailing[MISREAD], "%s {\"format\": \"gre\", \"skip\": %u}",
		         node->name, seen->profile.skip);
	} else if (seen->has_profile) {
		roll_add(&census->ailing[MISREAD], "%s {\"format\": \"auto\"}", node->name);
	} else if (seen->alien > seen->frames / 2) {
		roll_add(&census->ailing[UNKNOWN_FORMAT], "%s (GRE protocol 0x%04x)", node->name,
		         seen->gre_protocol);
	} else if (seen->cut < ENOUGH) {
		roll_add(&census->ailing[seen->frames ? MISSELECTED : SILENT], "%s", node->name);
	}
}

static void examine_tunnels(struct census *census, const struct node *node,
                            const struct switch_sample *seen)
{
	if (seen->unwrapped)
		census->decapsulating++;
	else if (seen->tunnels >= ENOUGH)
		roll_add(&census->ailing[seen->arrived ? NOT_UNWRAPPED : NOT_ROUTED], "%s",
		         node->name);
	else if (node->decap)
		roll_add(&census->thin, "%s", node->name);
}

static void examine_class(struct census *census, const struct topology *topology, const char *name,
                          const struct switch_sample *seen)
{
	const char *next = topology->nodes[seen->remarked_by].name;

	if (seen->remarked >= ENOUGH)
		roll_add(&census->ailing[REMARKED], "DSCP %u becomes %u between %s and %s",
		         seen->dscp_before, seen->dscp_after, name,
		         next == name ? "its hosts" : next);
}

static void examine_clock(struct census *census, const struct node *node,
                          const struct switch_sample *seen)
{
	if (seen->stamps < 4 * ENOUGH || !seen->early.at_ns || !seen->late.at_ns)
		return;

	double gained_ns = (double)(seen->late.ahead_ns - seen->early.ahead_ns);
	double span_ns = (double)(seen->late.at_ns - seen->early.at_ns);

	census->timed++;
	if (fabs(gained_ns) > CLOCK_ERROR_MAX * span_ns + CLOCK_NOISE_NS)
		roll_add(&census->ailing[CLOCK_WRONG], "%s (%.0f%%)", node->name,
		         100 * (1 + gained_ns / span_ns));
}

static bool examine_plane(struct census *census, const struct sample *sample)
{
	const struct topology *topology = sample->topology;
	bool *reached = plane_switches(sample->plane, topology);
	char text[IPV6_TEXT_SIZE];

	if (!reached)
		return false;
	census->probes += sample->n_probes;
	census->copies += sample->n_copies;
	for (const struct stranger *one = sample->strangers;
	     one < sample->strangers + sample->n_strangers; one++)
		roll_add(&census->ailing[STRANGER], "%s",
		         one->version == 6 ? text_from_ipv6(one->address, text)
		                           : text_from_ipv4(load_be32(one->address), text));
	examine_class(census, topology, "the prober", &sample->entry);
	for (uint32_t i = 0; i < topology->n_switches; i++) {
		if (!reached[i])
			continue;
		examine_stream(census, &topology->nodes[i], &sample->switches[i]);
		examine_tunnels(census, &topology->nodes[i], &sample->switches[i]);
		examine_class(census, topology, topology->nodes[i].name, &sample->switches[i]);
		examine_clock(census, &topology->nodes[i], &sample->switches[i]);
	}
	free(reached);
	return true;
}

static void note_lack(struct checkup *checkup, const char *what, struct roll *switches,
                      const char *disables, const char *cure)
{
	char feed[2 * sizeof(switches->text)] = "";

	text_append(feed, sizeof(feed), "%s from %s", what, roll_text(switches));
	if (switches->count)
		checkup_lack(checkup, feed, disables, cure);
}

static void note_sound_stages(struct checkup *checkup, struct census *census)
{
	checkup_note(checkup, STAGE_MIRRORS, FINDING_OK, NULL,
	             "%lu probes were sampled, with %lu copies", census->probes, census->copies);
	if (census->mirroring) {
		checkup_note(checkup, STAGE_FORMAT, FINDING_OK, NULL,
		             "The copies of %lu switches can be read", census->mirroring);
		checkup_note(checkup, STAGE_DSCP, FINDING_OK, NULL,
		             "Probes and replies keep their class");
	}
	if (census->thin.count)
		checkup_note(checkup, STAGE_DECAPSULATION, FINDING_WARNING, "Give more --seconds",
		             "Too few tunnelled probes were sampled for %s",
		             roll_text(&census->thin));
	checkup_note(checkup, STAGE_DECAPSULATION,
	             census->decapsulating ? FINDING_OK : FINDING_SKIPPED, NULL,
	             "%lu switches decapsulate", census->decapsulating);
	if (census->timed)
		checkup_note(checkup, STAGE_CLOCKS, FINDING_OK, NULL,
		             "The clocks of %lu switches keep pace with this machine's",
		             census->timed);
}

void switches_judge(struct checkup *checkup, const struct sample *samples, unsigned n_planes)
{
	struct census census = {0};

	for (unsigned i = 0; i < n_planes; i++)
		checkup->out_of_memory |= !examine_plane(&census, &samples[i]);
	for (enum ailment i = 0; i < AILMENTS; i++)
		if (census.ailing[i].count)
			checkup_note(checkup, ailments[i].stage,
			             i == STRANGER && !census.ailing[SILENT].count ? FINDING_WARNING
			                                                           : FINDING_WRONG,
			             ailments[i].cure, "%s: %s", ailments[i].text,
			             roll_text(&census.ailing[i]));
	note_sound_stages(checkup, &census);
	note_lack(checkup, "Mirror copies", &census.mute,
	          "Telling their links apart: a fault there has several suspects",
	          "Mirror on them, and remove \"format\": \"none\"");
	note_lack(checkup, "Port indexes", &census.unindexed,
	          "Telling parallel links apart without counters, and naming a miscabled port",
	          "Mirror as ERSPAN II or III, and give each port's `index` in the topology");
	note_lack(checkup, "Timestamps", &census.unstamped,
	          "Latency by hop; it is found from round trips instead", "Mirror as ERSPAN III");
}
