#include "cli/switches/gnmic.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/switches/estimate.h"

#define DEFAULT_FILE "/var/log/gnmic.json"

const struct subscription openconfig_subscriptions[] = {
	{"ports", NULL, "/interfaces/interface/state"},
	{"ethernet", NULL, "/interfaces/interface/ethernet/state"},
	{"queues", NULL, "/qos/interfaces/interface/output/queues/queue/state"},
	{"fec", NULL, "/components/component/transceiver/state"},
	{"optics", NULL,
         "/components/component/transceiver/physical-channels/channel/state/input-power"},
	{0}};

const struct subscription sonic_subscriptions[] = {
	{"ports", "COUNTERS_DB", "COUNTERS/Ethernet*"},
	{"queues", "COUNTERS_DB", "COUNTERS/Ethernet*/Queues"},
	{"watchdog", "COUNTERS_DB", "COUNTERS/Ethernet*/Pfcwd"},
	{"state", "APPL_DB", "PORT_TABLE"},
	{0}};

/* A string in JSON is one in YAML too. */
static void print_string(const char *text)
{
	json_t *string = json_string(text);

	json_dumpf(string, stdout, JSON_ENCODE_ANY);
	json_decref(string);
}

static bool is_host_name(const char *name)
{
	if (!isalnum((unsigned char)*name))
		return false;
	while (isalnum((unsigned char)*name) || *name == '.' || *name == '-')
		name++;
	return !*name;
}

/* The collector knows a switch by either. */
static void print_target(const struct node *node, unsigned port)
{
	char address[SETUP_TEXT_SIZE];

	if (is_host_name(node->name)) {
		printf("  \"%s:%u\": {}\n", node->name, port);
		return;
	}
	address_text(node->address, address);
	printf(address_is_ipv6(node->address) ? "  \"[%s]:%u\": {} # " : "  \"%s:%u\": {} # ",
	       address, port);
	setup_print_name(node->name);
	putchar('\n');
}

static void print_subscription(const struct subscription *subscription)
{
	printf("  faultline-%s:\n    paths: [\"%s\"]\n", subscription->name, subscription->path);
	if (subscription->database)
		printf("    target: %s\n", subscription->database);
	printf("    mode: stream\n    stream-mode: sample\n    sample-interval: %ds\n",
	       SETUP_POLL_S);
}

static void print_output(const struct counters_config *counters)
{
	const struct gnmi_input *input = counters->n_inputs ? &counters->inputs[0] : NULL;

	puts("outputs:\n  faultline:\n    format: event");
	if (input && input->kind == GNMI_KAFKA) {
		fputs("    # Add the brokers' tls and sasl settings, if they have any.\n"
		      "    type: kafka\n    insert-key: true\n    address: ",
		      stdout);
		print_string(
			json_string_value(json_object_get(input->properties, "bootstrap.servers")));
		fputs("\n    topic: ", stdout);
	} else {
		if (!input)
			puts("    # Add to Faultline's configuration: \"counters\": {\"gnmi\": "
			     "[{\"file\": \"" DEFAULT_FILE "\"}]}");
		if (!input || input->kind == GNMI_FILE)
			puts("    rotation: {max-size: 100, max-backups: 1}");
		fputs("    type: file\n    filename: ", stdout);
	}
	print_string(input ? input->name : DEFAULT_FILE);
	putchar('\n');
}

void gnmic_print(const struct config *config, const struct platform *platform, const bool *chosen)
{
	const struct topology *topology = config->topology;
	uint32_t n_ports = 0;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		n_ports += chosen[node] ? topology->nodes[node].n_links : 0;
	printf("# Faultline's subscription to %s. This was not run on hardware, nor with gnmic.\n"
	       "# Run `gnmic --config FILE subscribe` with GNMIC_USERNAME and GNMIC_PASSWORD set.\n"
	       "# Add tls-ca, or skip-verify or insecure, to suit the switches. To remove it, stop "
	       "gnmic.\n"
	       "# %s\n",
	       platform->title, platform->gnmi_usage);
	estimate_print_gnmi(n_ports, platform->gnmi_values_per_port, "#");
	puts("targets:");
	for (uint32_t node = 0; node < topology->n_switches; node++)
		if (chosen[node])
			print_target(&topology->nodes[node], platform->gnmi_port);
	puts("# One for each path, so that a path which a switch lacks costs no "
	     "other.\nsubscriptions:");
	for (const struct subscription *each = platform->subscriptions; each->path; each++)
		print_subscription(each);
	print_output(&config->counters);
}
