/* faultline switch-config: the commands that make the switches feed Faultline. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/switches/estimate.h"
#include "cli/switches/gnmic.h"

#define PLATFORMS "sonic|sonic-nvidia|eos|cumulus"
#define PORT_GBPS_DEFAULT 400
#define SFLOW_ONE_IN_MIN 16384
#define SFLOW_ONE_IN_MAX 8388608
#define ROCE_CAP_DEFAULT 10000
#define ROCE_CAP_MAX 1000000
#define ROCE_DEFAULT_TOTAL 500000 /* copies a second from all leaves */
#define ANY_ROCE (FEED_ROCE | FEED_NAKS)

struct request {
	const struct platform *platform;
	struct setup_wishes wishes;
	bool removal;
	struct survey survey;
	bool *chosen; /* by switch */
};

static int read_platform(const char *name, struct request *request, struct error *error)
{
	static const struct platform *const platforms[] = {&sonic_platform, &sonic_nvidia_platform,
	                                                   &eos_platform, &cumulus_platform};

	for (size_t i = 0; name && i < ARRAY_SIZE(platforms); i++) {
		if (strcasecmp(name, platforms[i]->name) == 0) {
			request->platform = platforms[i];
			return 0;
		}
	}
	return error_set(error, EINVAL, "give --platform one of " PLATFORMS);
}

static int read_feeds(const char *list, unsigned *feeds, struct error *error)
{
	static const char *const names[] = {"probes", "sflow", "roce", "naks"}; /* as enum feed */

	do {
		size_t length = strcspn(list, ","), i = 0;

		while (i < ARRAY_SIZE(names) &&
		       (strlen(names[i]) != length || strncasecmp(list, names[i], length) != 0))
			i++;
		if (i == ARRAY_SIZE(names))
			return error_set(
				error, EINVAL,
				"\"%.*s\" is no feed; --feeds takes probes, sflow, roce and naks",
				(int)length, list);
		*feeds |= 1U << i;
		list += length;
	} while (*list++);
	return 0;
}

static int read_wishes(const struct invocation *invocation, struct setup_wishes *wishes,
                       struct error *error)
{
	const char *feeds = command_value(invocation, "feeds");
	uint32_t address;

	*wishes = (struct setup_wishes){.port_gbps = PORT_GBPS_DEFAULT,
	                                .sflow_to = command_value(invocation, "sflow-to"),
	                                .table = command_value(invocation, "table")};
	if (read_feeds(feeds ? feeds : "probes", &wishes->feeds, error) ||
	    command_uint(invocation, "port-gbps", 1, 6400, &wishes->port_gbps, error) ||
	    command_uint(invocation, "roce-cap", 1, ROCE_CAP_MAX, &wishes->roce_cap, error))
		return -EINVAL;
	if (wishes->sflow_to && address_parse(wishes->sflow_to, &address))
		return error_set(error, EINVAL,
		                 "--sflow-to takes an address without a port, not \"%s\"",
		                 wishes->sflow_to);
	if (wishes->table &&
	    (!setup_is_plain(wishes->table) || strlen(wishes->table) > NAME_MAX_BYTES))
		return error_set(error, EINVAL, "--table takes a name such as EVERFLOW, not \"%s\"",
		                 wishes->table);
	wishes->sflow_one_in = MAX_OF(1000 * wishes->port_gbps, SFLOW_ONE_IN_MIN);
	return command_uint(invocation, "sflow-rate", SFLOW_ONE_IN_MIN, SFLOW_ONE_IN_MAX,
	                    &wishes->sflow_one_in, error);
}

static int choose(struct request *request, const char *pattern, struct error *error)
{
	const struct topology *topology = request->survey.config->topology;
	uint32_t exact = pattern ? topology_find_node(topology, pattern) : NONE;
	bool any = false;

	for (uint32_t node = 0; node < topology->n_switches; node++) {
		request->chosen[node] =
			exact != NONE
				? node == exact
				: !pattern || fnmatch(pattern, topology->nodes[node].name, 0) == 0;
		any |= request->chosen[node];
	}
	return any ? 0 : error_set(error, EINVAL, "the topology has no switch \"%s\"", pattern);
}

static int check_ports(const struct request *request, struct error *error)
{
	const struct topology *topology = request->survey.config->topology;
	char name[PORT_TEXT_SIZE];

	for (uint32_t id = 0; id < topology->n_links; id++) {
		const struct link *link = &topology->links[id];
		const char *lag =
			request->platform->binds_to_lags ? request->survey.lags.by_link[id] : NULL;
		bool odd_lag = lag && !setup_is_plain(lag);

		if (topology_is_switch(topology, link->from) && request->chosen[link->from] &&
		    (odd_lag || !setup_is_plain(link->port)))
			return error_set(
				error, EINVAL,
				"the %s \"%s\" cannot go into a command; name it as %s does, with "
				"a letter and then only letters, digits, '/', '.' and '_', or "
				"choose "
				"other switches with --switch",
				odd_lag ? "LAG of" : "port", topology_from_port(topology, id, name),
				request->platform->title);
	}
	return 0;
}

/* Why the switch gets no mirror, or NULL. */
static const char *mirror_obstacle(const struct platform *platform, const struct setup *setup)
{
	if (setup->node->mirror.format == MIRROR_NONE)
		return "the topology says that this switch cannot mirror";
	if (setup->copies_ipv6 && !platform->mirrors_over_ipv6)
		return "this platform cannot mirror to an IPv6 address; give the collector an IPv4 "
		       "one, and the switch \"mirror\": {\"source\": ADDRESS} in the topology";
	return NULL;
}

static bool mirrors_roce(const struct platform *platform, const struct setup *setup)
{
	return platform->selects_roce && setup->n_sessions && setup->n_gpu_ports &&
	       !mirror_obstacle(platform, setup);
}

/* The default cap depends on the whole fabric, so that it is the same with --switch. */
static void print_estimates(struct request *request)
{
	const struct platform *platform = request->platform;
	struct setup_wishes *wishes = &request->wishes;
	uint32_t n_switches = 0, n_ports = 0, n_leaves = 0, n_all_leaves = 0;
	struct setup setup = {0};

	for (uint32_t node = 0; node < request->survey.config->topology->n_switches; node++) {
		setup_init(&setup, &request->survey, node, wishes);
		n_all_leaves += setup.n_gpu_ports > 0;
		if (request->chosen[node] && setup.n_sessions) {
			n_switches++;
			n_ports += setup.node->n_links;
			n_leaves += mirrors_roce(platform, &setup);
		}
	}
	if (!wishes->roce_cap)
		wishes->roce_cap =
			MIN_OF(ROCE_DEFAULT_TOTAL / MAX_OF(n_all_leaves, 1), ROCE_CAP_DEFAULT);
	if (request->removal)
		return;
	if (wishes->feeds & FEED_PROBES)
		estimate_print_probes(&request->survey, platform->mark);
	if (wishes->feeds & FEED_SFLOW)
		estimate_print_sflow(n_switches, n_ports, wishes, platform->mark);
	if (wishes->feeds & ANY_ROCE && platform->selects_roce)
		estimate_print_roce(n_leaves, wishes, setup.ipv6, platform->mark);
	else if (wishes->feeds & ANY_ROCE)
		printf("%s RoCE: not printed. We know of no match on the RoCE opcode in this "
		       "platform's "
		       "mirrors,\n%s and UDP port 4791 alone would mirror all training traffic.\n",
		       platform->mark, platform->mark);
}

static void print_step(const struct request *request, const struct setup *setup,
                       const struct step *step, const char *title)
{
	void (*print)(const struct setup *) = request->removal ? step->remove : step->apply;

	if (print) {
		printf("%s -- %s\n", request->platform->mark, title);
		print(setup);
	}
}

static void print_probe_steps(const struct request *request, const struct setup *setup)
{
	const struct platform *platform = request->platform;
	const char *obstacle = mirror_obstacle(platform, setup);

	if (obstacle)
		printf("%s No mirror: %s.\n", platform->mark, obstacle);
	else
		print_step(request, setup, &platform->mirror, "Mirror of the probes");
	if (setup->node->decap)
		print_step(request, setup, &platform->decap, "Decapsulation");
	else if (!request->removal)
		printf("%s No decapsulation: the topology does not give this switch \"decap\".\n",
		       platform->mark);
}

static void print_switch(const struct request *request, const struct setup *setup)
{
	const struct platform *platform = request->platform;
	unsigned feeds = request->wishes.feeds;

	printf("\n%s ==== ", platform->mark);
	setup_print_name(setup->node->name);
	printf(", %s\n", setup->address);
	if (!setup->n_sessions) {
		printf("%s No prober reaches it; see `faultline topology check`.\n",
		       platform->mark);
		return;
	}
	if (strncasecmp(setup_port(setup, 0), platform->port_prefix,
	                strlen(platform->port_prefix)) != 0)
		printf("%s Warning: %s does not name its ports like %s.\n", platform->mark,
		       platform->title, setup_port(setup, 0));
	if (platform->opening)
		puts(platform->opening);
	if (feeds & FEED_PROBES)
		print_probe_steps(request, setup);
	if (feeds & FEED_SFLOW)
		print_step(request, setup, &platform->sflow, "sFlow");
	if (feeds & ANY_ROCE && mirrors_roce(platform, setup))
		print_step(request, setup, &platform->roce,
		           feeds & FEED_ROCE ? "Mirror of RoCE ACKs, NAKs and CNPs"
		                             : "Mirror of RoCE NAKs and CNPs");
	if (platform->closing)
		puts(platform->closing);
}

static int print_switches(struct request *request, struct error *error)
{
	const struct platform *platform = request->platform;
	const char *mark = platform->mark;
	struct setup setup;

	if (check_ports(request, error))
		return -EINVAL;
	printf("%s %s %s. This was not run on hardware: try it on one switch first.\n%s %s\n", mark,
	       request->removal ? "Removes Faultline's set-up from" : "Faultline's set-up for",
	       platform->title, mark, platform->usage);
	if (!request->removal)
		printf("%s With --remove, the same command prints the removal. For more feeds, see "
		       "--feeds "
		       "and --gnmic.\n",
		       mark);
	print_estimates(request);
	for (uint32_t node = 0; node < request->survey.config->topology->n_switches; node++) {
		if (request->chosen[node]) {
			setup_init(&setup, &request->survey, node, &request->wishes);
			print_switch(request, &setup);
		}
	}
	return 0;
}

static const char *config_path(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "config");

	return path ? path : CONFIG_DEFAULT_PATH;
}

static int serve(const struct invocation *invocation, const struct config *config,
                 struct request *request, struct error *error)
{
	request->chosen = calloc(config->topology->n_switches, sizeof(*request->chosen));
	if (!request->chosen)
		return error_set(error, ENOMEM, "out of memory");

	int status = survey_init(&request->survey, config_path(invocation), config, error);

	if (status)
		return status;
	if (choose(request, command_value(invocation, "switch"), error))
		return -EINVAL;
	if (!command_value(invocation, "gnmic"))
		return print_switches(request, error);
	gnmic_print(config, request->platform, request->chosen);
	return 0;
}

static enum exit_status run(const struct invocation *invocation)
{
	struct request request = {.removal = command_value(invocation, "remove")};
	struct error error;

	if (read_platform(command_value(invocation, "platform"), &request, &error) ||
	    read_wishes(invocation, &request.wishes, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	if (command_value(invocation, "gnmic") &&
	    (request.removal || command_value(invocation, "feeds")))
		return command_fail(
			EXIT_USAGE,
			"--gnmic prints a file of its own; leave out --feeds and --remove");
	if (request.wishes.table && request.platform->subscriptions != sonic_subscriptions)
		return command_fail(EXIT_USAGE, "--table is for SONiC only");

	struct config *config = config_load(config_path(invocation), &error);
	int status = config ? serve(invocation, config, &request, &error) : -EINVAL;

	free(request.chosen);
	survey_fini(&request.survey);
	config_free(config);
	return status ? command_fail(status == -EINVAL ? EXIT_USAGE : EXIT_FAILED, "%s", error.text)
	              : EXIT_DONE;
}

static const struct command_option options[] = {
	{"config", 'c', "FILE", "The configuration (default " CONFIG_DEFAULT_PATH ")"},
	{"platform", 0, PLATFORMS, "What the switches run; required"},
	{"switch", 0, "NAME", "Only this switch, or those that fit a pattern such as 'leaf*'"},
	{"feeds", 0, "LIST",
         "Any of probes (the default), sflow, roce, and naks for roce without ACKs"},
	{"remove", 0, NULL, "Print the removal of those feeds"},
	{"gnmic", 0, NULL, "Print a configuration for gnmic instead"},
	{"table", 0, "NAME", "SONiC: put the probes' rules into this existing mirror table"},
	{"port-gbps", 0, "N", "The ports' speed (default 400)"},
	{"sflow-rate", 0, "N", "Sample one packet in N (default: the speed in Mb/s)"},
	{"sflow-to", 0, "ADDRESS",
         "Where sFlow goes, on port 6343 (default: the collector's port)"},
	{"roce-cap", 0, "N",
         "RoCE copies a second from each leaf (default 10000, less above 50 leaves)"},
	{0}};

const struct command switch_config_command = {
	.name = "switch-config",
	.summary = "Print the switches' set-up for SONiC, Arista EOS or Cumulus",
	.details = "For each switch: a mirror session and an ACL for each probe server, and the\n"
		   "decapsulation. It contacts no switch. None of it was run on hardware.",
	.options = options,
	.run = run,
};
