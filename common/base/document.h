/*
 * Strict reading of the JSON that users write. Every complaint names the place, as in
 * `switches[3].address`, and the cure. A field that is read without being required keeps the
 * caller's default when it is absent. The first complaint sticks and later reads do nothing,
 * so one test of field_failed() covers a run of reads.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/address.h"
#include "common/base/error.h"

#define NAME_MAX_BYTES 127

/* A file with its text, so that a complaint can name the line as well. */
struct document {
	json_t *root;
	char *text;
	size_t length;
};

/*
 * Reads a whole file ("-" is standard input) of at most max_bytes. Returns false on failure;
 * document_close() is due either way.
 */
bool document_open(struct document *document, const char *path, size_t max_bytes,
                   struct error *error);
/* Likewise, but leaves the text unparsed. */
bool document_read(struct document *document, const char *path, size_t max_bytes,
                   struct error *error);
void document_close(struct document *document);

/* Likewise, but keeps only the value. NULL on failure. */
json_t *document_load(const char *path, size_t max_bytes, struct error *error);
/* Accepts a UTF-8 byte order mark and refuses duplicate keys. NULL on failure. */
json_t *document_parse(const char *text, size_t length, struct error *error);

/* A value and the way to it. It borrows its parent, which must outlive it. */
struct field {
	json_t *value; /* NULL if absent */
	const struct field *parent;
	const char *key; /* NULL for an element of an array */
	size_t index;
	struct error *error;
	const struct document *document; /* of a root, or NULL */
};

/* Clears *error. */
struct field field_root(json_t *value, struct error *error);
/* Likewise; complaints then begin with "line N". */
struct field field_root_of(const struct document *document, struct error *error);
struct field field_member(const struct field *object, const char *key);
struct field field_element(const struct field *array, size_t index);

static inline bool field_failed(const struct field *field)
{
	return field->error->text[0] != '\0';
}

/* Records a complaint about this field, unless there is one already. */
void field_fail(const struct field *field, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Likewise about one member of an object. */
void field_fail_at(const struct field *object, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * Checks that the field is an object with no key outside the NULL-ended list, and with the first
 * n_required of them. Returns false if the field is absent or anything has failed.
 */
bool field_object(const struct field *field, const char *const *keys, size_t n_required);
/* The length of an array of at most max elements; 0 if absent or anything has failed. */
size_t field_array(const struct field *field, size_t max);
/* The field as a string that the document owns; NULL if absent or anything has failed. */
const char *field_string(const struct field *field);
/* Likewise for a name: printable, 1 to NAME_MAX_BYTES long, with no space at either end. */
const char *field_name(const struct field *field);
uint32_t field_uint(const struct field *field, uint32_t min, uint32_t max, uint32_t fallback);

/* The same for members of an object. */
const char *field_get_string(const struct field *object, const char *key);
const char *field_get_name(const struct field *object, const char *key);
uint32_t field_get_uint(const struct field *object, const char *key, uint32_t min, uint32_t max,
                        uint32_t fallback);
double field_get_real(const struct field *object, const char *key, double min, double max,
                      double fallback);
bool field_get_bool(const struct field *object, const char *key, bool fallback);
/* A routable address of either version; 0 if absent. */
uint32_t field_get_address(const struct field *object, const char *key);
/* The position of the member's string in a NULL-ended list. */
unsigned field_get_choice(const struct field *object, const char *key, const char *const *choices,
                          unsigned fallback);
/* Refuses a "version" member other than the one given. */
void field_check_version(const struct field *object, uint32_t version);
