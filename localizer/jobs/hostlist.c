#include "localizer/jobs/hostlist.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/document.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define SPACES " \t\r\n"
#define SEPARATORS "," SPACES
#define DIGITS_MAX 18

/* A pair of brackets, and how far the expansion has come in it. */
struct group {
	const char *open, *close;
	const char *next; /* the comma or bracket before the next range */
	uint64_t value, last;
	int width;
};

/* One entry of the list. Its groups turn like the wheels of an odometer. */
struct entry {
	const char *start, *end;
	struct group groups[HOSTLIST_GROUPS_MAX];
	unsigned n_groups;
};

/* Returns the count of digits, or 0 if there is no usable number. */
static int read_number(const char **at, uint64_t *value)
{
	const char *start = *at + strspn(*at, SPACES);
	size_t digits = strspn(start, "0123456789");

	*value = strtoull(start, NULL, 10);
	*at = start + digits + strspn(start + digits, SPACES);
	return digits <= DIGITS_MAX ? digits : 0;
}

static int read_range(struct group *group, struct error *error)
{
	const char *at = group->next + 1;

	group->width = read_number(&at, &group->value);
	group->last = group->value;

	bool valid = group->width > 0;

	if (valid && *at == '-') {
		at++;
		valid = read_number(&at, &group->last) > 0;
	}
	if (!valid || (*at != ',' && *at != ']'))
		return error_set(error, EINVAL,
		                 "cannot read the range at \"%.32s\"; write it like [01-16,20]",
		                 group->next);
	if (group->last < group->value)
		return error_set(error, EINVAL,
		                 "the range %.*s runs backwards; put the lower number first",
		                 (int)(at - group->next - 1), group->next + 1);
	group->next = at;
	return 0;
}

static int restart(struct group *group, struct error *error)
{
	group->next = group->open;
	return read_range(group, error);
}

static int read_entry(const char *at, struct entry *entry, struct error *error)
{
	*entry = (struct entry){.start = at};
	for (at += strcspn(at, SEPARATORS "[]"); *at == '[' || *at == ']';
	     at += strcspn(at, SEPARATORS "[]")) {
		const char *close = strchr(at, ']');

		if (!close || close == at)
			return error_set(
				error, EINVAL,
				"\"%.64s\" has an unmatched bracket; write it like gpu[01-16]",
				entry->start);
		if (entry->n_groups == HOSTLIST_GROUPS_MAX)
			return error_set(error, E2BIG,
			                 "\"%.64s\" has more than %d pairs of brackets",
			                 entry->start, HOSTLIST_GROUPS_MAX);
		entry->groups[entry->n_groups] = (struct group){.open = at, .close = close};
		if (restart(&entry->groups[entry->n_groups++], error))
			return -EINVAL;
		at = close + 1;
	}
	entry->end = at;
	return 0;
}

static void write_name(const struct entry *entry, char *name, size_t size)
{
	const char *at = entry->start;

	name[0] = '\0';
	for (unsigned i = 0; i < entry->n_groups; i++) {
		const struct group *group = &entry->groups[i];

		text_append(name, size, "%.*s%0*llu", (int)(group->open - at), at, group->width,
		            (unsigned long long)group->value);
		at = group->close + 1;
	}
	text_append(name, size, "%.*s", (int)(entry->end - at), at);
}

/* Returns 1 if there is another name, 0 at the end, or -EINVAL. */
static int advance(struct entry *entry, struct error *error)
{
	for (unsigned i = entry->n_groups; i-- > 0;) {
		struct group *group = &entry->groups[i];

		if (group->value++ < group->last)
			return 1;
		if (*group->next == ',')
			return read_range(group, error) ? -EINVAL : 1;
		restart(group, error);
	}
	return 0;
}

int hostlist_expand(const char *text, hostlist_visitor *visit, void *context, struct error *error)
{
	char name[NAME_MAX_BYTES + 2];
	uint32_t count = 0;
	struct entry entry;

	for (text += strspn(text, SEPARATORS); *text;
	     text = entry.end + strspn(entry.end, SEPARATORS)) {
		int status = read_entry(text, &entry, error);

		for (bool more = status == 0; more; more = status > 0) {
			write_name(&entry, name, sizeof(name));
			if (strlen(name) > NAME_MAX_BYTES)
				return error_set(error, E2BIG,
				                 "\"%.32s...\" is longer than %d bytes", name,
				                 NAME_MAX_BYTES);
			if (++count > HOSTLIST_NAMES_MAX)
				return error_set(error, E2BIG,
				                 "expands to more than %d names; check its ranges",
				                 HOSTLIST_NAMES_MAX);
			visit(name, context);
			status = advance(&entry, error);
		}
		if (status)
			return status;
	}
	return 0;
}
