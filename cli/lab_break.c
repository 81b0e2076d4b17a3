/* `faultline lab break` and `lab repair`. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/lab.h"
#include "common/base/text.h"
#include "lab/netns/faults.h"

#define DSCP_MAX 63
#define DELAY_MIN_US 100
#define DELAY_MAX_US 1000000
#define TRUNCATE_MIN_BYTES 54 /* the kernel keeps a packet's own headers */
#define CLOCK_MAX_PERCENT 1000
#define FLAP_MAX_MS 3600000

static int read_share(const struct invocation *invocation, const char *name, uint32_t *share,
                      struct error *error)
{
	const char *text = command_value(invocation, name);
	char *end = "";
	double parts = text ? round(strtod(text, &end) / 100 * SHARE_ALL) : SHARE_ALL;

	if ((*end && strcmp(end, "%") != 0) || !(parts >= 1 && parts <= SHARE_ALL))
		return error_set(error, EINVAL,
		                 "--%s takes a percentage from 0.0001 to 100, not \"%s\"", name,
		                 text);
	*share = (uint32_t)parts;
	return 0;
}

static int read_delay(const struct invocation *invocation, uint32_t *delay_us, struct error *error)
{
	const char *text = command_value(invocation, "delay");
	char *end;

	if (!text)
		return 0;

	double value = round(strtod(text, &end) * 1000);

	if (*end || !(value >= DELAY_MIN_US && value <= DELAY_MAX_US))
		return error_set(error, EINVAL,
		                 "--delay takes milliseconds from 0.1 to 1000, not \"%s\"", text);
	*delay_us = (uint32_t)value;
	return 0;
}

static int read_match(const struct invocation *invocation, const char *name, int max,
                      int32_t *match, struct error *error)
{
	const char *text = command_value(invocation, name);
	char *end;

	*match = MATCH_ANY;
	if (!text)
		return 0;

	long value = strtol(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);

	if (end == text || *end || value < 0 || value > max)
		return error_set(error, EINVAL,
		                 "--%s takes a number from 0 to %d (0x%x), not \"%s\"", name, max,
		                 max, text);
	*match = (int32_t)value;
	return 0;
}

static int read_effect(const struct invocation *invocation, enum fault_effect *effect,
                       struct error *error)
{
	static const char *const conditions[] = {"loss", "flows", "dscp", "pattern", "larger-than"};
	static const struct kind {
		const char *name;
		enum fault_effect effect;
		bool total;
	} kinds[] = {
		{"copies", EFFECT_DROP_COPIES, false}, {"corrupt", EFFECT_CORRUPT, false},
		{"loop", EFFECT_LOOP, false},          {"dead", EFFECT_DROP, true},
		{"down", EFFECT_DOWN, true},           {"delay", EFFECT_DELAY, false},
		{"swap", EFFECT_SWAP, true},           {"remark", EFFECT_REMARK, false},
		{"truncate", EFFECT_TRUNCATE, true},   {"clock", EFFECT_CLOCK, true},
		{"congest", EFFECT_CONGEST, true},
	};
	const struct kind *chosen = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!command_value(invocation, kinds[i].name))
			continue;
		if (chosen)
			return error_set(error, EINVAL,
			                 "--%s and --%s are two faults; give each its own command",
			                 chosen->name, kinds[i].name);
		chosen = &kinds[i];
	}
	for (size_t i = 0; chosen && chosen->total && i < ARRAY_SIZE(conditions); i++)
		if (command_value(invocation, conditions[i]))
			return error_set(error, EINVAL, "--%s strikes every packet; leave out --%s",
			                 chosen->name, conditions[i]);
	*effect = chosen ? chosen->effect : EFFECT_DROP;
	return 0;
}

static int read_fault(const struct invocation *invocation, struct lab_fault *fault,
                      struct error *error)
{
	struct fault_entry *entry = &fault->entry;

	*fault = (struct lab_fault){.swap_with = command_value(invocation, "swap"),
	                            .both = command_value(invocation, "both"),
	                            .dead = command_value(invocation, "dead")};
	if (read_effect(invocation, &entry->effect, error) ||
	    read_delay(invocation, &entry->delay_us, error) ||
	    read_share(invocation, "loss", &entry->share, error) ||
	    read_share(invocation, "flows", &entry->flows_share, error) ||
	    read_match(invocation, "dscp", DSCP_MAX, &entry->dscp, error) ||
	    read_match(invocation, "pattern", UINT8_MAX, &entry->pattern, error))
		return -EINVAL;
	if (command_uint(invocation, "remark", 0, DSCP_MAX, &entry->amount, error) ||
	    command_uint(invocation, "truncate", TRUNCATE_MIN_BYTES, PROBE_MTU_MAX, &entry->amount,
	                 error) ||
	    command_uint(invocation, "clock", 1, CLOCK_MAX_PERCENT, &entry->amount, error))
		return -EINVAL;
	if (command_uint(invocation, "flap", 1, FLAP_MAX_MS, &entry->flap_ms, error))
		return -EINVAL;
	if (entry->flap_ms && (entry->effect == EFFECT_DOWN || entry->effect == EFFECT_SWAP))
		return error_set(error, EINVAL,
		                 "routes cannot follow --flap; alternate `lab break --down` and "
		                 "`lab repair`");
	if (entry->flap_ms && entry->effect == EFFECT_CONGEST)
		return error_set(
			error, EINVAL,
			"a queue cannot follow --flap; alternate `lab break --congest` and "
			"`lab repair`");
	return command_uint(invocation, "larger-than", 1, PROBE_MTU_MAX, &entry->larger_than,
	                    error);
}

static void print_injection(const struct invocation *invocation, uint64_t injected_ns)
{
	char when[TIME_TEXT_SIZE];

	text_from_time(injected_ns, when);
	if (command_value(invocation, "json"))
		printf("{\"injected_at\": \"%s\", \"injected_ms\": %" PRIu64 "}\n", when,
		       injected_ns / NS_PER_MS);
	else
		printf("Broke %s at %s\n", invocation->operands[0], when);
}

static enum exit_status run_break(const struct invocation *invocation)
{
	struct lab_fault fault;
	uint64_t injected_ns;
	struct error error;
	struct lab lab;

	if (read_fault(invocation, &fault, &error))
		return lab_finish(-EINVAL, &error);

	int status = lab_open(&lab, lab_dir(invocation), &error);

	if (status == 0)
		status = lab_break(&lab, invocation->operands[0], &fault, &injected_ns, &error);
	lab_close(&lab);
	if (status == 0)
		print_injection(invocation, injected_ns);
	return lab_finish(status, &error);
}

static enum exit_status run_repair(const struct invocation *invocation)
{
	unsigned repaired;
	struct error error;
	struct lab lab;
	int status = lab_open(&lab, lab_dir(invocation), &error);

	if (status == 0)
		status = lab_repair(&lab, invocation->operands[0], &repaired, &error);
	lab_close(&lab);
	if (status == 0)
		printf("Repaired %u fault%s\n", repaired, repaired == 1 ? "" : "s");
	return lab_finish(status, &error);
}

static const struct command_option break_options[] = {
	LAB_DIR_OPTION,
	{"loss", 0, "PERCENT", "Strike only this share of the packets, at random"},
	{"flows", 0, "PERCENT", "Strike only this share of the five-tuples"},
	{"larger-than", 0, "BYTES", "Strike only IP packets larger than this"},
	{"dscp", 0, "N", "Strike only this class"},
	{"pattern", 0, "BYTE", "Strike only payloads filled with this byte, such as 0xaa"},
	{"flap", 0, "MS", "Strike for this long, rest as long, and so on"},
	{"both", 0, NULL, "Strike both directions of the link"},
	{"corrupt", 0, NULL, "Flip a bit of the payload instead of dropping"},
	{"delay", 0, "MS", "Hold packets back instead of dropping them"},
	{"congest", 0, NULL, "Leave the link a quarter of its speed; needs `lab up --link-mbps`"},
	{"loop", 0, NULL, "Make the next switch send packets back"},
	{"copies", 0, NULL, "Drop only the switch's own mirror copies"},
	{"remark", 0, "DSCP", "Rewrite the class instead of dropping"},
	{"truncate", 0, "BYTES", "Cut the switch's mirror copies to this much of each frame"},
	{"clock", 0, "PERCENT", "Run the clock that stamps the switch's copies at this speed"},
	{"dead", 0, NULL, "Let nothing into or out of the switch; routes stay"},
	{"down", 0, NULL, "Let nothing pass, and route around it"},
	{"swap", 0, "PORT", "Trade far ends with this port's cable; routes follow"},
	{"json", 0, NULL, "Print the time of injection as JSON"},
	{0},
};

const struct command lab_break_command = {
	.name = "lab break",
	.operands = "TARGET",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Cause a fault in the lab",
	.details = "TARGET is switch:port (the link leaving it), host:nic, a host, a switch,\n"
		   "or a container such as gpu01/c0.\n"
		   "Without options it silently drops every packet. Faults add up until repaired.",
	.options = break_options,
	.run = run_break,
};

static const struct command_option repair_options[] = {LAB_DIR_OPTION, {0}};

const struct command lab_repair_command = {
	.name = "lab repair",
	.operands = "[TARGET]",
	.max_operands = 1,
	.summary = "Remove the lab's faults, or those of one target",
	.options = repair_options,
	.run = run_repair,
};
