#include <errno.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/counter_print.h"
#include "cli/gnmi_check.h"
#include "common/service/config.h"

static enum exit_status check_ports(const struct invocation *invocation,
                                    const struct topology *topology,
                                    const struct counter_settings *settings)
{
	uint32_t offset = 0, limit = UINT32_MAX;
	struct port_query query = {.rising = command_value(invocation, "rising") != NULL};
	struct error error;

	if (port_query_place(&query, topology, command_value(invocation, "device"),
	                     command_value(invocation, "port"), &error) ||
	    command_uint(invocation, "offset", 0, UINT32_MAX, &offset, &error) ||
	    command_uint(invocation, "limit", 0, UINT32_MAX, &limit, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	query.offset = offset;
	query.limit = limit;
	return gnmi_check_ports(command_value(invocation, "gnmi"), topology, settings, &query,
	                        command_value(invocation, "json") != NULL);
}

static enum exit_status check_with_config(const struct invocation *invocation, const char *path)
{
	struct error error;
	struct config *config = config_load(path, &error);
	enum exit_status status =
		config ? check_ports(invocation, config->topology, &config->counters.settings)
		       : command_fail(EXIT_USAGE, "%s", error.text);

	config_free(config);
	return status;
}

static enum exit_status check_with_topology(const struct invocation *invocation, const char *path)
{
	struct error error;
	struct topology *topology = topology_load(path, ADDRESSES_REQUIRED, &error);
	enum exit_status status = topology ? check_ports(invocation, topology, &COUNTER_DEFAULTS)
	                                   : command_fail(EXIT_USAGE, "%s", error.text);

	topology_free(topology);
	return status;
}

static enum exit_status check_alone(const struct invocation *invocation)
{
	static const char *const filters[] = {"device", "port", "rising", "limit", "offset"};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (command_value(invocation, filters[i]))
			return command_fail(EXIT_USAGE,
			                    "with --gnmi, --%s needs --topology FILE or -c FILE",
			                    filters[i]);
	return gnmi_check_values(command_value(invocation, "gnmi"),
	                         command_value(invocation, "json") != NULL);
}

static enum exit_status run_counters(const struct invocation *invocation)
{
	const char *config = command_value(invocation, "config");
	const char *topology = command_value(invocation, "topology");

	if (!command_value(invocation, "gnmi"))
		return topology ? command_fail(EXIT_USAGE, "--topology goes with --gnmi FILE")
		                : client_run(invocation, &(struct query){.route = "counters",
		                                                         .print = counter_print});
	if (command_value(invocation, "api"))
		return command_fail(EXIT_USAGE, "give either --gnmi or --api, not both");
	if (config && topology)
		return command_fail(EXIT_USAGE, "give either --topology or -c, not both");
	if (config)
		return check_with_config(invocation, config);
	return topology ? check_with_topology(invocation, topology) : check_alone(invocation);
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"device", 0, "NAME", "The ports of one switch or host"},
	{"port", 0, "DEVICE:PORT", "One port, with all its counters"},
	{"rising", 0, NULL, "Only ports whose errors or drops rose in the last minute"},
	CLIENT_PAGE_OPTIONS,
	{"gnmi", 0, "FILE",
         "Check what gnmic wrote (\"-\" is standard input), without the services"},
	{"topology", 0, "FILE", "With --gnmi: show the rates of this topology's ports"},
	{0},
};

const struct command counters_command = {
	.name = "counters",
	.summary = "List the ports' counters, from sFlow and gNMI",
	.details = "\"-\" is a counter that the device does not report, and \"?\" one that is "
		   "stale or was reset.\n"
		   "--gnmi alone lists the values that Faultline understands. With -c it also uses "
		   "the\n"
		   "configuration's topology, aliases and mappings.",
	.options = options,
	.run = run_counters,
};
