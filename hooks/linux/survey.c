#include "hooks/linux/survey.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "hooks/member.h"

enum {
	LINKS,
	RULES,
	ROUTES,
	ANSWERS
};

static const char questions[] = "link show\nrule show\nroute show table all\n";

/* With -Numeric, what would have a name is a string that ends in its number, like "ipproto-17". */
static unsigned number_of(const json_t *object, const char *key, unsigned fallback)
{
	const char *digits = strpbrk(member_text(object, key, ""), "0123456789");

	return digits ? strtoul(digits, NULL, 10) : fallback;
}

static bool is_our_table(unsigned table)
{
	return table - STATE_TABLE < STATE_TABLES;
}

static void read_links(struct survey *survey, const json_t *links)
{
	json_t *link;
	size_t i;

	json_array_foreach(links, i, link)
		json_object_set(survey->indexes, member_text(link, "ifname", ""),
		                json_object_get(link, "ifindex"));
}

static struct prefix read_selector(const json_t *rule, const char *key, const char *length_key)
{
	struct prefix prefix;

	if (prefix_parse(member_text(rule, key, ""), &prefix) && member_uint(rule, length_key))
		prefix.length = member_uint(rule, length_key);
	return prefix;
}

static int read_rule(struct survey *survey, const json_t *found, struct error *error)
{
	struct rule rule = {.priority = member_uint(found, "priority"),
	                    .table = number_of(found, "table", 0),
	                    .match = {.src = read_selector(found, "src", "srclen"),
	                              .dst = read_selector(found, "dst", "dstlen"),
	                              .proto = number_of(found, "ipproto", 0),
	                              .sport = member_uint(found, "sport"),
	                              .dport = member_uint(found, "dport"),
	                              .in_port = member_text(found, "iif", NULL)}};

	survey->local_is_late |= rule.table == RT_TABLE_LOCAL && rule.priority >= PRIORITY_PROBES;
	if (rule.priority < PRIORITY_PROBES || rule.priority > PRIORITY_OVERRIDES)
		return 0;
	if (number_of(found, "protocol", 0) != STATE_PROTOCOL ||
	    (rule.match.in_port && !order_port_is_safe(rule.match.in_port)))
		return error_set(
			error, EBUSY,
			"the rule of priority %u is not Faultline's, which needs %d to %d; move it",
			rule.priority, PRIORITY_PROBES, PRIORITY_OVERRIDES);
	state_add_rule(&survey->ours, &rule);
	return 0;
}

bool survey_hop_is_plain(const json_t *hop)
{
	const char *gateway = hop_gateway(hop);
	struct prefix address;

	return order_port_is_safe(member_text(hop, "dev", "")) && !json_object_get(hop, "encap") &&
	       gateway && prefix_parse(gateway, &address);
}

static void learn_gateways(struct survey *survey, const json_t *hops, bool overrule)
{
	json_t *hop;
	size_t i;

	json_array_foreach(hops, i, hop) {
		const char *port = member_text(hop, "dev", "");

		if (survey_hop_is_plain(hop) &&
		    (overrule || !json_object_get(survey->gateways, port)))
			json_object_set(survey->gateways, port, hop);
	}
}

/* A route with one next hop holds that hop's members itself. */
static json_t *hops_of(json_t *route)
{
	json_t *hops = json_object_get(route, "nexthops");

	return hops ? json_incref(hops) : json_pack("[O]", route);
}

static int read_route(struct survey *survey, json_t *route, struct error *error)
{
	unsigned table = number_of(route, "table", STATE_MAIN_TABLE);
	struct prefix prefix = {.version = survey->version};
	char text[PREFIX_TEXT_SIZE];

	if (!member_is(route, "dst", "default") &&
	    !prefix_parse(member_text(route, "dst", ""), &prefix))
		return 0;
	prefix_text(&prefix, text);
	if (is_our_table(table) && number_of(route, "protocol", 0) != STATE_PROTOCOL)
		return error_set(error, EBUSY,
		                 "the route to %s in table %u is not Faultline's, which needs that "
		                 "table; move it",
		                 text, table);

	json_t *hops = hops_of(route);

	/* Our own routes remember the gateway of a port that the main table has lost. */
	if (is_our_table(table)) {
		state_add_route(&survey->ours, &prefix, table,
		                number_of(route, "type", 0) == RTN_THROW ? NULL : hops);
		learn_gateways(survey, hops, false);
	} else if (table == STATE_MAIN_TABLE && !json_object_get(survey->main, text)) {
		json_object_set(survey->main, text, hops); /* the lowest metric is listed first */
		learn_gateways(survey, hops, true);
	}
	json_decref(hops);
	return 0;
}

static int read_answers(struct survey *survey, json_t *const *answers, struct error *error)
{
	json_t *item;
	size_t i;

	read_links(survey, answers[LINKS]);
	json_array_foreach(answers[RULES], i, item)
		if (read_rule(survey, item, error))
			return -EBUSY;
	json_array_foreach(answers[ROUTES], i, item)
		if (read_route(survey, item, error))
			return -EBUSY;
	return 0;
}

static int read_output(struct survey *survey, const char *output, struct error *error)
{
	json_t *answers[ANSWERS] = {0};
	json_error_t end;
	int status = 0;

	for (int i = 0; i < ANSWERS && !status; i++) {
		answers[i] = json_loads(output, JSON_DISABLE_EOF_CHECK, &end);
		if (json_is_array(answers[i]))
			output += end.position;
		else
			status = error_set(
				error, EPROTO,
				"expected the JSON of ip, not \"%.40s\"; check that the runner "
				"passes on standard input and prints nothing itself",
				output);
	}
	if (!status)
		status = read_answers(survey, answers, error);
	for (int i = 0; i < ANSWERS; i++)
		json_decref(answers[i]);
	return status;
}

int survey_take(const struct visit *visit, unsigned version, struct survey *survey,
                struct error *error)
{
	const char *words[] = {"ip", version == 4 ? "-4" : "-6", "-Numeric", "-json", "-batch", "-",
	                       NULL};
	char *output;
	int status = runner_run(visit, words, questions, &output, error);

	*survey = (struct survey){.version = version,
	                          .ours = state_new(),
	                          .indexes = json_object(),
	                          .gateways = json_object(),
	                          .main = json_object()};
	/* A kernel without IPv6 has nothing of ours in it, and no port to send it through. */
	if (status)
		return version == 6 && strstr(error->text, "not supported") ? 0 : status;
	status = read_output(survey, output, error);
	free(output);
	return status;
}

void survey_free(struct survey *survey)
{
	state_free(&survey->ours);
	json_decref(survey->indexes);
	json_decref(survey->gateways);
	json_decref(survey->main);
}
