#include "cli/api_line.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/units.h"

#define URL_SIZE (SECRET_SIZE + 1024)
#define SILENCE_S 10L
#define TIMEOUT_S 60L

struct api_line {
	struct http_peer peer;
	CURL *curl;
	struct curl_slist *headers;
	char *answer; /* only during a call */
	size_t bytes, capacity;
	bool too_long;
};

static size_t collect(char *data, size_t size, size_t count, void *context)
{
	struct api_line *line = context;
	size_t bytes = line->bytes + size * count;

	line->too_long = bytes > API_LINE_ANSWER_BYTES_MAX;
	if (line->too_long || bytes == 0)
		return 0;
	if (bytes > line->capacity) {
		size_t capacity = MIN_OF(2 * bytes, API_LINE_ANSWER_BYTES_MAX);
		char *larger = realloc(line->answer, capacity);

		if (!larger)
			return 0;
		line->answer = larger;
		line->capacity = capacity;
	}
	memcpy(line->answer + line->bytes, data, size * count);
	line->bytes = bytes;
	return size * count;
}

struct api_line *api_line_new(const struct http_peer *peer)
{
	struct api_line *line = calloc(1, sizeof(*line));

	if (!line)
		return NULL;
	line->peer = *peer;
	line->curl = curl_easy_init();
	line->headers = curl_slist_append(NULL, "Content-Type: application/json");
	if (!line->curl || !line->headers) {
		api_line_free(line);
		return NULL;
	}
	http_peer_prepare(&line->peer, line->curl);
	curl_easy_setopt(line->curl, CURLOPT_HTTPHEADER, line->headers);
	curl_easy_setopt(line->curl, CURLOPT_TIMEOUT, TIMEOUT_S);
	curl_easy_setopt(line->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(line->curl, CURLOPT_LOW_SPEED_TIME, SILENCE_S);
	curl_easy_setopt(line->curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(line->curl, CURLOPT_WRITEDATA, line);
	return line;
}

void api_line_free(struct api_line *line)
{
	if (!line)
		return;
	curl_easy_cleanup(line->curl);
	curl_slist_free_all(line->headers);
	free(line);
}

/* Without a body it is a GET. */
static CURLcode perform(struct api_line *line, const char *route, const json_t *body)
{
	char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
	char url[URL_SIZE];

	line->too_long = false;
	if (body && !text)
		return CURLE_OUT_OF_MEMORY;
	snprintf(url, sizeof(url), "%s/api/v1/%s", line->peer.url, route);
	curl_easy_setopt(line->curl, CURLOPT_URL, url);
	if (body)
		curl_easy_setopt(line->curl, CURLOPT_POSTFIELDS, text);
	else
		curl_easy_setopt(line->curl, CURLOPT_HTTPGET, 1L);

	CURLcode code = curl_easy_perform(line->curl);

	free(text);
	return code;
}

static void explain(const struct api_line *line, CURLcode code, long status, const json_t *answer,
                    struct error *error)
{
	const char *reason = json_string_value(json_object_get(answer, "error"));

	if (line->too_long)
		error_format(error, "%s sent an answer of more than 256 MiB", line->peer.url);
	else if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		error_format(error, "cannot trust %s: %s; name its authority with --ca-file",
		             line->peer.url, curl_easy_strerror(code));
	else if (code)
		error_format(error, "no answer from %s: %s", line->peer.url,
		             curl_easy_strerror(code));
	else
		error_format(error, "%s answered %ld: %s", line->peer.url, status,
		             reason ? reason : "it gave no reason");
}

static long ask(struct api_line *line, const char *route, const json_t *body, json_t **answer,
                struct error *error)
{
	CURLcode code = perform(line, route, body);
	long status = 0;

	if (code == CURLE_OK)
		curl_easy_getinfo(line->curl, CURLINFO_RESPONSE_CODE, &status);
	*answer = status && line->bytes ? json_loadb(line->answer, line->bytes, 0, NULL) : NULL;
	if (status / 100 != 2)
		explain(line, code, status, *answer, error);
	free(line->answer);
	line->answer = NULL;
	line->bytes = line->capacity = 0;
	return status;
}

long api_line_post(struct api_line *line, const char *route, const json_t *body, json_t **answer,
                   struct error *error)
{
	if (body)
		return ask(line, route, body, answer, error);
	*answer = NULL;
	error_format(error, "out of memory");
	return 0;
}

long api_line_get(struct api_line *line, const char *route, json_t **answer, struct error *error)
{
	return ask(line, route, NULL, answer, error);
}
