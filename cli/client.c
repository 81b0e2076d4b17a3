#include "cli/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/api_peer.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define URL_SIZE 8192
#define ANSWER_BYTES_MAX (1u << 30)
#define TIMEOUT_S 30L

struct call {
	CURL *curl;
	struct http_peer peer;
	char *answer;
	size_t bytes;
	long status;
};

static void append_escaped(struct call *call, char url[URL_SIZE], const char *text)
{
	char *escaped = curl_easy_escape(call->curl, text, 0);

	text_append(url, URL_SIZE, "%s", escaped ? escaped : "");
	curl_free(escaped);
}

static void make_url(struct call *call, const struct invocation *invocation,
                     const struct query *query, char url[URL_SIZE])
{
	static const struct command_option shared[] = {CLIENT_OPTIONS};
	const struct command_option *options = invocation->command->options;
	char separator = '?';
	const char *name;
	json_t *value;

	snprintf(url, URL_SIZE, "%s/api/v1/%s", call->peer.url, query->route);
	if (query->operand)
		append_escaped(call, url, query->operand);
	text_append(url, URL_SIZE, "%s", query->suffix ? query->suffix : "");
	if (query->job) {
		text_append(url, URL_SIZE, "?job=");
		append_escaped(call, url, query->job);
		separator = '&';
	}
	json_object_foreach(query->parameters, name, value) {
		text_append(url, URL_SIZE, "%c%s=", separator, name);
		append_escaped(call, url, json_string_value(value));
		separator = '&';
	}
	for (size_t i = ARRAY_SIZE(shared); !query->options_in_body && options[i].name; i++) {
		if (!invocation->values[i])
			continue;
		text_append(url, URL_SIZE, "%c%s=", separator, options[i].name);
		append_escaped(call, url, invocation->values[i]);
		separator = '&';
	}
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
	struct call *call = context;
	size_t bytes = call->bytes + size * count;
	char *answer = bytes <= ANSWER_BYTES_MAX ? realloc(call->answer, bytes + 1) : NULL;

	if (!answer)
		return 0;
	memcpy(answer + call->bytes, data, size * count);
	call->answer = answer;
	call->bytes = bytes;
	return size * count;
}

static CURLcode perform(struct call *call, const char *url, const struct query *query)
{
	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
	char *body = query->body ? json_dumps(query->body, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;

	curl_easy_setopt(call->curl, CURLOPT_URL, url);
	http_peer_prepare(&call->peer, call->curl);
	curl_easy_setopt(call->curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(call->curl, CURLOPT_CUSTOMREQUEST, query->method);
	curl_easy_setopt(call->curl, CURLOPT_TIMEOUT, TIMEOUT_S);
	curl_easy_setopt(call->curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(call->curl, CURLOPT_WRITEDATA, call);
	if (body) {
		curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, headers);
		curl_easy_setopt(call->curl, CURLOPT_POSTFIELDS, body);
	}

	CURLcode code = query->body && !body ? CURLE_OUT_OF_MEMORY : curl_easy_perform(call->curl);

	curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &call->status);
	curl_slist_free_all(headers);
	free(body);
	return code;
}

static enum exit_status show(const struct call *call, const struct query *query, bool raw)
{
	json_t *answer = json_loadb(call->answer ? call->answer : "", call->bytes, 0, NULL);
	bool invalid = call->status == 400 || call->status == 413;
	const char *culprit = invalid ? query->body_name : NULL;
	enum exit_status status = EXIT_DONE;

	if (!json_is_object(answer))
		status = command_fail(
			EXIT_FAILED,
			"%s answered %ld, but not as Faultline does; check the address",
			call->peer.url, call->status);
	else if (call->status == 404 && query->missing)
		*query->missing = true;
	else if (call->status / 100 != 2)
		status = command_fail(invalid ? EXIT_USAGE : EXIT_FAILED, "%s%s%s",
		                      culprit ? culprit : "", culprit ? ": " : "",
		                      member_text(answer, "error"));
	else if (query->answer)
		*query->answer = json_incref(answer);
	else if (raw)
		fwrite(call->answer, 1, call->bytes, stdout);
	else if (query->print(answer))
		status = command_fail(EXIT_FAILED, "out of memory");
	json_decref(answer);
	return status;
}

enum exit_status client_run(const struct invocation *invocation, const struct query *query)
{
	struct call call = {0};
	struct error error;
	char url[URL_SIZE];
	enum exit_status status = EXIT_DONE;

	if (api_peer_find(invocation, &call.peer, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	call.curl = curl_easy_init();
	if (!call.curl)
		return command_fail(EXIT_FAILED, "cannot start libcurl");
	make_url(&call, invocation, query, url);

	CURLcode code = perform(&call, url, query);

	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		status = command_fail(
			EXIT_FAILED,
			"cannot trust %s: %s; name its authority with --ca-file, and use "
			"a host name that its certificate lists",
			call.peer.url, curl_easy_strerror(code));
	else if (query->absent && (code || (call.status >= 502 && call.status <= 504)))
		*query->absent = true;
	else if (code)
		status =
			command_fail(EXIT_FAILED,
		                     "no answer from %s: %s; start Faultline, or say where it runs "
		                     "with --api URL or -c FILE",
		                     call.peer.url, curl_easy_strerror(code));
	else
		status = show(&call, query, command_value(invocation, "json") != NULL);
	curl_easy_cleanup(call.curl);
	free(call.answer);
	return status;
}

const char *member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "-";
}

long long member_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

double member_real(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool member_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool member_given(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return value && !json_is_null(value);
}

bool member_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(member_text(object, key), text) == 0;
}

void client_say(const char *format, ...)
{
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_make_printable(line);
	puts(line);
}

void client_add_age(struct table *table, const json_t *object)
{
	if (json_is_number(json_object_get(object, "age_s")))
		table_cell(table, "%.1f s ago", member_real(object, "age_s"));
	else
		table_cell(table, "never");
}

void client_add_percent(struct table *table, const json_t *object, const char *key)
{
	if (member_given(object, key))
		table_cell(table, "%.1f%%", 100 * member_real(object, key));
	else
		table_cell(table, "-");
}

void client_add_joined(struct table *table, const json_t *list, const char *between)
{
	char text[2048] = "";
	const json_t *member;
	size_t i;

	json_array_foreach(list, i, member) {
		if (json_is_string(member))
			text_append(text, sizeof(text), "%s%s", i ? between : "",
			            json_string_value(member));
	}
	table_cell(table, "%s", text[0] ? text : "-");
}

int client_print_some(struct table *table, size_t shown, long long total, const char *things)
{
	int status = shown ? table_print(table, stdout) : 0;

	table_free(table);
	if ((long long)shown < total)
		printf("%zu of %lld %s; --limit shows more.\n", shown, total, things);
	return status;
}

int client_print_list(struct table *table, const json_t *answer, const char *list)
{
	long long shown = (long long)json_array_size(json_object_get(answer, list));
	long long total = member_count(answer, "total");
	int status = shown ? table_print(table, stdout) : 0;

	table_free(table);
	if (total == 0)
		printf("No %s.\n", list);
	else if (shown < total)
		printf("%lld of %s%lld %s; --limit and --offset show others.\n", shown,
		       json_is_false(json_object_get(answer, "total_exact")) ? "more than " : "",
		       total, list);
	return status;
}
