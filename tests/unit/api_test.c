/* Who may ask, and what a client may hold on to. */
#include <sys/mman.h>
#include <unistd.h>

#include "localizer/api/clients.h"
#include "localizer/api/gate.h"
#include "tests/unit/unit.h"

#define TOKEN "0123456789abcdef"
#define JSON "application/json"
#define LOCAL "127.0.0.1:9470"

static struct error error;
static struct clients clients;

static int load_token(struct credentials *credentials, const char *text)
{
	static struct api_config config;
	int file = memfd_create("token", 0);

	ck_assert_int_eq(write(file, text, strlen(text)), strlen(text));
	snprintf(config.token_file, sizeof(config.token_file), "/proc/self/fd/%d", file);

	int status = credentials_load(credentials, &config, &error);

	close(file);
	return status;
}

static const char *const token_files[][2] = {
	{TOKEN, NULL},
	{"\xef\xbb\xbf " TOKEN "\r\n\n", NULL},
	{"", "is empty"},
	{" \n", "is empty"},
	{"0123456789\n", "fewer than 16"},
	{TOKEN "\n" TOKEN, "byte 17"},
	{TOKEN "é", "byte 17"},
};

START_TEST(reads_a_token_and_never_quotes_it)
{
	struct credentials credentials;
	int status = load_token(&credentials, token_files[_i][0]);

	if (token_files[_i][1]) {
		ck_assert_int_lt(status, 0);
		ck_assert_contains(error.text, token_files[_i][1]);
		ck_assert_ptr_null(strstr(error.text, "012345"));
	} else {
		ck_assert_int_eq(status, 0);
		ck_assert(credentials_accept(&credentials, "Bearer " TOKEN));
	}
	credentials_fini(&credentials);
}

static const struct {
	bool has_token, is_public;
	unsigned status;
	const char *method;
	struct request_headers headers;
} requests[] = {
	{false, false, 0, "GET", {.host = "localhost:1"}},
	{false, false, 0, "GET", {.host = "[::1]:9470"}},
	{false, false, 0, "GET", {.host = "fabric.example"}},
	{false, false, 403, "GET", {.host = "fabric.example.invalid"}},
	{false, true, 403, "GET", {.host = "127.0.0.1.invalid"}},
	{false,
         false,
         0,
         "POST",
         {LOCAL, "http://" LOCAL, "same-origin", NULL, JSON "; charset=utf-8"}},
	{false, false, 0, "POST", {LOCAL, "https://fabric.example", NULL, NULL, JSON}},
	{false, false, 403, "POST", {LOCAL, "https://fabric.ex", NULL, NULL, JSON}},
	{false, false, 403, "POST", {LOCAL, "http://127.0.0.1:3000", NULL, NULL, JSON}},
	{false, false, 403, "POST", {LOCAL, "null", NULL, NULL, JSON}},
	{false, false, 403, "POST", {LOCAL, "", NULL, NULL, JSON}},
	{false, false, 403, "DELETE", {LOCAL, NULL, "same-site", NULL, NULL}},
	{false, true, 0, "GET", {LOCAL, NULL, "cross-site", NULL, NULL}},
	{false, false, 415, "POST", {LOCAL, NULL, NULL, NULL, "text/plain"}},
	{false, false, 415, "POST", {LOCAL, NULL, NULL, NULL, JSON "p"}},
	{true, true, 0, "GET", {.host = "any.example"}},
	{true, false, 0, "GET", {.host = "any.example", .authorization = "bearer  " TOKEN}},
	{true, false, 401, "GET", {.host = LOCAL}},
	{true, false, 401, "GET", {.authorization = "Bearer "}},
	{true, false, 401, "GET", {.authorization = "Bearer " TOKEN "0"}},
	{true, false, 401, "GET", {.authorization = "Bearer 0123456789abcde"}},
	{true, false, 401, "GET", {.authorization = "Basic " TOKEN}},
	{true, false, 403, "POST", {LOCAL, "http://other.invalid", NULL, "Bearer " TOKEN, JSON}},
};

START_TEST(the_gate_judges_by_the_headers)
{
	struct credentials credentials = {0};
	struct gate gate = {&credentials, "https://fabric.example/faultline"};
	struct exchange exchange = {.method = requests[_i].method};

	if (requests[_i].has_token)
		ck_assert_int_eq(load_token(&credentials, TOKEN), 0);
	gate_screen(&gate, &requests[_i].headers, requests[_i].is_public, &exchange);
	ck_assert_uint_eq(exchange.status, requests[_i].status);
	free(exchange.answer);
	json_decref(exchange.headers);
	credentials_fini(&credentials);
}

static struct client *enter(uint32_t address, uint64_t now_ns)
{
	struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {address}};

	return clients_enter(&clients, -1, (struct sockaddr *)&from, now_ns, now_ns + 1000);
}

START_TEST(a_crowd_displaces_only_its_own)
{
	clients_init(&clients);

	struct client *other = enter(1, 0), *served = enter(2, 1), *oldest = enter(2, 2);

	clients_set_deadline(&clients, served, 1, CLIENT_BEING_SERVED);
	for (unsigned i = 3; i < CLIENTS_MAX; i++)
		enter(2, i);
	ck_assert_uint_eq(clients_counts(&clients).displaced, 0);
	enter(2, CLIENTS_MAX);
	ck_assert_int_eq(oldest->state, CLIENT_CUT_OFF);
	for (unsigned i = CLIENTS_MAX + 1; i < CLIENT_SLOTS; i++)
		ck_assert_ptr_nonnull(enter(2, i));
	ck_assert_int_eq(other->state, CLIENT_CONNECTED);
	ck_assert_int_eq(served->state, CLIENT_CONNECTED);
	ck_assert_uint_eq(clients_counts(&clients).connected, CLIENTS_MAX);
	ck_assert_ptr_null(enter(2, CLIENT_SLOTS));
	clients_leave(&clients, oldest);
	ck_assert_ptr_eq(enter(3, CLIENT_SLOTS), oldest);
}

START_TEST(only_the_late_are_cut_off)
{
	clients_init(&clients);

	struct client *late = enter(1, 0), *served = enter(1, 0), *fresh = enter(1, 500);

	clients_set_deadline(&clients, served, 1, CLIENT_BEING_SERVED);
	clients_cut_off_late(&clients, 1001);
	clients_cut_off_late(&clients, 1002);
	ck_assert_int_eq(late->state, CLIENT_CUT_OFF);
	ck_assert_int_eq(fresh->state, CLIENT_CONNECTED);
	ck_assert_uint_eq(clients_counts(&clients).timed_out, 1);
}

START_TEST(large_bodies_share_a_budget_and_small_ones_always_fit)
{
	clients_init(&clients);

	struct client *first = enter(1, 0), *second = enter(1, 0);

	ck_assert(clients_hold(&clients, first, HOLDING_BODY, CLIENTS_BODY_BUDGET_BYTES / 2));
	ck_assert(clients_hold(&clients, first, HOLDING_BODY, CLIENTS_BODY_BUDGET_BYTES));
	ck_assert(clients_hold(&clients, second, HOLDING_BODY, CLIENT_SMALL_BODY_BYTES));
	ck_assert(!clients_hold(&clients, second, HOLDING_BODY, CLIENT_SMALL_BODY_BYTES + 1));
	clients_leave(&clients, first);
	ck_assert(clients_hold(&clients, second, HOLDING_BODY, CLIENTS_BODY_BUDGET_BYTES));
}

START_TEST(large_answers_share_a_budget_of_their_own)
{
	clients_init(&clients);

	struct client *first = enter(1, 0), *second = enter(1, 0);

	ck_assert(clients_hold(&clients, first, HOLDING_ANSWER, CLIENTS_ANSWER_BUDGET_BYTES));
	ck_assert(clients_hold(&clients, second, HOLDING_BODY, CLIENTS_BODY_BUDGET_BYTES));
	ck_assert(clients_hold(&clients, second, HOLDING_ANSWER, CLIENT_SMALL_ANSWER_BYTES));
	ck_assert(!clients_hold(&clients, second, HOLDING_ANSWER, CLIENT_SMALL_ANSWER_BYTES + 1));
	clients_leave(&clients, first);
	ck_assert(clients_hold(&clients, second, HOLDING_ANSWER, CLIENTS_ANSWER_BUDGET_BYTES));
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, reads_a_token_and_never_quotes_it, 0, ARRAY_SIZE(token_files));
	tcase_add_loop_test(tests, the_gate_judges_by_the_headers, 0, ARRAY_SIZE(requests));
	tcase_add_test(tests, a_crowd_displaces_only_its_own);
	tcase_add_test(tests, only_the_late_are_cut_off);
	tcase_add_test(tests, large_bodies_share_a_budget_and_small_ones_always_fit);
	tcase_add_test(tests, large_answers_share_a_budget_of_their_own);
}
