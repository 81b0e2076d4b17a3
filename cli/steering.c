/* faultline steering: its state, and the switch that stops all action. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/remark.h"
#include "cli/steering_print.h"
#include "common/base/text.h"
#include "common/service/clock.h"

#define WAIT_DEFAULT_S 60
#define WAIT_MAX_S 3600
#define POLL_NS (100 * NS_PER_MS)

static int print_status(json_t *steering)
{
	const json_t *applier = json_object_get(steering, "applier");

	steering_print(steering);
	printf("Actions: %lld advised, %lld waiting, %lld of at most %lld in force. "
	       "False interventions: %lld.\n",
	       member_count(steering, "advised"), member_count(steering, "waiting"),
	       member_count(steering, "active"), member_count(steering, "max_actions"),
	       member_count(steering, "false_interventions"));
	if (member_given(applier, "name"))
		client_say("`faultline apply` last asked for an order %.1f s ago, as %s.",
		           member_real(applier, "age_s"), member_text(applier, "name"));
	return 0;
}

/* Leaves the latest answer in *steering. Another action may prolong the hold-down, so it polls. */
static enum exit_status await_calm(const struct invocation *invocation, uint64_t seconds,
                                   json_t **steering)
{
	struct query query = {.route = "steering", .options_in_body = true, .answer = steering};
	uint64_t deadline_ns = clock_now_ns() + seconds * NS_PER_S;

	for (;;) {
		enum exit_status status = client_run(invocation, &query);

		if (status || !member_flag(*steering, "holding") || clock_now_ns() >= deadline_ns)
			return status;
		json_decref(*steering);
		*steering = NULL;
		clock_sleep_ns(POLL_NS);
	}
}

static enum exit_status run_status(const struct invocation *invocation)
{
	const char *bound = invocation->operands[0];
	bool waits = command_value(invocation, "wait");
	uint64_t seconds = waits ? WAIT_DEFAULT_S : 0;
	json_t *steering = NULL;

	if (bound && !waits)
		return command_fail(EXIT_USAGE, "SECONDS goes with --wait, as in --wait 30");
	if (bound && text_to_uint(bound, 0, WAIT_MAX_S, &seconds))
		return command_fail(EXIT_USAGE,
		                    "--wait takes whole seconds from 0 to %d, not \"%s\"",
		                    WAIT_MAX_S, bound);

	enum exit_status status = await_calm(invocation, seconds, &steering);

	if (status)
		return status;
	if (command_value(invocation, "json"))
		print_json_line(json_incref(steering));
	else
		print_status(steering);
	if (waits && member_flag(steering, "holding"))
		status = command_fail(EXIT_FAILED, "the hold-down is not over after %u s",
		                      (unsigned)seconds);
	json_decref(steering);
	return status;
}

static const struct command_option status_options[] = {
	CLIENT_OPTIONS,
	{"wait", 0, NULL, "First wait up to SECONDS (default 60) for the hold-down to end"},
	{0},
};

const struct command steering_status_command = {
	.name = "steering status",
	.operands = "[SECONDS]",
	.max_operands = 1,
	.summary = "Show steering's stage, hold-down and kill switch",
	.details =
		"A scheduler can run it with --wait before it starts a job. It then exits with 1\n"
		"if the fabric is still settling after SECONDS, which is at most 3600.",
	.options = status_options,
	.run = run_status,
};

static int print_switched(json_t *steering)
{
	steering_print(steering);
	if (member_flag(json_object_get(steering, "switch"), "stopped") &&
	    member_count(steering, "active"))
		puts("Actions in force stay so; `faultline action undo ID` takes one back.");
	return 0;
}

static enum exit_status set_switch(const struct invocation *invocation, bool stopped)
{
	const char *reason = command_value(invocation, "reason");

	return remark_post(invocation, (struct query){.route = "steering", .print = print_switched},
	                   json_pack("{sb ss ss}", "stopped", stopped, "by",
	                             remark_author(invocation), "reason", reason ? reason : ""));
}

static enum exit_status run_stop(const struct invocation *invocation)
{
	return set_switch(invocation, true);
}

static const struct command_option stop_options[] = {
	CLIENT_OPTIONS,
	REMARK_BY_OPTION,
	{"reason", 0, "TEXT", "Why"},
	{0},
};

const struct command steering_stop_command = {
	.name = "steering stop",
	.summary = "Stop all steering action; monitoring and advice go on",
	.details = "Actions in force stay, and can still be undone. It outlasts a restart.",
	.options = stop_options,
	.run = run_stop,
};

static enum exit_status run_resume(const struct invocation *invocation)
{
	return set_switch(invocation, false);
}

const struct command steering_resume_command = {
	.name = "steering resume",
	.summary = "Let steering act again, as far as its stage allows",
	.options = (const struct command_option[]){CLIENT_OPTIONS, REMARK_BY_OPTION, {0}},
	.run = run_resume,
};
