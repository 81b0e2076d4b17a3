/* SONiC: entries for CONFIG_DB, and the shell commands that load and delete them. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/switches/gnmic.h"

#define ROCE "FAULTLINE_ROCE"
#define KEY_SIZE (NAME_MAX_BYTES + 64)

/* Takes the value. */
static void put(json_t *entries, const char *table, const char *key, json_t *value)
{
	if (!json_object_get(entries, table))
		json_object_set_new(entries, table, json_object());
	json_object_set_new(json_object_get(entries, table), key, value);
}

static void put_policer(json_t *entries, const char *name, uint64_t per_s)
{
	put(entries, "POLICER", name,
	    json_pack("{ss ss so so ss}", "meter_type", "packets", "mode", "sr_tcm", "cir",
	              json_sprintf("%" PRIu64, per_s), "cbs", json_sprintf("%" PRIu64, per_s),
	              "red_packet_action", "drop"));
}

/* A cap of 0 is none. */
static void put_session(json_t *entries, const struct setup *setup, const char *name,
                        const char *collector, uint64_t cap_per_s, bool nvidia)
{
	nvidia |= setup->node->mirror.format == MIRROR_NVIDIA;
	if (cap_per_s)
		put_policer(entries, name, cap_per_s);
	put(entries, "MIRROR_SESSION", name,
	    json_pack("{ss ss ss ss so so ss*}", "type", "ERSPAN", "src_ip", setup->mirror_source,
	              "dst_ip", collector, "gre_type", nvidia ? "0x8949" : "0x88be", "dscp",
	              json_sprintf("%d", SETUP_COPY_DSCP), "ttl",
	              json_sprintf("%d", SETUP_COPY_TTL), "policer", cap_per_s ? name : NULL));
}

static void put_table(json_t *entries, const struct setup *setup, const char *name,
                      const char *type, bool egress, bool gpus_only)
{
	json_t *ports = json_array();

	for (uint32_t i = 0; i < setup->node->n_links; i++)
		if (setup_interface(setup, i) &&
		    (!gpus_only || setup_faces_gpu(setup->topology, setup->node->first_link + i)))
			json_array_append_new(ports, json_string(setup_interface(setup, i)));
	put(entries, "ACL_TABLE", name,
	    json_pack("{ss ss ss so}", "policy_desc", "Faultline", "type", type, "stage",
	              egress ? "egress" : "ingress", "ports", ports));
}

static const char *probe_table(const struct setup *setup)
{
	return setup->wishes->table ? setup->wishes->table : "FAULTLINE";
}

static void put_probe_rule(json_t *entries, const struct setup *setup, const char *session,
                           const char *suffix, const char *field, const char *value)
{
	size_t n_rules = json_object_size(json_object_get(entries, "ACL_RULE"));
	char key[KEY_SIZE];

	snprintf(key, sizeof(key), "%s|%s_%s", probe_table(setup), session, suffix);
	put(entries, "ACL_RULE", key,
	    json_pack("{so ss ss}", "PRIORITY", json_sprintf("%zu", 9000 - n_rules), field, value,
	              setup->egress ? "MIRROR_EGRESS_ACTION" : "MIRROR_INGRESS_ACTION", session));
}

static json_t *probe_entries(const struct setup *setup, bool nvidia)
{
	const char *from = setup->ipv6 ? "SRC_IPV6" : "SRC_IP",
		   *to = setup->ipv6 ? "DST_IPV6" : "DST_IP";
	const struct session *end = setup->sessions + setup->n_sessions;
	json_t *entries = json_object();

	for (const struct session *each = setup->sessions; each < end; each++)
		put_session(entries, setup, each->name, each->collector, each->cap_per_s, nvidia);
	if (!setup->wishes->table)
		put_table(entries, setup, probe_table(setup), setup->ipv6 ? "MIRRORV6" : "MIRROR",
		          setup->egress, false);
	for (const struct session *each = setup->sessions; each < end; each++) {
		char dscp[12];

		snprintf(dscp, sizeof(dscp), "%u", each->shadow_dscp);
		put_probe_rule(entries, setup, each->name, "FROM", from, each->prober);
		put_probe_rule(entries, setup, each->name, "TO", to, each->prober);
		if (*each->sources)
			put_probe_rule(entries, setup, each->name, "SOURCES", from, each->sources);
		if (each->shadow_dscp)
			put_probe_rule(entries, setup, each->name, "SHADOW", "DSCP", dscp);
	}
	return entries;
}

static json_t *roce_rule(const struct setup *setup, const char *opcode, const char *syndrome)
{
	return json_pack("{ss ss ss ss ss* ss}", "PRIORITY", "9000",
	                 setup->ipv6 ? "NEXT_HEADER" : "IP_PROTOCOL", "17", "L4_DST_PORT", "4791",
	                 "BTH_OPCODE", opcode, "AETH_SYNDROME", syndrome, "MIRROR_INGRESS_ACTION",
	                 ROCE);
}

/* Bound to the GPUs' ports only, so that each packet is copied once. */
static json_t *roce_entries(const struct setup *setup, bool nvidia)
{
	bool acks = setup->wishes->feeds & FEED_ROCE;
	json_t *entries = json_object();

	put_session(entries, setup, ROCE, setup->sessions[0].collector, setup->wishes->roce_cap,
	            nvidia);
	put(entries, "ACL_TABLE_TYPE", ROCE,
	    json_pack("{s[ssss*] s[ss] s[ss]}", "MATCHES",
	              setup->ipv6 ? "NEXT_HEADER" : "IP_PROTOCOL", "L4_DST_PORT", "BTH_OPCODE",
	              acks ? NULL : "AETH_SYNDROME", "ACTIONS", "MIRROR_INGRESS_ACTION", "COUNTER",
	              "BIND_POINTS", "PORT", "PORTCHANNEL"));
	put_table(entries, setup, ROCE, ROCE, false, true);
	/* Both kinds of NAK have this bit of the syndrome, and no ACK has. */
	put(entries, "ACL_RULE", ROCE "|ACK",
	    roce_rule(setup, "0x11/0xff", acks ? NULL : "0x20/0x20"));
	put(entries, "ACL_RULE", ROCE "|CNP", roce_rule(setup, "0x81/0xff", NULL));
	return entries;
}

/* Takes the entries. */
static void load(json_t *entries, const char *file)
{
	printf("cat >%s <<'END'\n", file);
	json_dumpf(entries, stdout, JSON_INDENT(2));
	printf("\nEND\nsudo config load -y %s\n", file);
	json_decref(entries);
}

/* Takes the entries. What refers to another goes first. */
static void unload(json_t *entries)
{
	static const char *const order[] = {"ACL_RULE", "ACL_TABLE", "ACL_TABLE_TYPE",
	                                    "MIRROR_SESSION", "POLICER"};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		json_t *table = json_object_get(entries, order[i]);

		for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at))
			printf("sonic-db-cli CONFIG_DB DEL '%s|%s'\n", order[i],
			       json_object_iter_key(at));
	}
	json_decref(entries);
}

static void load_probes(const struct setup *setup, bool nvidia)
{
	if (!setup->wishes->table)
		puts("# SONiC allows one mirror table of a type and stage. If `show acl table` "
		     "lists one, use --table.");
	if (setup->sessions[0].cap_per_s)
		puts("# For shadow_dscp the session has a policer. If it stays inactive, the ASIC "
		     "has "
		     "none: do without shadow probes.");
	load(probe_entries(setup, nvidia), "faultline-probes.json");
	puts("show mirror_session");
}

static void load_roce(const struct setup *setup, bool nvidia)
{
	puts("# This needs an ASIC that matches the BTH and polices a mirror. If `show acl rule` "
	     "or\n"
	     "# `show mirror_session` calls it inactive, remove it; never drop the match or the "
	     "policer.");
	load(roce_entries(setup, nvidia), "faultline-roce.json");
}

static void apply_mirror(const struct setup *setup)
{
	load_probes(setup, false);
}

static void apply_nvidia_mirror(const struct setup *setup)
{
	load_probes(setup, true);
}

static void remove_mirror(const struct setup *setup)
{
	unload(probe_entries(setup, false));
}

static void apply_roce(const struct setup *setup)
{
	load_roce(setup, false);
}

static void apply_nvidia_roce(const struct setup *setup)
{
	load_roce(setup, true);
}

static void remove_roce(const struct setup *setup)
{
	unload(roce_entries(setup, false));
}

static const char *decap_key(const struct setup *setup, char key[KEY_SIZE])
{
	snprintf(key, KEY_SIZE, "TUNNEL_DECAP_TERM_TABLE:%s:%s",
	         setup->ipv6 ? "IPINIP_V6_TUNNEL" : "IPINIP_TUNNEL", setup->address);
	return key;
}

static void apply_decap(const struct setup *setup)
{
	char key[KEY_SIZE];

	printf("# SONiC ends IP-in-IP on Loopback0 by itself, unless it has over 128 addresses. "
	       "This adds\n"
	       "# the entry only if it is missing. `config save` does not keep it: repeat it after "
	       "a restart.\n"
	       "if [ -z \"$(sonic-db-cli APPL_DB KEYS '%1$s')\" ]; then\n"
	       "  echo '[{\"%1$s\": {\"term_type\": \"P2MP\"}, \"OP\": \"SET\"}]' |\n"
	       "    sudo docker exec -i swss swssconfig /dev/stdin && sudo touch "
	       "/run/faultline-decap\n"
	       "fi\n",
	       decap_key(setup, key));
}

static void remove_decap(const struct setup *setup)
{
	char key[KEY_SIZE];

	printf("# SONiC's own entry stays.\n"
	       "if [ -e /run/faultline-decap ]; then\n"
	       "  echo '[{\"%s\": {}, \"OP\": \"DEL\"}]' |\n"
	       "    sudo docker exec -i swss swssconfig /dev/stdin && sudo rm "
	       "/run/faultline-decap\n"
	       "fi\n",
	       decap_key(setup, key));
}

static void apply_sflow(const struct setup *setup)
{
	printf("# The agent must have the address %s. SONiC passes on at most 1,000 samples a "
	       "second.\n"
	       "sudo config feature state sflow enabled\n"
	       "sudo config sflow agent-id add Loopback0\n"
	       "sudo config sflow polling-interval %d\n"
	       "sudo config sflow collector add faultline %s --port %d\n",
	       setup->address, SETUP_POLL_S, setup->sflow_to, SETUP_SFLOW_PORT);
	for (uint32_t i = 0; i < setup->node->n_links; i++)
		printf("sudo config sflow interface sample-rate %s %u\n", setup_port(setup, i),
		       setup->wishes->sflow_one_in);
	puts("sudo config sflow enable");
}

static void remove_sflow(const struct setup *setup)
{
	(void)setup;
	puts("sudo config sflow collector del faultline\n"
	     "# If no other collector remains: sudo config sflow disable");
}

#define SONIC                                                                                    \
	.mark = "#", .port_prefix = "Ethernet", .mirrors_over_ipv6 = true, .selects_roce = true, \
	.binds_to_lags = true,                                                                   \
	.usage = "Run each part in its switch's shell, and keep it with `sudo config save -y`.", \
	.decap = {apply_decap, remove_decap}, .sflow = {apply_sflow, remove_sflow},              \
	.gnmi_usage = "The gnmi container (formerly telemetry) must run. Check its port.",       \
	.gnmi_port = 8080, .gnmi_values_per_port = 200, .subscriptions = sonic_subscriptions

const struct platform sonic_platform = {
	.name = "sonic",
	.title = "SONiC",
	.mirror = {apply_mirror, remove_mirror},
	.roce = {apply_roce, remove_roce},
	SONIC,
};

const struct platform sonic_nvidia_platform = {
	.name = "sonic-nvidia",
	.title = "SONiC on NVIDIA Spectrum",
	.mirror = {apply_nvidia_mirror, remove_mirror},
	.roce = {apply_nvidia_roce, remove_roce},
	SONIC,
};
