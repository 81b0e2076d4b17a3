/* `faultline apply`: carries the localizer's orders to the operator's hook, and reports back. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/api_line.h"
#include "cli/api_peer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/hook.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define POLL_NS (50 * NS_PER_MS)
#define RETRY_NS (250 * NS_PER_MS)
#define REPORT_PATIENCE_S 600
/* Once asked to stop, it waits only as long as a localizer's restart may take. */
#define PARTING_PATIENCE_S 15
#define TIMEOUT_DEFAULT_S 10
#define TIMEOUT_MAX_S 600
#define NO_TROUBLE (-1)

struct applier {
	char *const *hook;
	uint32_t timeout_s;
	bool json;
	const char *url;
	struct api_line *line;
	json_t *claim;
	sigset_t stop_signals; /* blocked, so that they never interrupt an order */
	bool stopping;
	long trouble; /* the HTTP status of the outage that was logged, 0 for none, or NO_TROUBLE */
};

/* Returns early when asked to stop. */
static void rest(struct applier *applier, uint64_t duration_ns)
{
	if (sigtimedwait(&applier->stop_signals, NULL, &(struct timespec){.tv_nsec = duration_ns}) >
	    0)
		applier->stopping = true;
}

/* One line for an outage, and another only if its cause changes. */
static void note_trouble(struct applier *applier, long status, const struct error *error)
{
	if (applier->trouble != status)
		log_warning("%s; trying again", error->text);
	applier->trouble = status;
}

static void note_contact(struct applier *applier)
{
	if (applier->trouble != NO_TROUBLE)
		log_info("%s answers again", applier->url);
	applier->trouble = NO_TROUBLE;
}

static bool holds_order(const json_t *answer)
{
	const json_t *order = json_object_get(answer, "order");

	return json_is_integer(json_object_get(answer, "ticket")) &&
	       json_is_string(json_object_get(order, "operation")) &&
	       json_is_object(json_object_get(order, "action"));
}

/* Returns an answer with an order and its ticket, or NULL. */
static json_t *claim(struct applier *applier)
{
	struct error error;
	json_t *answer;
	long status =
		api_line_post(applier->line, "actions/claim", applier->claim, &answer, &error);

	if (status == 200 &&
	    (holds_order(answer) || json_is_null(json_object_get(answer, "order")))) {
		note_contact(applier);
		if (holds_order(answer))
			return answer;
	} else {
		if (status / 100 == 2)
			error_format(&error, "%s answered, but not as Faultline does",
			             applier->url);
		note_trouble(applier, status, &error);
	}
	json_decref(answer);
	return NULL;
}

/* A token may be refused while the localizer's is being replaced. */
static bool is_worth_retrying(long status)
{
	return status == 0 || status == 401 || status == 403 || status == 408 || status == 429 ||
	       status >= 500;
}

/* Returns the status of the last try. */
static long deliver(struct applier *applier, const json_t *body, struct error *error)
{
	uint64_t deadline_ns = clock_now_ns() + REPORT_PATIENCE_S * NS_PER_S;

	for (;; rest(applier, RETRY_NS)) {
		json_t *answer;
		long status = api_line_post(applier->line, "actions/report", body, &answer, error);
		uint64_t now_ns = clock_now_ns();

		json_decref(answer);
		if (!is_worth_retrying(status)) {
			note_contact(applier);
			return status;
		}
		note_trouble(applier, status, error);
		if (applier->stopping)
			deadline_ns = MIN_OF(deadline_ns, now_ns + PARTING_PATIENCE_S * NS_PER_S);
		if (now_ns >= deadline_ns)
			return status;
	}
}

/* Returns whether the localizer took it. */
static bool report(struct applier *applier, json_int_t ticket, const struct hook_outcome *outcome)
{
	json_t *body = json_pack("{sI ss ss}", "ticket", ticket, "result",
	                         hook_result_names[outcome->result], "message", outcome->message);
	struct error error;
	long status = deliver(applier, body, &error);

	json_decref(body);
	if (status == 404 || status == 409)
		log_warning("ticket %lld has lapsed: %s", ticket, error.text);
	else if (status / 100 != 2)
		log_error("ticket %lld is left unreported: %s", ticket, error.text);
	return status / 100 == 2;
}

static void carry_out(const struct applier *applier, const json_t *order,
                      struct hook_outcome *outcome)
{
	char *text = json_dumps(order, JSON_COMPACT);

	if (!text) {
		*outcome = (struct hook_outcome){HOOK_REFUSED, "no memory for the order"};
		return;
	}

	size_t bytes = strlen(text);

	/* The shell's `read` wants a whole line. */
	text[bytes] = '\n';
	hook_run(applier->hook, text, bytes + 1, applier->timeout_s, outcome);
	free(text);
}

static void log_order(const json_t *answer, const struct hook_outcome *outcome, double seconds)
{
	const json_t *order = json_object_get(answer, "order");
	const json_t *action = json_object_get(order, "action");

	log_info("ticket %lld, %.40s of action %lld (%.300s): %s in %.2f s: %s",
	         member_count(answer, "ticket"), member_text(order, "operation"),
	         member_count(action, "id"), member_text(action, "summary"),
	         hook_result_names[outcome->result], seconds, outcome->message);
}

static void print_order(const json_t *answer, const struct hook_outcome *outcome, double seconds,
                        bool reported)
{
	const json_t *order = json_object_get(answer, "order");
	const json_t *action = json_object_get(order, "action");
	json_t *line = json_pack(
		"{sO sO s{sO? sO? sO?} ss ss sf sb}", "ticket", json_object_get(answer, "ticket"),
		"operation", json_object_get(order, "operation"), "action", "id",
		json_object_get(action, "id"), "kind", json_object_get(action, "kind"), "summary",
		json_object_get(action, "summary"), "result", hook_result_names[outcome->result],
		"message", outcome->message, "seconds", seconds, "reported", reported);

	if (json_dumpf(line, stdout, JSON_REAL_PRECISION(6)) == 0)
		putchar('\n');
	fflush(stdout);
	json_decref(line);
}

static enum hook_result handle(struct applier *applier, const json_t *answer)
{
	uint64_t began_ns = clock_now_ns();
	struct hook_outcome outcome;

	carry_out(applier, json_object_get(answer, "order"), &outcome);

	double seconds = (double)(clock_now_ns() - began_ns) / NS_PER_S;

	log_order(answer, &outcome, seconds);

	bool reported = report(applier, member_count(answer, "ticket"), &outcome);

	if (applier->json)
		print_order(answer, &outcome, seconds, reported);
	return outcome.result;
}

static enum exit_status serve(struct applier *applier, bool once)
{
	while (!applier->stopping) {
		json_t *answer = claim(applier);

		if (!answer) {
			rest(applier, applier->trouble == NO_TROUBLE ? POLL_NS : RETRY_NS);
			continue;
		}

		enum hook_result result = handle(applier, answer);

		json_decref(answer);
		if (once)
			return result == HOOK_DONE ? EXIT_DONE : EXIT_FAILED;
		rest(applier, 0);
	}
	return EXIT_DONE;
}

static void hold_signals(struct applier *applier)
{
	sigemptyset(&applier->stop_signals);
	sigaddset(&applier->stop_signals, SIGTERM);
	sigaddset(&applier->stop_signals, SIGINT);
	sigaddset(&applier->stop_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &applier->stop_signals, NULL);
	/* A closed log must not end it between a hook and its report. */
	signal(SIGPIPE, SIG_IGN);
}

static json_t *describe_claim(uint32_t timeout_s)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, HOST_NAME_MAX);
	text_make_printable(host);
	return json_pack("{so si}", "by", json_sprintf("%s:%d", host, getpid()), "timeout_s",
	                 timeout_s);
}

static enum exit_status run_apply(const struct invocation *invocation)
{
	struct http_peer peer = {0};
	struct applier applier = {.hook = invocation->operands,
	                          .timeout_s = TIMEOUT_DEFAULT_S,
	                          .json = command_value(invocation, "json"),
	                          .url = peer.url,
	                          .trouble = NO_TROUBLE};
	struct error error;

	if (command_uint(invocation, "timeout", 1, TIMEOUT_MAX_S, &applier.timeout_s, &error) ||
	    hook_check(applier.hook[0], &error) || api_peer_find(invocation, &peer, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	hold_signals(&applier);
	applier.line = api_line_new(&peer);
	applier.claim = describe_claim(applier.timeout_s);

	enum exit_status status = applier.line && applier.claim
	                                  ? serve(&applier, command_value(invocation, "once"))
	                                  : command_fail(EXIT_FAILED, "out of memory");

	json_decref(applier.claim);
	api_line_free(applier.line);
	return status;
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"timeout", 0, "SECONDS", "Kill a hook that takes longer (default 10, at most 600)"},
	{"once", 0, NULL, "Exit after one order: with 0 if it was done, or else 1"},
	{0},
};

const struct command apply_command = {
	.name = "apply",
	.operands = "HOOK [ARGUMENT...]",
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.options_first = true,
	.summary = "Carry the localizer's steering orders to your hook",
	.details = "Runs HOOK for each order, without a shell, with the order as JSON on its "
		   "standard\n"
		   "input. It exits with 0 when done, or with 2 if it refuses and has changed "
		   "nothing.\n"
		   "Anything else is a failure. The last line of its standard error is reported.\n"
		   "With --json, each order's outcome is printed as a line.",
	.options = options,
	.run = run_apply,
};
