#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/base/units.h"
#include "hooks/order.h"
#include "tests/unit/unit.h"

static const char sample[] =
	"{'version':1,'operation':'apply','action':{'id':7,'kind':'drain','later':[]},\n"
	"'weighted':true,'routes_complete':true,'probe_prefixes':['198.19.200.2/32'],\n"
	"'destinations':{'leaf2':[],'leaf3':['10.0.0.0/25','2001:DB8:0::/64']},'later':1,\n"
	"'switches':[{'name':'leaf1','address':'198.18.0.2','later':null,\n"
	"'drained':[{'port':'swp1','peer':'spine0','peer_address':'198.18.0.5'}],\n"
	"'routes':[{'to':'leaf3','next_hops':[{'port':'swp2','weight':2},{'port':'Et1/3'}]}],\n"
	"'pins':[{'src':'10.0.0.2','dst':'10.0.0.6','proto':17,'sport':49152,'dport':4791,\n"
	"'in_port':'swp5','port':'swp4'},\n"
	"{'src':'::2','dst':'::6','proto':null,'sport':null,'in_port':null,'port':'swp6'}]}]}";

static struct error error;

/* The sample with its first `old` replaced, in double quotes. */
static char *edited(const char *old, const char *new)
{
	const char *at = strstr(sample, old);
	char *text;

	ck_assert_ptr_nonnull(at);
	ck_assert_int_gt(
		asprintf(&text, "%.*s%s%s", (int)(at - sample), sample, new, at + strlen(old)), 0);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	return text;
}

/* Takes the text. */
static int read_text(char *text, struct order *order)
{
	struct document document = {document_parse(text, strlen(text), &error), text, strlen(text)};
	int status = -EINVAL;

	*order = (struct order){0};
	if (document.root)
		status = order_read(&document, order, &error);
	document_close(&document);
	return status;
}

START_TEST(reads_every_field)
{
	char text[PREFIX_TEXT_SIZE];
	struct order order;

	ck_assert_msg(read_text(edited("", ""), &order) == 0, "%s", error.text);

	const struct order_switch *node = order.switches;
	const struct order_pin *pins = node->pins;

	ck_assert(order.weighted && order.routes_complete);
	ck_assert_str_eq(prefix_text(order.probe_prefixes, text), "198.19.200.2/32");
	ck_assert_str_eq(node->name, "leaf1");
	ck_assert_str_eq(prefix_address_text(&node->drained->peer_address, text), "198.18.0.5");
	ck_assert(order_drains(node, "swp1") && !order_drains(node, "swp2"));
	ck_assert_str_eq(prefix_text(&node->routes->to->prefixes[1], text), "2001:db8::/64");
	ck_assert(node->routes->hops[0].weight == 2 && node->routes->hops[1].weight == 1);
	ck_assert(pins[0].proto == 17 && pins[0].sport == 49152 && pins[0].dport == 4791);
	ck_assert_str_eq(pins[0].in_port, "swp5");
	ck_assert_uint_eq(order_pin_wildcards(&pins[0]), 0);
	ck_assert_uint_eq(order_pin_wildcards(&pins[1]), ORDER_WILDCARDS_MAX);
	order_free(&order);
}
END_TEST

static const struct {
	const char *old, *new, *complaint;
} flaws[] = {
	{"'version':1", "'version':2", "reads version 1, not 2"},
	{"'version':1,", "", "\"version\" is missing"},
	{"'apply'", "'aply'", "did you mean \"apply\""},
	{"'drain'", "'exclude'", "\"exclude\" is for a scheduler"},
	{"'drain'", "'move'", "\"move\" is for a scheduler"},
	{"'drain'", "'place','by_source_port':true", "only a hook on the hosts"},
	{"'drain'", "'reboot'", "unknown value \"reboot\""},
	{"'weighted':true", "'weighted':false", "weight: must be 1"},
	{"'routes_complete':true", "'routes_complete':'yes'", "expected true or false"},
	{"['198.19.200.2/32']", "[]", "no probe could prove the repair"},
	{"200.2/32", "200.2", "is not a prefix"},
	{"200.2/32", "200.2/33", "is not a prefix"},
	{"10.0.0.0/25", "0.0.0.0/0", "is not a prefix"},
	{"10.0.0.0/25", "10.0.0.64/25", "bits set beyond its length"},
	{"'leaf2':[]", "'leaf2':['2001:db8::/64']", "2001:db8::/64 is listed twice"},
	{"'leaf1'", "'-v'", "line 4: switches[0].name: \"-v\" is not safe"},
	{"'leaf1'", "'leaf 1'", "not safe"},
	{"'leaf1'", "'leaf;1'", "not safe"},
	{"'leaf1'", "'a/b'", "not safe"},
	{"'leaf1'", "''", "not safe"},
	{"'swp2'", "'swp2\\nswp3'", "not safe"},
	{"'swp5'", "'swp5#'", "not safe"},
	{"'198.18.0.2'", "'198.18.0.2/32'", "is not an IP address"},
	{"'switches':[", "'switches':[{'name':'leaf1','drained':[],'routes':[],'pins':[]},",
         "leaf1 is listed twice"},
	{"'switches':[", "'switches':[7,", "switches[0]: expected an object"},
	{"'pins'", "'pin'", "\"pins\" is missing"},
	{"'to':'leaf3'", "'to':'leaf9'", "not a key of \"destinations\""},
	{"'routes':[", "'routes':[{'to':'leaf3','next_hops':[]},", "leaf3 is listed twice"},
	{"'swp2'", "'swp1'", "swp1 is drained"},
	{"'swp4'", "'swp1'", "swp1 is drained"},
	{"'Et1/3'", "'swp2'", "swp2 is listed twice"},
	{"'weight':2", "'weight':0", "from 1 to 32"},
	{"'weight':2", "'weight':33", "from 1 to 32"},
	{"49152", "65536", "from 1 to 65535"},
	{"'::2'", "'10.0.0.2'", "different IP versions"},
	{"'pins':[", "'pins':[{'src':'::2','dst':'0::6','port':'swp9'},", "is listed twice"},
};

START_TEST(names_each_flaw)
{
	struct order order;

	ck_assert_int_eq(read_text(edited(flaws[_i].old, flaws[_i].new), &order), -EINVAL);
	ck_assert_contains(error.text, flaws[_i].complaint);
	order_free(&order);
}
END_TEST

static json_t *sample_tree(void)
{
	char *text = edited("", "");
	json_t *root = json_loads(text, 0, NULL);

	free(text);
	return root;
}

START_TEST(bounds_the_pins)
{
	json_t *root = sample_tree();
	json_t *pins =
		json_object_get(json_array_get(json_object_get(root, "switches"), 0), "pins");
	struct order order;

	while (json_array_size(pins) < ORDER_PINS_MAX)
		json_array_append_new(pins, json_pack("{ss ss si ss}", "src", "::2", "dst", "::6",
		                                      "sport", (int)json_array_size(pins), "port",
		                                      "swp2"));
	ck_assert_int_eq(read_text(json_dumps(root, 0), &order), 0);
	order_free(&order);
	json_array_append_new(pins, json_object());
	ck_assert_int_eq(read_text(json_dumps(root, 0), &order), -EINVAL);
	ck_assert_contains(error.text, "the limit is 4096");
	order_free(&order);
	json_decref(root);
}
END_TEST

static json_t *random_value(struct random *random)
{
	static const char *const values[] = {
		"null",   "true",    "0",         "17",      "-1",           "1e99",
		"[]",     "{}",      "[{}]",      "\"\"",    "\"swp1\"",     "\"swp2\"",
		"\"-x\"", "\"a b\"", "\"leaf2\"", "\"::1\"", "\"10.0.0.9\"", "\"10.0.0.0/8\""};

	return json_loads(values[random_below(random, ARRAY_SIZE(values))], JSON_DECODE_ANY, NULL);
}

/* Replaces, removes or repeats one value somewhere in the tree. */
static void mutate(json_t *tree, struct random *random)
{
	for (size_t size; (size = json_array_size(tree) + json_object_size(tree));) {
		uint32_t index = random_below(random, size), choice = random_below(random, 12);
		void *member = json_object_iter(tree);

		for (uint32_t i = 0; member && i < index; i++)
			member = json_object_iter_next(tree, member);

		json_t *child =
			member ? json_object_iter_value(member) : json_array_get(tree, index);

		if (choice > 1 && json_array_size(child) + json_object_size(child)) {
			tree = child;
			continue;
		}
		if (member && choice % 3)
			json_object_iter_set_new(tree, member, random_value(random));
		else if (member)
			json_object_del(tree, json_object_iter_key(member));
		else
			json_array_append_new(tree, choice % 2 ? json_deep_copy(child)
			                                       : random_value(random));
		return;
	}
}

static void assert_way_out(const struct order_switch *node, const char *port)
{
	ck_assert(*port && *port != '-' && !strpbrk(port, " \n;#") && !order_drains(node, port));
}

static void assert_sound(const struct order_switch *node)
{
	ck_assert(*node->name && *node->name != '-' && !strpbrk(node->name, " \n;/"));
	for (size_t i = 0; i < node->n_routes; i++) {
		const struct order_route *route = &node->routes[i];

		ck_assert_ptr_nonnull(route->to);
		for (size_t j = 0; j < route->n_hops; j++) {
			assert_way_out(node, route->hops[j].port);
			ck_assert(route->hops[j].weight - 1 < ORDER_WEIGHT_MAX);
		}
	}
	for (size_t i = 0; i < node->n_pins; i++) {
		assert_way_out(node, node->pins[i].port);
		ck_assert(node->pins[i].src.version &&
		          node->pins[i].src.version == node->pins[i].dst.version);
	}
}

START_TEST(a_mutant_is_sound_or_refused_with_a_reason)
{
	struct random random = {1};
	unsigned accepted = 0, rounds = 20000;

	for (unsigned round = 0; round < rounds; round++) {
		json_t *root = sample_tree();
		struct order order;

		for (uint32_t count = 1 + random_below(&random, 2); count; count--)
			mutate(root, &random);

		int status = read_text(json_dumps(root, 0), &order);

		ck_assert_int_eq(status != 0, *error.text != '\0');
		for (size_t i = 0; !status && i < order.n_switches; i++)
			assert_sound(&order.switches[i]);
		accepted += !status;
		order_free(&order);
		json_decref(root);
	}
	ck_assert(accepted > rounds / 20 && accepted < rounds / 2);
}
END_TEST

START_TEST(a_prefix_survives_its_text_and_lies_in_its_cuts)
{
	struct random random = {2};
	char text[PREFIX_TEXT_SIZE];

	for (int round = 0; round < 5000; round++) {
		struct prefix address = {.version = round % 2 ? 4 : 6}, again;

		address.length = prefix_bits(address.version);
		for (int i = 0; i < address.length / 8; i++)
			address.bytes[i] = random_next(&random);

		struct prefix cut = prefix_cut(&address, 1 + random_below(&random, address.length));
		uint32_t bit = random_below(&random, address.length);

		ck_assert(prefix_parse(prefix_text(&cut, text), &again) &&
		          prefix_equal(&cut, &again));
		address.bytes[bit / 8] ^= 0x80 >> bit % 8;
		ck_assert_int_eq(prefix_holds(&cut, &address), bit >= cut.length);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, reads_every_field);
	tcase_add_loop_test(tests, names_each_flaw, 0, ARRAY_SIZE(flaws));
	tcase_add_test(tests, bounds_the_pins);
	tcase_add_test(tests, a_mutant_is_sound_or_refused_with_a_reason);
	tcase_add_test(tests, a_prefix_survives_its_text_and_lies_in_its_cuts);
}
