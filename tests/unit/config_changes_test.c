/* Which changes to the configuration take a restart. */
#include "common/base/units.h"
#include "common/service/config_changes.h"
#include "tests/unit/json_text.h"

static const struct {
	const char *running, *wanted, *refusal;
} cases[] = {
	{"{'topology': 'a', 'prober': {'port': 'eth1', 'rate': 5}}",
         "{'topology': 'b', 'prober': [{'port': 'eth1', 'dscp': 3}], 'api': {'token_file': 't'}}",
         NULL},
	{"{'servers': [{'name': 'a', 'prober': {'rate': 5}}]}",
         "{'servers': [{'name': 'a', 'prober': {'rate': 6}}]}", NULL},
	{"{'state_dir': 'a'}", "{'state_dir': 'b'}", "state_dir"},
	{"{}", "{'api': {'listen': '127.0.0.1:1'}}", "api.listen"},
	{"{'api': {'listen': '127.0.0.1:1'}}", "{}", "listen"},
	{"{'kafka': {'properties': {'acks': 1}}}", "{'kafka': {'properties': {'acks': 0}}}",
         "kafka"},
	{"{'prober': {'mtu': 9000}}", "{'prober': {}}", "prober.mtu"},
	{"{'collector': [{}, {'port': 'a'}]}", "{'collector': [{}, {'port': 'b'}]}",
         "collector[1].port"},
	{"{'prober': {}}", "{'prober': [{}, {}]}", "prober: has another number"},
	{"{'servers': [{}]}", "{'prober': {}}", "servers"},
	{"{'servers': [{'collector': {'cpu': 1}}]}", "{'servers': [{'collector': {'cpu': 2}}]}",
         "servers[0].collector.cpu"},
};

START_TEST(a_key_that_takes_a_restart_is_named)
{
	json_t *running = json_from_text(cases[_i].running),
	       *wanted = json_from_text(cases[_i].wanted);
	struct error error = {""};
	int status = config_check_changes(running, wanted, &error);

	ck_assert_int_eq(status != 0, cases[_i].refusal != NULL);
	ck_assert_msg(!status || strstr(error.text, cases[_i].refusal), "%s", error.text);
	json_decref(running);
	json_decref(wanted);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_key_that_takes_a_restart_is_named, 0, ARRAY_SIZE(cases));
}
