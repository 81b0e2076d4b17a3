/* Arista EOS: lines for a configuration session. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/switches/gnmic.h"

static const char *family(const struct setup *setup)
{
	return setup->ipv6 ? "ipv6" : "ip";
}

static void print_access_list(const struct setup *setup, const struct session *session)
{
	const char *ip = family(setup);

	printf("%s access-list %s\n", ip, session->name);
	printf("   10 permit %s %s any\n", ip, session->prober);
	printf("   20 permit %s any %s\n", ip, session->prober);
	if (*session->sources)
		printf("   30 permit %s %s any\n", ip, session->sources);
	if (session->shadow_dscp)
		printf("   40 permit %s any any dscp %u\n", ip, session->shadow_dscp);
	puts("   exit");
}

static void print_session(const struct setup *setup, const struct session *session)
{
	print_access_list(setup, session);
	if (session->cap_mbps)
		printf("! If the platform refuses this limit, abort, and do without shadow_dscp.\n"
		       "monitor session %s rate-limit per-%s-chip %" PRIu64 " mbps\n",
		       session->name, setup->egress ? "egress" : "ingress", session->cap_mbps);
	/* Each source names the list, so that a refused line cannot leave a port unfiltered. */
	for (uint32_t i = 0; i < setup->node->n_links; i++) {
		printf("monitor session %s source %s %s %s access-group %s", session->name,
		       setup_port(setup, i), setup->egress ? "tx" : "rx", family(setup),
		       session->name);
		if (setup->n_sessions > 1)
			printf(" priority %td", session - setup->sessions + 1);
		putchar('\n');
	}
	printf("monitor session %s destination tunnel mode gre source %s destination %s ttl %d "
	       "dscp %d\n",
	       session->name, setup->mirror_source, session->collector, SETUP_COPY_TTL,
	       SETUP_COPY_DSCP);
}

/* The session goes first, so that it is never without its list. */
static void remove_mirror(const struct setup *setup)
{
	for (unsigned i = 0; i < setup->n_sessions; i++)
		printf("no monitor session %s\nno %s access-list %s\n", setup->sessions[i].name,
		       family(setup), setup->sessions[i].name);
}

static void apply_mirror(const struct setup *setup)
{
	if (setup->copies_ipv6)
		puts("! No document that we found shows a mirror to an IPv6 address. If it is "
		     "refused, abort.");
	remove_mirror(setup);
	for (unsigned i = 0; i < setup->n_sessions; i++)
		print_session(setup, &setup->sessions[i]);
}

static void apply_decap(const struct setup *setup)
{
	printf("! Not every platform has decap groups. Without one, set \"decap\" to false in the "
	       "topology.\n"
	       "ip decap-group FAULTLINE\n   tunnel type ipip\n   tunnel decap-ip %s\n   exit\n",
	       setup->address);
}

static void remove_decap(const struct setup *setup)
{
	(void)setup;
	puts("no ip decap-group FAULTLINE");
}

static void apply_sflow(const struct setup *setup)
{
	printf("sflow sample %u\nsflow polling-interval %d\nsflow destination %s %d\nsflow source "
	       "%s\nsflow run\n",
	       setup->wishes->sflow_one_in, SETUP_POLL_S, setup->sflow_to, SETUP_SFLOW_PORT,
	       setup->address);
}

static void remove_sflow(const struct setup *setup)
{
	printf("no sflow destination %s %d\n! If no other destination remains: no sflow run\n",
	       setup->sflow_to, SETUP_SFLOW_PORT);
}

const struct platform eos_platform = {
	.name = "eos",
	.title = "Arista EOS",
	.mark = "!",
	.port_prefix = "Et",
	.usage = "Paste each part at its switch's enable prompt, and keep it with `write memory`.",
	.opening = "configure session",
	.closing = "commit",
	.mirrors_over_ipv6 = true,
	.mirror = {apply_mirror, remove_mirror},
	.decap = {apply_decap, remove_decap},
	.sflow = {apply_sflow, remove_sflow},
	.gnmi_usage = "The switches need `transport grpc default` under `management api gnmi`.",
	.gnmi_port = 6030,
	.gnmi_values_per_port = 120,
	.subscriptions = openconfig_subscriptions,
};
