#include "cli/fault_watch.h"

#include <stdio.h>

#include "cli/client.h"
#include "cli/fault_list.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "localizer/report/reporter.h"

#define WAIT_S "20"
#define RETRY_NS (NS_PER_S / 2)
#define FAULTS_LISTED "10000"

struct watch {
	const struct invocation *invocation;
	long long next;
	bool started;
	bool listed; /* the open faults as of `next` have been shown */
	bool absent;
};

static const char *name_change(const json_t *fault, bool listing)
{
	if (json_is_string(json_object_get(fault, "closed_at")))
		return "closed";
	if (listing)
		return "open";
	return member_count(fault, "revision") == 1 ? "opened" : "revised";
}

static void show(const struct watch *watch, const json_t *faults, bool listing)
{
	char now[TIME_TEXT_SIZE], marks[FAULT_MARKS_SIZE];
	json_t *fault;
	size_t i;

	text_from_time(clock_to_unix_ns(clock_now_ns()), now);
	json_array_foreach(faults, i, fault) {
		if (command_value(watch->invocation, "json")) {
			json_dumpf(fault, stdout, REPORT_DUMP_FLAGS);
			putchar('\n');
		} else {
			client_say("%s  %lld %s%s  %s: %s", now, member_count(fault, "id"),
			           name_change(fault, listing), fault_marks(fault, marks),
			           member_text(fault, "kind"), member_text(fault, "summary"));
		}
	}
}

/* Takes the parameters. *answer stays NULL while the localizer is away. */
static enum exit_status ask(struct watch *watch, const char *route, json_t *parameters,
                            json_t **answer)
{
	static const char *const filters[] = {"device", "port", "job", "kind"};
	bool absent = false;

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const char *value = command_value(watch->invocation, filters[i]);

		if (value)
			json_object_set_new(parameters, filters[i], json_string_nocheck(value));
	}

	enum exit_status status = client_run(
		watch->invocation, &(struct query){.route = route,
	                                           .parameters = parameters,
	                                           .options_in_body = true,
	                                           .answer = answer,
	                                           .absent = watch->started ? &absent : NULL});

	json_decref(parameters);
	if (absent != watch->absent)
		fputs(absent ? "faultline: the localizer is away or busy; trying again\n"
		             : "faultline: following again\n",
		      stderr);
	watch->absent = absent;
	return status;
}

static enum exit_status list_open(struct watch *watch)
{
	json_t *answer = NULL;
	enum exit_status status =
		ask(watch, "faults", json_pack("{ss}", "limit", FAULTS_LISTED), &answer);
	json_t *faults = json_object_get(answer, "faults");

	watch->listed = answer != NULL;
	if (answer && !json_array_size(faults))
		fputs("faultline: no faults are open; waiting for news\n", stderr);
	show(watch, faults, true);
	json_decref(answer);
	return status;
}

static enum exit_status follow(struct watch *watch)
{
	json_t *answer = NULL;
	/* A wait would put off the news that the localizer is back. */
	json_t *parameters =
		watch->started ? json_pack("{so ss}", "after", json_sprintf("%lld", watch->next),
	                                   "wait", watch->absent ? "0" : WAIT_S)
			       : json_object();
	enum exit_status status = ask(watch, "events", parameters, &answer);

	if (!answer)
		return status;
	watch->started = true;
	watch->next = member_count(answer, "next");
	show(watch, json_object_get(answer, "events"), false);
	if (json_is_true(json_object_get(answer, "missed"))) {
		fputs("faultline: some changes are no longer kept; the open faults follow\n",
		      stderr);
		watch->listed = false;
	}
	json_decref(answer);
	return status;
}

enum exit_status fault_watch(const struct invocation *invocation)
{
	static const char *const unfit[] = {"state", "since",  "until", "sort",
	                                    "limit", "offset", "before"};
	struct watch watch = {.invocation = invocation};
	enum exit_status status = EXIT_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		if (command_value(invocation, unfit[i]))
			return command_fail(
				EXIT_USAGE,
				"--watch follows what happens from now on; leave out --%s",
				unfit[i]);
	/* The place in the feed is taken before the list, so that no change falls between them. */
	while (status == EXIT_DONE && fflush(stdout) == 0) {
		status = watch.started && !watch.listed ? list_open(&watch) : follow(&watch);
		if (watch.absent)
			clock_sleep_ns(RETRY_NS);
	}
	return status;
}
