/* faultline status and faultline links: what can be seen. */
#include <stdio.h>
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "common/base/text.h"

#define KAFKA_PATIENCE_S 5
#define NAMES_PER_LINE 6

static void add_percent(struct table *table, const json_t *object, const char *key)
{
	if (json_is_number(json_object_get(object, key)))
		table_cell(table, "%.1f%%", 100 * member_real(object, key));
	else
		table_cell(table, "-");
}

/* Lists the nonzero counts whose names hold one of the words, or all if there are none. */
static void list_counts(char *text, size_t size, json_t *counts, const char *const *words)
{
	const char *name;
	json_t *value;

	json_object_foreach(counts, name, value) {
		const char *const *word = words;

		while (word && *word && !strstr(name, *word))
			word++;
		if (json_integer_value(value) && (!word || *word))
			text_append(text, size, "%s%s %lld", text[0] ? ", " : "", name,
			            json_integer_value(value));
	}
}

static int print_services(const json_t *services)
{
	static const char *const trouble[] = {"drop", "miss",    "refused", "fail",
	                                      "gaps", "waiting", "_shed",   NULL};
	struct table *table = table_new("SERVICE\tPLANE\tSTATE\tPORT\tDROPS AND TROUBLE");
	json_t *service;
	size_t i;

	json_array_foreach(services, i, service) {
		char counts[1024] = "";

		list_counts(counts, sizeof(counts), json_object_get(service, "counters"), trouble);
		list_counts(counts, sizeof(counts), json_object_get(service, "drops"), NULL);
		if (json_object_get(service, "server"))
			table_cell(table, "%s on %s", member_text(service, "name"),
			           member_text(service, "server"));
		else
			table_cell(table, "%s", member_text(service, "name"));
		if (json_object_get(service, "plane"))
			table_cell(table, "%lld", member_count(service, "plane"));
		else
			table_cell(table, "-");
		table_cell(table, json_is_true(json_object_get(service, "up")) ? "up" : "DOWN");
		table_cell(table, "%s", member_text(service, "port"));
		table_cell(table, "%s", counts[0] ? counts : "none");
	}

	int status = table_print(table, stdout);

	table_free(table);
	return status;
}

static int print_servers(const json_t *servers)
{
	if (json_array_size(servers) == 0)
		return 0;

	struct table *table = table_new("PROBE SERVER\tPLANE\tSTATE\t>LINKS HELD\t>LAST REPORT");
	json_t *server;
	size_t i;

	json_array_foreach(servers, i, server) {
		table_cell(table, "%s", member_text(server, "name"));
		table_cell(table, "%lld", member_count(server, "plane"));
		table_cell(table, "%s", member_text(server, "state"));
		table_cell(table, "%lld", member_count(server, "links"));
		client_add_age(table, server);
	}

	int status = table_print(table, stdout);

	table_free(table);
	putchar('\n');
	return status;
}

static void print_overload(const json_t *services)
{
	json_t *service;
	size_t i;

	json_array_foreach(services, i, service) {
		long long level = member_count(json_object_get(service, "counters"), "shedding");

		if (level > 0 && level < 32 && json_is_true(json_object_get(service, "up")))
			printf("The collector of plane %lld is overloaded, and judges at most 1 "
			       "probe in %lld.\n"
			       "  Cure: give it a core of its own, raise collector.workers, or "
			       "lower prober.rate.\n\n",
			       member_count(service, "plane"), 1LL << level);
	}
}

static int print_streams(const json_t *mirrors)
{
	struct table *table = table_new("SWITCH\tMIRROR\tFORMAT\t>COPY LOSS\t>LAST COPY");
	json_t *streams = json_object_get(mirrors, "streams"), *stream;
	long long unlisted = member_count(mirrors, "total") - (long long)json_array_size(streams);
	size_t i;

	json_array_foreach(streams, i, stream) {
		table_cell(table, "%s", member_text(stream, "switch"));
		table_cell(table, "%s", member_text(stream, "state"));
		table_cell(table, "%s", member_text(stream, "format"));
		add_percent(table, stream, "copy_loss");
		client_add_age(table, stream);
	}

	int status = table_print(table, stdout);

	table_free(table);
	if (unlisted > 0)
		printf("%lld more switches; --limit shows them.\n", unlisted);
	return status;
}

static void print_unseen(const json_t *group)
{
	json_t *nics = json_object_get(group, "nics");
	long long count = member_count(group, "count"), listed = (long long)json_array_size(nics);

	printf("\nNICs not fully seen: %lld\n", count);
	for (long long first = 0; first < listed; first += NAMES_PER_LINE) {
		char line[2048] = " ";

		for (long long i = first; i < first + NAMES_PER_LINE && i < listed; i++)
			text_append(line, sizeof(line), " %s",
			            json_string_value(json_array_get(nics, i)));
		client_say("%s", line);
	}
	if (count > listed)
		printf("  and %lld more; --limit shows them\n", count - listed);
	client_say("  Why:  %s.", member_text(group, "reason"));
	client_say("  Cure: %s.", member_text(group, "cure"));
}

static void print_telemetry(const json_t *telemetry)
{
	static const char *const trouble[] = {"drop",  "refused", "evicted", "not_",
	                                      "early", "waiting", NULL};
	json_t *counters = json_object_get(telemetry, "counters"), *exporter;
	char counts[2048] = "", strangers[2048] = "";
	size_t i;

	if (!json_is_true(json_object_get(telemetry, "up"))) {
		puts("Flows   unknown: the collector does not report");
		return;
	}
	printf("Flows   %lld live, from %lld observations\n", member_count(counters, "flows"),
	       member_count(counters, "observations"));
	list_counts(counts, sizeof(counts), counters, trouble);
	list_counts(counts, sizeof(counts), json_object_get(telemetry, "drops"), NULL);
	if (counts[0])
		client_say("        Not metered or not kept: %s", counts);
	json_array_foreach(json_object_get(telemetry, "unknown_exporters"), i, exporter) {
		if (i <= NAMES_PER_LINE)
			text_append(strangers, sizeof(strangers), " %s",
			            i < NAMES_PER_LINE ? member_text(exporter, "address")
			                               : "and more; --json shows them");
	}
	if (strangers[0])
		client_say("        Exporters that are no switch's address in the topology:%s",
		           strangers);
}

static void print_port_counters(json_t *counts)
{
	static const char *const trouble[] = {
		"bad", "old", "unknown_device", "evictions", "dropped", "missed", NULL};
	char text[2048] = "";

	list_counts(text, sizeof(text), counts, trouble);
	if (member_count(counts, "readings") || text[0])
		printf("Ports   %lld readings of their counters\n",
		       member_count(counts, "readings"));
	if (text[0])
		client_say("        Not used or not kept: %s", text);
}

static void print_containers(const json_t *containers)
{
	long long answering = member_count(containers, "answering"),
		  silent = member_count(containers, "silent"),
		  unknown = member_count(containers, "unknown");
	const json_t *example = json_array_get(json_object_get(containers, "first_unknown"), 0);

	if (answering + silent + unknown)
		printf("        Containers: %lld answering, %lld silent, %lld unknown\n", answering,
		       silent, unknown);
	if (example)
		client_say("        No answer from %s of %s; check the routes to and from it",
		           member_text(example, "address"), member_text(example, "job"));
}

static void print_focus(const json_t *focus)
{
	json_t *job, *warning;
	size_t i, j;

	if (!member_count(focus, "total_jobs"))
		return;
	printf("Jobs    %lld running, whose links get %lld of %lld probes a second\n",
	       member_count(focus, "total_jobs"), member_count(focus, "job_rate"),
	       member_count(focus, "steady_rate"));
	print_containers(json_object_get(focus, "containers"));
	json_array_foreach(json_object_get(focus, "jobs"), i, job)
		json_array_foreach(json_object_get(job, "warnings"), j, warning)
			client_say("        %s: %s", member_text(job, "name"),
			           json_string_value(warning));
}

static void print_notifiers(const json_t *notifiers)
{
	json_t *notifier;
	size_t i;

	json_array_foreach(notifiers, i, notifier) {
		const json_t *counters = json_object_get(notifier, "counters");

		if (member_count(counters, "failing"))
			client_say("Notifier %s is failing, with %lld waiting; the localizer's log "
			           "says why",
			           member_text(notifier, "name"), member_count(counters, "queued"));
	}
}

static void print_kafka(const json_t *services)
{
	const json_t *localizer = json_array_get(services, json_array_size(services) - 1);
	const json_t *counters = json_object_get(localizer, "counters");

	if (member_count(counters, "kafka_silent_seconds") >= KAFKA_PATIENCE_S)
		client_say("No Kafka broker has answered for %lld s; the localizer's log says why",
		           member_count(counters, "kafka_silent_seconds"));
}

static int print_status(json_t *status)
{
	json_t *links = json_object_get(status, "links"), *nics = json_object_get(status, "nics");
	json_t *probes = json_object_get(status, "probes"), *group;
	size_t i;

	if (json_is_false(json_object_get(json_object_get(status, "history"), "ok")))
		client_say("History is degraded, and detection goes on: %s",
		           member_text(json_object_get(status, "history"), "problem"));
	if (json_is_false(json_object_get(json_object_get(status, "reload"), "ok")))
		client_say("The last reload was refused, and the old configuration stays: %s",
		           member_text(json_object_get(status, "reload"), "problem"));
	print_notifiers(json_object_get(status, "notifiers"));
	print_kafka(json_object_get(status, "services"));
	printf("Faults  %lld open\n", member_count(json_object_get(status, "faults"), "open"));
	printf("Links   %lld of %lld covered\n", member_count(links, "covered"),
	       member_count(links, "total"));
	printf("NICs    %lld of %lld covered\n", member_count(nics, "covered"),
	       member_count(nics, "total"));
	printf("Probes  %lld sent, %lld answered, %lld lost\n", member_count(probes, "sent"),
	       member_count(probes, "answered"), member_count(probes, "lost"));
	print_focus(json_object_get(status, "focus"));
	print_telemetry(json_object_get(status, "telemetry"));
	print_port_counters(json_object_get(status, "port_counters"));
	putchar('\n');

	int failed = print_servers(json_object_get(status, "servers"));

	failed |= print_services(json_object_get(status, "services"));

	putchar('\n');
	print_overload(json_object_get(status, "services"));
	if (!failed)
		failed = print_streams(json_object_get(status, "mirrors"));
	json_array_foreach(json_object_get(nics, "unseen"), i, group)
		print_unseen(group);
	return failed;
}

static enum exit_status run_status(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "status", .print = print_status});
}

const struct command status_command = {
	.name = "status",
	.summary = "Show the coverage, the services, and what cannot be seen",
	.options = (const struct command_option[]){CLIENT_OPTIONS,
                                                   {"limit", 0, "N",
                                                    "Name at most this many switches and NICs"},
                                                   {0}},
	.run = run_status,
};

static void add_link_note(struct table *table, const json_t *link)
{
	const char *warning = json_string_value(json_object_get(link, "warning"));

	if (warning && member_count(link, "fault"))
		table_cell(table, "fault %lld; counters: %s", member_count(link, "fault"), warning);
	else if (warning)
		table_cell(table, "counters: %s", warning);
	else if (member_count(link, "fault"))
		table_cell(table, "fault %lld", member_count(link, "fault"));
	else
		table_cell(table, "%s",
		           json_is_false(json_object_get(link, "exact"))
		                   ? "not told from its parallel links"
		                   : "");
}

static int print_links(json_t *answer)
{
	struct table *table = table_new("FROM\tTO\tSTATE\t>PROBES/S\t>DETECTS\t>LAST PASS\tNOTE");
	json_t *link;
	size_t i;

	json_array_foreach(json_object_get(answer, "links"), i, link) {
		table_cell(table, "%s", member_text(link, "from"));
		table_cell(table, "%s", member_text(link, "to"));
		table_cell(table, "%s", member_text(link, "state"));
		if (json_is_number(json_object_get(link, "probes_per_s")))
			table_cell(table, "%.1f", member_real(link, "probes_per_s"));
		else
			table_cell(table, "-");
		add_percent(table, link, "detectable_loss");
		client_add_age(table, link);
		add_link_note(table, link);
	}
	return client_print_list(table, answer, "links");
}

static enum exit_status run_links(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "links", .print = print_links});
}

static const struct command_option links_options[] = {
	CLIENT_OPTIONS,
	{"state", 0, "STATE", "Only unknown, healthy, suspect or faulty ones"},
	{"device", 0, "NAME", "The links of one switch or host, host links included"},
	CLIENT_PAGE_OPTIONS,
	{0},
};

const struct command links_command = {
	.name = "links",
	.summary = "List the directed links between switches, with their coverage",
	.details = "DETECTS estimates the smallest loss that the link's probes would expose in a "
		   "minute.",
	.options = links_options,
	.run = run_links,
};
