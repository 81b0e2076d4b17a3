#include "localizer/api/exchange.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/service/clock.h"

unsigned exchange_status_for(int code)
{
	switch (-code) {
	case EINVAL:
		return MHD_HTTP_BAD_REQUEST;
	case ENOENT:
		return MHD_HTTP_NOT_FOUND;
	case ENOMEM:
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	case E2BIG:
		return MHD_HTTP_CONFLICT;
	default:
		return MHD_HTTP_INSUFFICIENT_STORAGE;
	}
}

FILE *exchange_open(struct exchange *exchange, const char *content_type)
{
	if (exchange->status)
		return NULL;
	exchange->status = MHD_HTTP_OK;
	exchange->content_type = content_type;
	return open_memstream(&exchange->answer, &exchange->answer_bytes);
}

void exchange_withdraw(struct exchange *exchange)
{
	free(exchange->answer);
	exchange->answer = NULL;
	exchange->status = 0;
}

void exchange_content(struct exchange *exchange, const char *content_type, const void *bytes,
                      size_t n_bytes)
{
	FILE *out = exchange_open(exchange, content_type);

	if (out) {
		fwrite(bytes, 1, n_bytes, out);
		fclose(out);
	}
}

void exchange_header(struct exchange *exchange, const char *name, const char *value)
{
	if (!exchange->headers)
		exchange->headers = json_object();
	json_object_set_new(exchange->headers, name, json_string(value));
}

void exchange_answer(struct exchange *exchange, unsigned status, json_t *json)
{
	FILE *out = exchange_open(exchange, "application/json");

	if (out) {
		exchange->status = json ? status : MHD_HTTP_SERVICE_UNAVAILABLE;
		if (json)
			json_dumpf(json, out, REPORT_DUMP_FLAGS);
		fputs(json ? "\n" : "{\"error\":\"out of memory\"}\n", out);
		fclose(out);
	}
	json_decref(json);
}

void exchange_fail(struct exchange *exchange, unsigned status, const char *format, ...)
{
	struct error error;
	va_list args;

	va_start(args, format);
	vsnprintf(error.text, sizeof(error.text), format, args);
	va_end(args);
	text_make_printable(error.text);
	exchange_answer(exchange, status, json_pack("{ss}", "error", error.text));
}

void exchange_busy(struct exchange *exchange, const char *reason)
{
	exchange_header(exchange, MHD_HTTP_HEADER_RETRY_AFTER, "1");
	exchange_fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "%s; ask again in a second", reason);
}

const char *exchange_text(const struct exchange *exchange, const char *name)
{
	return json_string_value(json_object_get(exchange->query, name));
}

uint32_t exchange_uint(struct exchange *exchange, const char *name, uint32_t max, uint32_t fallback)
{
	const char *text = exchange_text(exchange, name);
	uint64_t value;

	if (!text)
		return fallback;
	if (text_to_uint(text, 0, max, &value) == 0)
		return value;
	exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
	              "%s takes a whole number from 0 to %u, not \"%.64s\"", name, max, text);
	return fallback;
}

uint64_t exchange_time(struct exchange *exchange, const char *name)
{
	const char *text = exchange_text(exchange, name);
	uint64_t unix_ns = 0;

	if (text && moment_parse(text, MOMENT_UTC, clock_to_unix_ns(clock_now_ns()), &unix_ns))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "%s: \"%.64s\" is not a time; write " MOMENT_FORMS, name, text);
	return unix_ns;
}

unsigned exchange_choice(struct exchange *exchange, const char *name, const char *const *choices,
                         unsigned fallback)
{
	const char *text = exchange_text(exchange, name);
	char listed[256] = "";

	if (!text)
		return fallback;
	for (unsigned i = 0; choices[i]; i++) {
		if (strcmp(choices[i], text) == 0)
			return i;
		text_append(listed, sizeof(listed), "%s%s", i ? ", " : "", choices[i]);
	}
	exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "%s takes one of %s, not \"%.64s\"", name,
	              listed, text);
	return fallback;
}
