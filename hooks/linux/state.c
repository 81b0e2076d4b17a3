#include "hooks/linux/state.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "hooks/member.h"

#define HOP_TEXT_SIZE 160

struct state state_new(void)
{
	return (struct state){json_object(), json_object()};
}

void state_free(struct state *state)
{
	json_decref(state->rules);
	json_decref(state->routes);
}

void state_add_rule(struct state *state, const struct rule *rule)
{
	const struct order_pin *match = &rule->match;
	char text[320], prefix[PREFIX_TEXT_SIZE];

	snprintf(text, sizeof(text), "priority %u", rule->priority);
	if (match->src.version)
		text_append(text, sizeof(text), " from %s", prefix_text(&match->src, prefix));
	if (match->dst.version)
		text_append(text, sizeof(text), " to %s", prefix_text(&match->dst, prefix));
	if (match->in_port)
		text_append(text, sizeof(text), " iif %s", match->in_port);
	if (match->proto)
		text_append(text, sizeof(text), " ipproto %u", match->proto);
	if (match->sport)
		text_append(text, sizeof(text), " sport %u", match->sport);
	if (match->dport)
		text_append(text, sizeof(text), " dport %u", match->dport);
	text_append(text, sizeof(text), " lookup %u", rule->table);
	json_object_set_new(state->rules, text, json_true());
}

const char *hop_gateway(const json_t *hop)
{
	return member_text(hop, "gateway", member_text(json_object_get(hop, "via"), "host", NULL));
}

static bool is_onlink(const json_t *hop)
{
	json_t *flag;
	size_t i;

	json_array_foreach(json_object_get(hop, "flags"), i, flag)
		if (json_is_string(flag) && strcmp(json_string_value(flag), "onlink") == 0)
			return true;
	return false;
}

/* The kernel keeps no weight for a route's only next hop. */
static void write_hop(const json_t *hop, bool alone, char text[HOP_TEXT_SIZE])
{
	const char *gateway = hop_gateway(hop);

	snprintf(text, HOP_TEXT_SIZE, " nexthop");
	if (gateway)
		text_append(text, HOP_TEXT_SIZE, " via %s%s", strchr(gateway, ':') ? "inet6 " : "",
		            gateway);
	text_append(text, HOP_TEXT_SIZE, " dev %s", member_text(hop, "dev", ""));
	if (!alone && member_uint(hop, "weight") > 1)
		text_append(text, HOP_TEXT_SIZE, " weight %u", member_uint(hop, "weight"));
	if (is_onlink(hop))
		text_append(text, HOP_TEXT_SIZE, " onlink");
}

void state_add_route(struct state *state, const struct prefix *prefix, unsigned table,
                     const json_t *hops)
{
	char key[PREFIX_TEXT_SIZE + 24], text[ORDER_HOPS_MAX * HOP_TEXT_SIZE], *end = text;
	size_t count = json_array_size(hops);

	prefix_text(prefix, key);
	text_append(key, sizeof(key), " table %u", table);
	*text = '\0';
	for (size_t i = 0; i < count && i < ORDER_HOPS_MAX; i++, end += strlen(end))
		write_hop(json_array_get(hops, i), count == 1, end);
	json_object_set_new(state->routes, key, json_string_nocheck(hops ? text : STATE_THROW));
}

/* A rule's priority, or a route's prefix length. */
static long rank_of(const char *key)
{
	return strtol(strpbrk(key, " /") + 1, NULL, 10);
}

static int compare_ranks(const void *a, const void *b)
{
	const char *x = *(const char *const *)a, *y = *(const char *const *)b;

	return rank_of(x) != rank_of(y) ? (int)(rank_of(x) - rank_of(y)) : strcmp(x, y);
}

enum change {
	ADD_ROUTE,
	ADD_RULE,
	DELETE_RULE,
	DELETE_ROUTE
};

static void write_change(enum change change, const char *key, const char *hops, FILE *script)
{
	if (change == ADD_RULE || change == DELETE_RULE)
		fprintf(script, "rule %s %s protocol %d\n", change == ADD_RULE ? "add" : "del", key,
		        STATE_PROTOCOL);
	else if (change == DELETE_ROUTE)
		fprintf(script, "route del %s\n", key);
	else if (strcmp(hops, STATE_THROW) == 0)
		fprintf(script, "route replace throw %s protocol %d\n", key, STATE_PROTOCOL);
	else
		fprintf(script, "route replace %s protocol %d%s\n", key, STATE_PROTOCOL, hops);
}

/* An exception comes before what it excepts from, and goes after it. */
static int write_changes(enum change change, json_t *these, const json_t *others, FILE *script)
{
	const char **keys = calloc(json_object_size(these) + 1, sizeof(*keys)), *key;
	bool backwards = change == ADD_ROUTE || change == DELETE_RULE;
	size_t count = 0;
	json_t *value;

	if (!keys)
		return -ENOMEM;
	json_object_foreach(these, key, value) {
		const json_t *other = json_object_get(others, key);

		if (!other || (change == ADD_ROUTE && !json_equal(value, other)))
			keys[count++] = key;
	}
	qsort(keys, count, sizeof(*keys), compare_ranks);
	for (size_t i = 0; i < count; i++) {
		key = keys[backwards ? count - 1 - i : i];
		write_change(change, key, member_text(these, key, ""), script);
	}
	free(keys);
	return 0;
}

/* Nothing is removed before all that replaces it is there, so no packet falls to the main table. */
int state_write_changes(const struct state *present, const struct state *wanted, FILE *script)
{
	if (write_changes(ADD_ROUTE, wanted->routes, present->routes, script) ||
	    write_changes(ADD_RULE, wanted->rules, present->rules, script) ||
	    write_changes(DELETE_RULE, present->rules, wanted->rules, script))
		return -ENOMEM;
	return write_changes(DELETE_ROUTE, present->routes, wanted->routes, script);
}
