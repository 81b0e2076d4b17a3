#include "common/base/document.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "common/base/text_place.h"
#include "common/base/units.h"

#define PLACE_DEPTH_MAX 16

static int read_all(FILE *file, size_t max_bytes, char **text, size_t *length)
{
	for (size_t size = 1 << 16;; size *= 2) {
		size = MIN_OF(size, max_bytes + 1);

		char *larger = realloc(*text, size);

		if (!larger)
			return -ENOMEM;
		*text = larger;
		*length += fread(*text + *length, 1, size - *length, file);
		if (ferror(file))
			return errno ? -errno : -EIO;
		if (*length > max_bytes)
			return -EFBIG;
		if (*length < size)
			return 0;
	}
}

bool document_read(struct document *document, const char *path, size_t max_bytes,
                   struct error *error)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	*document = (struct document){0};
	if (!file) {
		error_format(error, "%s: cannot read it: %s", path, strerror(errno));
		return false;
	}

	int status = read_all(file, max_bytes, &document->text, &document->length);

	if (status == -EFBIG)
		error_format(error, "larger than the limit of %zu KiB", max_bytes >> 10);
	else if (status)
		error_format(error, "cannot read it: %s", strerror(-status));
	if (status)
		error_prefix(error, "%s", path);
	if (file != stdin)
		fclose(file);
	return status == 0;
}

static bool narrow(struct document *document, struct error *error)
{
	char *text = encoding_decode(document->text, document->length, error);

	free(document->text);
	document->text = text;
	document->length = text ? strlen(text) : 0;
	return text;
}

bool document_open(struct document *document, const char *path, size_t max_bytes,
                   struct error *error)
{
	if (!document_read(document, path, max_bytes, error))
		return false;
	if (!encoding_is_utf16(document->text, document->length) || narrow(document, error))
		document->root = document_parse(document->text, document->length, error);
	if (!document->root)
		error_prefix(error, "%s", path);
	return document->root;
}

void document_close(struct document *document)
{
	json_decref(document->root);
	free(document->text);
}

json_t *document_load(const char *path, size_t max_bytes, struct error *error)
{
	struct document document;

	document_open(&document, path, max_bytes, error);
	free(document.text);
	return document.root;
}

/* The parser quotes the text at a mistake, which must not bring a password into a log. */
static void drop_quote_of_secrets(char *complaint, const char *text, size_t length)
{
	static const char *const signs[] = {"password\"", "secret\"", "token\"",
	                                    "\"sasl.",    "\"ssl.",   "\"DEVICE_METADATA\""};
	char *quote = strstr(complaint, " near '");

	for (size_t i = 0; quote && i < sizeof(signs) / sizeof(*signs); i++)
		if (memmem(text, length, signs[i], strlen(signs[i])))
			*quote = '\0';
}

json_t *document_parse(const char *text, size_t length, struct error *error)
{
	json_error_t problem;

	if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		text += 3;
		length -= 3;
	}
	if (length == 0) {
		error_format(error, "empty; expected a JSON object");
		return NULL;
	}
	if (length >= 4 && memchr(text, '\0', 4)) {
		error_format(error, "UTF-16 or binary; save it as UTF-8 text");
		return NULL;
	}

	json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);

	if (root)
		return root;
	if (json_error_code(&problem) == json_error_stack_overflow) {
		error_format(error, "line %d: nested deeper than the limit of %d levels",
		             problem.line, JSON_PARSER_MAX_DEPTH);
		return NULL;
	}
	drop_quote_of_secrets(problem.text, text, length);
	error_format(error,
	             "line %d, column %d: %s; write strict JSON in UTF-8, with no comments "
	             "or trailing commas",
	             problem.line, problem.column, problem.text);
	return NULL;
}

struct field field_root(json_t *value, struct error *error)
{
	error->text[0] = '\0';
	return (struct field){.value = value, .error = error};
}

struct field field_root_of(const struct document *document, struct error *error)
{
	struct field root = field_root(document->root, error);

	root.document = document;
	return root;
}

struct field field_member(const struct field *object, const char *key)
{
	return (struct field){.value = json_object_get(object->value, key),
	                      .parent = object,
	                      .key = key,
	                      .error = object->error};
}

struct field field_element(const struct field *array, size_t index)
{
	return (struct field){.value = json_array_get(array->value, index),
	                      .parent = array,
	                      .index = index,
	                      .error = array->error};
}

/* Lists the fields from this one up to, but without, the root. */
static size_t ancestry(const struct field *field, const struct field *chain[PLACE_DEPTH_MAX])
{
	size_t depth = 0;

	for (; field->parent && depth < PLACE_DEPTH_MAX; field = field->parent)
		chain[depth++] = field;
	return depth;
}

/* An absent field has the line of the object that lacks it. */
static void prefix_line(const struct field *field)
{
	const struct field *chain[PLACE_DEPTH_MAX];
	size_t depth = ancestry(field, chain);
	const struct document *document = (depth ? chain[depth - 1]->parent : field)->document;

	if (!document)
		return;

	struct text_place place = text_place_root(document->text, document->length);

	while (depth-- && text_place_enter(&place, chain[depth]->key, chain[depth]->index))
		continue;
	error_prefix(field->error, "line %zu", text_place_line(&place));
}

static void complain(const struct field *field, const char *format, va_list args)
{
	const struct field *chain[PLACE_DEPTH_MAX];
	struct error *error = field->error;
	char message[sizeof(error->text)];
	char place[256] = "";

	for (size_t depth = ancestry(field, chain); depth--;) {
		if (chain[depth]->key)
			text_append(place, sizeof(place), "%s%s", *place ? "." : "",
			            chain[depth]->key);
		else
			text_append(place, sizeof(place), "[%zu]", chain[depth]->index);
	}
	vsnprintf(message, sizeof(message), format, args);
	error_format(error, "%s: %s", *place ? place : "top level", message);
}

/* Complains about `field`, on the line of `culprit`. */
static void complain_once(const struct field *field, const struct field *culprit,
                          const char *format, va_list args)
{
	if (field_failed(field))
		return;
	complain(field, format, args);
	prefix_line(culprit);
}

__attribute__((format(printf, 3, 4))) static void
fail_because(const struct field *field, const struct field *culprit, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain_once(field, culprit, format, args);
	va_end(args);
}

void field_fail(const struct field *field, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain_once(field, field, format, args);
	va_end(args);
}

void field_fail_at(const struct field *object, const char *key, const char *format, ...)
{
	struct field member = field_member(object, key);
	va_list args;

	va_start(args, format);
	complain_once(&member, &member, format, args);
	va_end(args);
}

static bool readable(const struct field *field)
{
	return field->value && !field_failed(field);
}

static int position(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (strcmp(word, words[i]) == 0)
			return i;
	return -1;
}

static void fail_unknown(const struct field *field, const struct field *culprit, const char *what,
                         const char *word, const char *const *words)
{
	const char *closest = text_closest(word, words);
	char list[512] = "";

	if (closest) {
		fail_because(field, culprit, "unknown %s \"%.64s\"; did you mean \"%s\"?", what,
		             word, closest);
		return;
	}
	for (size_t i = 0; words[i]; i++)
		text_append(list, sizeof(list), "%s%s", i ? ", " : "", words[i]);
	fail_because(field, culprit, "unknown %s \"%.64s\"; use one of: %s", what, word, list);
}

bool field_object(const struct field *field, const char *const *keys, size_t n_required)
{
	const char *key;
	json_t *value;

	if (!readable(field))
		return false;
	if (!json_is_object(field->value))
		field_fail(field, "expected an object in braces");
	json_object_foreach(field->value, key, value) {
		struct field member = field_member(field, key);

		if (position(key, keys) < 0)
			fail_unknown(field, &member, "key", key, keys);
	}
	for (size_t i = 0; i < n_required; i++)
		if (!json_object_get(field->value, keys[i]))
			field_fail(field, "\"%s\" is missing; add it", keys[i]);
	return !field_failed(field);
}

size_t field_array(const struct field *field, size_t max)
{
	if (!readable(field))
		return 0;
	if (!json_is_array(field->value))
		field_fail(field, "expected an array in square brackets");
	else if (json_array_size(field->value) > max)
		field_fail(field, "has %zu entries; the limit is %zu",
		           json_array_size(field->value), max);
	return field_failed(field) ? 0 : json_array_size(field->value);
}

const char *field_string(const struct field *field)
{
	if (!readable(field))
		return NULL;
	if (!json_is_string(field->value))
		field_fail(field, "expected a string in double quotes");
	return json_string_value(field->value);
}

const char *field_name(const struct field *field)
{
	const char *name = field_string(field);
	size_t length = name ? strlen(name) : 0;

	if (!name)
		return NULL;
	if (length == 0 || length > NAME_MAX_BYTES)
		field_fail(field, "a name needs 1 to %d bytes, not %zu", NAME_MAX_BYTES, length);
	else if (!text_is_printable(name))
		field_fail(field, "\"%s\" holds a control character; remove it", name);
	else if (name[0] == ' ' || name[length - 1] == ' ')
		field_fail(field, "\"%s\" starts or ends with a space; remove it", name);
	return field_failed(field) ? NULL : name;
}

uint32_t field_uint(const struct field *field, uint32_t min, uint32_t max, uint32_t fallback)
{
	double value = json_number_value(field->value);

	if (!readable(field))
		return fallback;
	if (json_is_number(field->value) && value >= min && value <= max &&
	    value == (uint32_t)value)
		return value;
	field_fail(field, "expected a whole number from %u to %u%s", min, max,
	           json_is_string(field->value) ? ", without quotes" : "");
	return fallback;
}

const char *field_get_string(const struct field *object, const char *key)
{
	struct field member = field_member(object, key);

	return field_string(&member);
}

const char *field_get_name(const struct field *object, const char *key)
{
	struct field member = field_member(object, key);

	return field_name(&member);
}

uint32_t field_get_uint(const struct field *object, const char *key, uint32_t min, uint32_t max,
                        uint32_t fallback)
{
	struct field member = field_member(object, key);

	return field_uint(&member, min, max, fallback);
}

double field_get_real(const struct field *object, const char *key, double min, double max,
                      double fallback)
{
	struct field member = field_member(object, key);
	double value = json_number_value(member.value);

	if (!readable(&member))
		return fallback;
	if (json_is_number(member.value) && value >= min && value <= max)
		return value;
	field_fail(&member, "expected a number from %.10g to %.10g%s", min, max,
	           json_is_string(member.value) ? ", without quotes" : "");
	return fallback;
}

bool field_get_bool(const struct field *object, const char *key, bool fallback)
{
	struct field member = field_member(object, key);

	if (!readable(&member))
		return fallback;
	if (!json_is_boolean(member.value))
		field_fail(&member, "expected true or false, without quotes");
	return json_is_true(member.value);
}

uint32_t field_get_address(const struct field *object, const char *key)
{
	const char *text = field_get_string(object, key);
	uint32_t address;

	if (!text)
		return 0;
	if (address_find_text(text, &address))
		field_fail_at(object, key,
		              "\"%.64s\" is not an IP address; write it like 198.18.0.1 or "
		              "2001:db8::1, with no prefix length",
		              text);
	else if (address_parse(text, &address) == -ENOSPC)
		field_fail_at(
			object, key,
			"this process has met %u IPv6 addresses, which is its limit; restart it",
			ADDRESSES_MAX);
	else if (!address_is_routable(address))
		field_fail_at(object, key,
		              "%s is not a routable unicast address; give the device's own", text);
	return address;
}

unsigned field_get_choice(const struct field *object, const char *key, const char *const *choices,
                          unsigned fallback)
{
	struct field member = field_member(object, key);
	const char *word = field_string(&member);
	int found = word ? position(word, choices) : -1;

	if (word && found < 0)
		fail_unknown(&member, &member, "value", word, choices);
	return found < 0 ? fallback : (unsigned)found;
}

void field_check_version(const struct field *object, uint32_t version)
{
	uint32_t found = field_get_uint(object, "version", 0, UINT32_MAX, version);

	if (found != version)
		field_fail_at(object, "version", "this release reads version %u, not %u", version,
		              found);
}
