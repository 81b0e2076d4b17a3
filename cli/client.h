/* How commands reach the running system's API, and read what it answers. */
#pragma once

#include <jansson.h>

#include "cli/command.h"

/* Every query's table of options starts with these. */
/* clang-format off */
#define CLIENT_OPTIONS                                                                     \
	{"api", 0, "URL", "The localizer's API (default http://127.0.0.1:9470)"},          \
	{"config", 'c', "FILE", "Take the API's address from this configuration"},         \
	{"token-file", 0, "FILE", "The API's token (or set FAULTLINE_TOKEN)"},             \
	{"ca-file", 0, "FILE", "Trust this authority for the API's certificate"},          \
	{"json", 0, NULL, "Print what the API returns"}
#define CLIENT_PAGE_OPTIONS                                                                \
	{"limit", 0, "N", "List at most this many"},                                       \
	{"offset", 0, "N", "Skip this many"}
/* clang-format on */

struct query {
	const char *method;  /* NULL means GET */
	const char *route;   /* below /api/v1/ */
	const char *operand; /* appended to the route, or NULL */
	const char *suffix;  /* appended to that, or NULL */
	json_t *parameters;  /* an object of further ones, or NULL */
	const char *job;     /* the parameter of that name, or NULL */
	const json_t *body;
	const char *body_name; /* for complaints about it */
	bool options_in_body;  /* so the command's own are not made parameters */
	bool *missing;         /* if given, a 404 sets it and prints nothing */
	bool *absent;          /* likewise if no answer comes, or one that says to try again */
	json_t **answer;       /* if given, it gets a good answer, and nothing is printed */
	/* Shows the answer to people. Returns 0 or -ENOMEM. */
	int (*print)(json_t *answer);
};

/* Asks, and prints the answer or the error. The command's own options become parameters. */
enum exit_status client_run(const struct invocation *invocation, const struct query *query);

/* Members of an answer. One that is absent or of another type reads as "-" or 0. */
const char *member_text(const json_t *object, const char *key);
long long member_count(const json_t *object, const char *key);
double member_real(const json_t *object, const char *key);
bool member_flag(const json_t *object, const char *key);
/* Whether it is there and not null. */
bool member_given(const json_t *object, const char *key);
bool member_is(const json_t *object, const char *key, const char *text);

/* Prints a line in which the API's text cannot drive the terminal. */
void client_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct table;

/* Adds a cell that tells the object's "age_s". */
void client_add_age(struct table *table, const json_t *object);

/* Adds a cell with a share as a percentage, or "-" if the member is null. */
void client_add_percent(struct table *table, const json_t *object, const char *key);
/* Adds a cell with the texts of a list, or "-" if it is empty. */
void client_add_joined(struct table *table, const json_t *list, const char *between);

/* Prints a table of `shown` rows, if there are any, frees it, and tells of the rest. 0 or -ENOMEM.
 */
int client_print_some(struct table *table, size_t shown, long long total, const char *things);
/* Prints and frees the table of a list's rows, and says if there are more. 0 or -ENOMEM. */
int client_print_list(struct table *table, const json_t *answer, const char *list);
