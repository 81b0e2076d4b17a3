/* Cumulus Linux 5: commands for NVUE. */
#include <stdio.h>

#include "cli/switches/gnmic.h"

#define ACL "FAULTLINE"

static void print_rule(const struct setup *setup, const struct session *session, unsigned number,
                       const char *field, const char *prefix)
{
	printf("nv set acl " ACL " rule %1$u match ip %2$s %3$s\n"
	       "nv set acl " ACL " rule %1$u action erspan source-ip %4$s\n"
	       "nv set acl " ACL " rule %1$u action erspan dest-ip %5$s\n",
	       number, field, prefix, setup->mirror_source, session->collector);
}

/* Packets that leave a bond can be mirrored only at its members. */
static const char *bound_at(const struct setup *setup, uint32_t i)
{
	return setup->egress ? setup_port(setup, i) : setup_interface(setup, i);
}

static void apply_mirror(const struct setup *setup)
{
	if (setup->sessions[0].shadow_dscp)
		puts("# Cumulus documents no way to select a mirror by DSCP or to limit its rate, "
		     "so shadow\n"
		     "# probes are not mirrored here.");
	if (setup->n_sessions > 1)
		puts("# Spectrum-1 has one mirror destination in atomic mode, and later ASICs have "
		     "four.");
	puts("# The switch sends no ARP for a mirror's next hop: if no copies come, ping the "
	     "collector\n"
	     "# from the switch that it is cabled to.");
	if (setup->ipv6)
		puts("# The manual shows this action in IPv4 ACLs only.");
	printf("nv set acl " ACL " type %s\n", setup->ipv6 ? "ipv6" : "ipv4");
	for (unsigned i = 0; i < setup->n_sessions; i++) {
		const struct session *session = &setup->sessions[i];

		print_rule(setup, session, 10 * i + 1, "source-ip", session->prober);
		print_rule(setup, session, 10 * i + 2, "dest-ip", session->prober);
		if (*session->sources)
			print_rule(setup, session, 10 * i + 3, "source-ip", session->sources);
	}
	for (uint32_t i = 0; i < setup->node->n_links; i++)
		if (bound_at(setup, i))
			printf("nv set interface %s acl " ACL " %s\n", bound_at(setup, i),
			       setup->egress ? "outbound" : "inbound");
}

static void remove_mirror(const struct setup *setup)
{
	for (uint32_t i = 0; i < setup->node->n_links; i++)
		if (bound_at(setup, i))
			printf("nv unset interface %s acl " ACL "\n", bound_at(setup, i));
	puts("nv unset acl " ACL);
}

static void explain_decap(const struct setup *setup)
{
	(void)setup;
	puts("# Cumulus documents no decapsulation of IP-in-IP in hardware. Set this switch's "
	     "\"decap\"\n"
	     "# to false in the topology; `faultline topology check` then says what no probe can "
	     "reach.");
}

static void apply_sflow(const struct setup *setup)
{
	printf("nv set system sflow collector %s port %d\n"
	       "nv set system sflow agent ip %s/%d\n"
	       "nv set system sflow poll-interval %d\n"
	       "nv set system sflow state enabled\n",
	       setup->sflow_to, SETUP_SFLOW_PORT, setup->address, setup->ipv6 ? 128 : 32,
	       SETUP_POLL_S);
	for (uint32_t i = 0; i < setup->node->n_links; i++)
		printf("nv set interface %s sflow sample-rate %u\n", setup_port(setup, i),
		       setup->wishes->sflow_one_in);
}

static void remove_sflow(const struct setup *setup)
{
	printf("nv unset system sflow collector %s\n"
	       "# With no other collector, NVUE wants this too: nv set system sflow state "
	       "disabled\n",
	       setup->sflow_to);
}

const struct platform cumulus_platform = {
	.name = "cumulus",
	.title = "Cumulus Linux 5",
	.mark = "#",
	.port_prefix = "swp",
	.usage = "Run each part in its switch's shell, and keep it with `nv config save`. After an "
		 "error: `nv config detach`.",
	/* Nothing is applied after a refusal: a rule without its match would mirror everything. */
	.opening = "(\nset -e",
	.closing = "nv config apply\n)",
	.binds_to_lags = true,
	.mirror = {apply_mirror, remove_mirror},
	.decap = {explain_decap, NULL},
	.sflow = {apply_sflow, remove_sflow},
	.gnmi_usage = "The switches need `nv set system gnmi-server state enabled` and a "
		      "listening-address.",
	.gnmi_port = 9339,
	.gnmi_values_per_port = 120,
	.subscriptions = openconfig_subscriptions,
};
