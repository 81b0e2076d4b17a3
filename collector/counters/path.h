/* A gNMI path with its keys, built up and taken down while a message is walked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PATH_ELEMENTS_MAX 48
#define PATH_KEYS_MAX 16
#define PATH_WORD_MAX 1024 /* bytes of an element or a key */
#define PATH_TEXT_SIZE 256

/* Borrowed text, not terminated. */
struct word {
	const char *text;
	size_t length;
};

struct path_key {
	struct word element; /* without its module */
	struct word name, value;
};

struct gnmi_path {
	struct word elements[PATH_ELEMENTS_MAX];
	struct path_key keys[PATH_KEYS_MAX];
	unsigned n_elements, n_keys;
	bool overlong; /* something did not fit, so it matches nothing */
};

struct path_mark {
	unsigned n_elements, n_keys;
	bool overlong;
};

struct word word_of(const char *text);
bool word_is(struct word word, const char *text);
bool word_equals(struct word a, struct word b);
/* "openconfig-interfaces:state" without its module. */
struct word word_bare(struct word word);
/* Terminates it, cutting it off at size. */
const char *word_copy(struct word word, char *text, size_t size);

/* Appends text such as "origin:/a/module:b[name=x/1]/c", which the path borrows. */
void path_append(struct gnmi_path *path, struct word text);
/* Gives the last element a key. */
void path_add_key(struct gnmi_path *path, struct word name, struct word value);

struct path_mark path_mark(const struct gnmi_path *path);
void path_return(struct gnmi_path *path, struct path_mark mark);

/* The value of the key that gnmic would tag as "element_name"; its text is NULL if there is none.
 */
struct word path_key(const struct gnmi_path *path, const char *tag);
/* Joins count elements with '/', cutting them off at size. */
const char *path_join(const struct gnmi_path *path, unsigned first, unsigned count, char *text,
                      size_t size);
/* "/a/b/c", without the keys. */
const char *path_text(const struct gnmi_path *path, char text[PATH_TEXT_SIZE]);
