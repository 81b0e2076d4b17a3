/* One request and its answer, as the routes see them. */
#pragma once

#include <microhttpd.h>
#include <stdio.h>

#include "common/base/error.h"
#include "localizer/report/reporter.h"

struct exchange {
	const char *method, *path;
	json_t *query; /* an object of strings */
	char *body;
	size_t body_bytes;
	const char *operand; /* what the route's '*' stands for */
	int socket;          /* only to see whether the client has left */

	unsigned status; /* 0 until answered; the first answer stands */
	const char *content_type;
	json_t *headers; /* an object of strings, or NULL */
	char *answer;    /* from malloc(); NULL when out of memory */
	size_t answer_bytes;
};

/* Takes the reference; NULL means "out of memory". */
void exchange_answer(struct exchange *exchange, unsigned status, json_t *json);
/* Answers {"error": message}. */
void exchange_fail(struct exchange *exchange, unsigned status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Answers 503, and asks the client to come back. */
void exchange_busy(struct exchange *exchange, const char *reason);

/* The HTTP status for a -errno. */
unsigned exchange_status_for(int code);

/* For an answer that is not JSON: write to the stream, unless it is NULL, and close it. */
FILE *exchange_open(struct exchange *exchange, const char *content_type);
/* Takes the answer back, so that another may be given. */
void exchange_withdraw(struct exchange *exchange);

/* Answers with a copy of the bytes. The type must outlive the exchange. */
void exchange_content(struct exchange *exchange, const char *content_type, const void *bytes,
                      size_t n_bytes);
/* Adds a header to the answer, or replaces one of the server's own. Copies both. */
void exchange_header(struct exchange *exchange, const char *name, const char *value);

/* A parameter of the query. One that is invalid fails the exchange and gives the fallback. */
const char *exchange_text(const struct exchange *exchange, const char *name);
uint32_t exchange_uint(struct exchange *exchange, const char *name, uint32_t max,
                       uint32_t fallback);
/* A Unix time, or 0. */
uint64_t exchange_time(struct exchange *exchange, const char *name);
/* The place of its value in a NULL-ended list. */
unsigned exchange_choice(struct exchange *exchange, const char *name, const char *const *choices,
                         unsigned fallback);
