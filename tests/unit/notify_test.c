#include <unistd.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "localizer/notify/agenda_file.h"
#include "localizer/notify/courier.h"
#include "localizer/notify/letter.h"
#include "tests/unit/json_text.h"

#define NOW_NS (1767582765 * NS_PER_S)
#define CLOSED "{'state': 'closed', 'closed_reason': 'cleared'}"
#define SILENCED "{'silenced': {'id': 1}}"
#define FAULTS 1500

static const struct letterhead head = {"http://localhost", NULL, 600 * NS_PER_S};
static struct agenda agenda;
static struct error error;

static void set_up(void)
{
	ck_assert_int_eq(agenda_init(&agenda, SEVERITY_WARNING), 0);
}

static void tear_down(void)
{
	agenda_fini(&agenda);
}

static json_t *new_fault(int id, int revision, const char *changes)
{
	json_t *fault = json_pack("{si si ss ss ss ss}", "id", id, "revision", revision, "state",
	                          "open", "kind", "loss", "summary", "it drops", "located_at",
	                          "2026-01-05T03:12:44.000Z");

	json_object_update_new(fault, json_from_text(changes));
	return fault;
}

static void see(int id, int revision, const char *changes)
{
	json_t *fault = new_fault(id, revision, changes);

	agenda_see(&agenda, fault, NOW_NS);
	json_decref(fault);
}

/* Like "firing 1, resolved 1 cleared". */
static const char *queued(void)
{
	static char text[512];
	json_t *notice;
	size_t i;

	text[0] = '\0';
	json_array_foreach(agenda.queue, i, notice) {
		const char *reason = notice_text(notice, "reason");

		text_append(text, sizeof(text), "%s%s %lld%s%s", i ? ", " : "",
		            notice_text(notice, "event"),
		            notice_number(json_object_get(notice, "fault"), "id"),
		            *reason ? " " : "", reason);
	}
	return text;
}

START_TEST(tells_only_news)
{
	see(1, 1, "{}");
	see(1, 1, "{}");
	see(1, 2, "{'loss': 0.5, 'cost': {'gpu_hours': 3}}");
	see(1, 4, "{'jobs': [{'name': 'llama', 'ranks': [1]}]}");
	see(1, 3, "{'kind': 'mtu'}");
	see(1, 5, "{'jobs': [{'name': 'llama', 'ranks': [1, 2]}]}");
	see(1, 6, CLOSED);
	see(1, 7, CLOSED);
	ck_assert_str_eq(queued(), "firing 1, updated 1, resolved 1 cleared");
}

START_TEST(a_silenced_fault_does_not_page)
{
	see(1, 1, SILENCED);
	ck_assert_str_eq(queued(), "");
	see(1, 2, "{'silenced': null}");
	see(2, 1, "{}");
	ck_assert_str_eq(queued(), "firing 1, firing 2");
	see(1, 3, SILENCED);
	ck_assert_str_eq(queued(), "firing 2, resolved 1 silenced");
}

START_TEST(a_receiver_can_take_only_critical_faults)
{
	agenda.least = SEVERITY_CRITICAL;
	see(1, 1, "{'warning': true}");
	see(2, 1, "{'kind': 'telemetry'}");
	see(1, 2, "{}");
	see(1, 3, "{'kind': 'down'}");
	ck_assert_str_eq(queued(), "firing 1, resolved 1 downgraded");
}

START_TEST(reconciling_trusts_newer_revisions)
{
	json_t *open = json_pack("[oo]", new_fault(2, 1, "{}"), new_fault(3, 1, "{}"));
	json_t *newer = json_pack("[oo]", new_fault(2, 2, CLOSED), new_fault(4, 1, "{}"));

	see(1, 1, "{}");
	see(2, 1, "{}");
	agenda_done(&agenda, 2);
	see(2, 2, CLOSED);
	see(4, 1, "{}");
	agenda_reconcile(&agenda, open, newer, NOW_NS);
	ck_assert_str_eq(queued(), "resolved 2 cleared, firing 4, firing 3, resolved 1 unknown");
	ck_assert(!agenda.behind);
	json_decref(open);
	json_decref(newer);
}

START_TEST(only_a_blind_spot_that_lasts_pages)
{
	json_t *open = json_pack("[o]", new_fault(2, 1, "{'kind': 'telemetry'}"));

	agenda.hold_ns = 30 * NS_PER_S;
	agenda_reconcile(&agenda, NULL, NULL, NOW_NS);
	see(1, 1, "{'kind': 'telemetry'}");
	see(2, 1, "{'kind': 'telemetry'}");
	see(3, 1, "{'kind': 'telemetry', 'located_at': '2027-01-01T00:00:00.000Z'}");
	see(1, 2, CLOSED);
	see(4, 1, "{}");
	ck_assert_str_eq(queued(), "firing 3, firing 4");
	see(3, 2, CLOSED);
	see(4, 2, CLOSED);
	agenda_done(&agenda, 4);
	ck_assert(!agenda_is_due(&agenda, NOW_NS + 28 * NS_PER_S));
	ck_assert(agenda_is_due(&agenda, NOW_NS + 29 * NS_PER_S));
	agenda_reconcile(&agenda, open, NULL, NOW_NS + 29 * NS_PER_S);
	ck_assert_str_eq(queued(), "firing 2");
	ck_assert(!agenda_is_due(&agenda, NOW_NS + 99 * NS_PER_S));
	json_decref(open);
}

/* Plays Alertmanager: keeps the alerts that have not ended, by their labels. */
static void receive(json_t *active, size_t count)
{
	json_t *alerts = alertmanager_letter(&head, agenda.queue, count, NOW_NS), *alert;
	size_t i;

	json_array_foreach(alerts, i, alert) {
		char *labels = json_dumps(json_object_get(alert, "labels"), JSON_SORT_KEYS);

		if (strcmp(notice_text(alert, "endsAt"), "2026-01-05T03:12:45.000Z") > 0)
			json_object_set_new(active, labels, json_true());
		else
			json_object_del(active, labels);
		free(labels);
	}
	json_decref(alerts);
	agenda_done(&agenda, count);
}

static void restart(void)
{
	char path[] = "/tmp/agenda-XXXXXX";

	close(mkstemp(path));
	ck_assert_int_eq(agenda_save(&agenda, path, &error), 0);
	tear_down();
	set_up();
	ck_assert_int_eq(agenda_load(&agenda, path, &error), 0);
	unlink(path);
}

/* Whatever overflows, is missed or is restarted, the receiver ends with just the faults that page.
 */
START_TEST(a_receiver_ends_up_right)
{
	static const char *const changes[] = {"{}", "{'kind': 'down'}", "{'kind': 'mtu'}", SILENCED,
	                                      CLOSED};
	struct random random = {_i};
	json_t *latest = json_object(), *active = json_object(), *open = json_array(), *fault;
	size_t paging = 0, longest = 0;
	const char *key;

	for (int revision = 1; revision < 3 * FAULTS; revision++) {
		int id = 1 + (int)random_below(&random, FAULTS);
		char name[16];

		fault = new_fault(id, revision,
		                  changes[random_below(&random, ARRAY_SIZE(changes))]);
		snprintf(name, sizeof(name), "%d", id);
		json_object_set_new(latest, name, fault);
		if (random_below(&random, 20))
			agenda_see(&agenda, fault, NOW_NS);
		if (random_below(&random, 10) == 0)
			receive(active, MIN_OF(json_array_size(agenda.queue), 1));
		if (revision == FAULTS)
			restart();
		longest = MAX_OF(longest, json_array_size(agenda.queue));
	}
	ck_assert_uint_gt(agenda.refused, 0);
	ck_assert_uint_le(longest, AGENDA_QUEUE_MAX + FAULTS);
	json_object_foreach(latest, key, fault) {
		if (strcmp(notice_text(fault, "state"), "open") != 0)
			continue;
		json_array_append(open, fault);
		paging += !fault_is_silenced(fault);
	}
	while (agenda.behind) {
		agenda_reconcile(&agenda, open, NULL, NOW_NS);
		receive(active, json_array_size(agenda.queue));
	}
	ck_assert_uint_eq(json_object_size(active), paging);
	json_object_foreach(agenda.firing, key, fault)
		ck_assert_str_eq(notice_text(fault, "kind"),
		                 notice_text(json_object_get(latest, key), "kind"));
	json_decref(latest);
	json_decref(active);
	json_decref(open);
}

START_TEST(a_damaged_file_is_refused_or_harmless)
{
	struct random random = {_i};
	char path[] = "/tmp/agenda-XXXXXX";

	close(mkstemp(path));
	see(1, 1, "{}");
	see(1, 2, "{'kind': 'mtu', 'jobs': [{'name': 'llama'}]}");
	ck_assert_int_eq(agenda_save(&agenda, path, &error), 0);

	json_t *saved = json_load_file(path, 0, NULL);

	json_mutate(&random, saved);
	json_dump_file(saved, path, JSON_ENCODE_ANY);
	json_decref(saved);
	tear_down();
	set_up();
	if (agenda_load(&agenda, path, &error)) {
		ck_assert_contains(error.text, path);
	} else {
		json_t *alerts = alertmanager_letter(&head, agenda.queue,
		                                     json_array_size(agenda.queue), NOW_NS);

		ck_assert_ptr_nonnull(alerts);
		json_decref(alerts);
	}
	unlink(path);
}

START_TEST(pauses_double_up_to_a_limit)
{
	struct notifier_config config = {.type = NOTIFIER_ALERTMANAGER,
	                                 .url = "http://localhost:9093/"};
	struct courier courier;

	ck_assert_int_eq(courier_init(&courier, &config, NULL, &error), 0);
	ck_assert_str_eq(courier.peer.url, "http://localhost:9093/api/v2/alerts");
	ck_assert_uint_eq(courier_pause_ns(&courier, 1), NS_PER_S / 2);
	ck_assert_uint_eq(courier_pause_ns(&courier, 4), 4 * NS_PER_S);
	ck_assert_uint_eq(courier_pause_ns(&courier, 100000), 30 * NS_PER_S);
	courier_fini(&courier);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, tells_only_news);
	tcase_add_test(tests, a_silenced_fault_does_not_page);
	tcase_add_test(tests, a_receiver_can_take_only_critical_faults);
	tcase_add_test(tests, reconciling_trusts_newer_revisions);
	tcase_add_test(tests, only_a_blind_spot_that_lasts_pages);
	tcase_add_loop_test(tests, a_receiver_ends_up_right, 0, 3);
	tcase_add_loop_test(tests, a_damaged_file_is_refused_or_harmless, 0, 40);
	tcase_add_test(tests, pauses_double_up_to_a_limit);
}
