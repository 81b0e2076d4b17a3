#include "collector/counters/path.h"

#include <ctype.h>
#include <string.h>

#include "common/base/units.h"

struct word word_of(const char *text)
{
	return (struct word){text, text ? strlen(text) : 0};
}

bool word_equals(struct word a, struct word b)
{
	return a.length == b.length && (!a.length || memcmp(a.text, b.text, a.length) == 0);
}

bool word_is(struct word word, const char *text)
{
	return word_equals(word, word_of(text));
}

struct word word_bare(struct word word)
{
	for (size_t at = word.length; at; at--)
		if (word.text[at - 1] == ':')
			return (struct word){word.text + at, word.length - at};
	return word;
}

const char *word_copy(struct word word, char *text, size_t size)
{
	size_t length = MIN_OF(word.length, size - 1);

	if (length)
		memcpy(text, word.text, length);
	text[length] = '\0';
	return text;
}

/* Some servers wrap a value in the name of its own container, which then comes twice. */
static bool repeats(const struct gnmi_path *path, struct word bare)
{
	return path->n_elements && isalpha((unsigned char)bare.text[0]) &&
	       word_equals(bare, word_bare(path->elements[path->n_elements - 1]));
}

static void add_element(struct gnmi_path *path, struct word element)
{
	struct word bare = word_bare(element);

	/* Without a bare name it is an origin. */
	if (!bare.length || repeats(path, bare))
		return;
	if (path->n_elements == PATH_ELEMENTS_MAX || element.length > PATH_WORD_MAX)
		path->overlong = true;
	else
		path->elements[path->n_elements++] = element;
}

void path_add_key(struct gnmi_path *path, struct word name, struct word value)
{
	if (path->n_keys == PATH_KEYS_MAX || value.length > PATH_WORD_MAX)
		path->overlong = true;
	else if (path->n_elements)
		path->keys[path->n_keys++] = (struct path_key){
			word_bare(path->elements[path->n_elements - 1]), word_bare(name), value};
}

static const char *find_either(const char *at, const char *end, char one, char other)
{
	while (at < end && *at != one && *at != other)
		at++;
	return at;
}

/* Reads "name=value]", and returns what follows. */
static const char *read_key(struct gnmi_path *path, const char *at, const char *end)
{
	const char *close = find_either(at, end, ']', ']');
	const char *equals = find_either(at, close, '=', '=');

	if (equals < close)
		path_add_key(path, (struct word){at, equals - at},
		             (struct word){equals + 1, close - equals - 1});
	return close < end ? close + 1 : end;
}

void path_append(struct gnmi_path *path, struct word text)
{
	if (!text.length)
		return;
	for (const char *at = text.text, *end = at + text.length; at < end;) {
		const char *stop = find_either(at, end, '/', '[');

		add_element(path, (struct word){at, stop - at});
		at = stop;
		while (at < end && *at == '[')
			at = read_key(path, at + 1, end);
		at += at < end && *at == '/';
	}
}

struct path_mark path_mark(const struct gnmi_path *path)
{
	return (struct path_mark){path->n_elements, path->n_keys, path->overlong};
}

void path_return(struct gnmi_path *path, struct path_mark mark)
{
	path->n_elements = mark.n_elements;
	path->n_keys = mark.n_keys;
	path->overlong = mark.overlong;
}

struct word path_key(const struct gnmi_path *path, const char *tag)
{
	size_t length = strlen(tag);

	for (unsigned i = 0; i < path->n_keys; i++) {
		const struct path_key *key = &path->keys[i];
		size_t split = key->element.length;

		if (length == split + 1 + key->name.length && tag[split] == '_' &&
		    word_equals(key->element, (struct word){tag, split}) &&
		    word_is(key->name, tag + split + 1))
			return key->value;
	}
	return (struct word){0};
}

const char *path_join(const struct gnmi_path *path, unsigned first, unsigned count, char *text,
                      size_t size)
{
	size_t length = 0;

	text[0] = '\0';
	for (unsigned i = first; i < first + count && length + 2 < size; i++) {
		if (i > first)
			text[length++] = '/';
		length += strlen(word_copy(path->elements[i], text + length, size - length));
	}
	return text;
}

const char *path_text(const struct gnmi_path *path, char text[PATH_TEXT_SIZE])
{
	text[0] = '/';
	path_join(path, 0, path->n_elements, text + 1, PATH_TEXT_SIZE - 1);
	return text;
}
