#include "localizer/explain/nccl_error.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/moment.h"
#include "common/base/units.h"

#define MARK "completion"
#define BLANK_BYTES_MAX 16
#define PREFIX_BYTES_MAX 512
#define BODY_BYTES_MAX 768
#define STATUS_MAX 255
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define GID_BYTES "0123456789abcdefABCDEF:."

/* Any run of white space becomes one space, since a paste may be wrapped or indented. */
static void flatten(const char *text, size_t length, char *flat)
{
	char *end = flat;

	for (size_t i = 0; i < length; i++) {
		bool blank = !isgraph((unsigned char)text[i]);

		if (!blank)
			*end++ = text[i];
		else if (end > flat && end[-1] != ' ')
			*end++ = ' ';
	}
	*end = '\0';
}

static const char *after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? found + strlen(label) + (found[strlen(label)] == ' ') : NULL;
}

static void copy_word(char word[NAME_MAX_BYTES + 1], const char *text, const char *bytes)
{
	size_t length = text ? strspn(text, bytes) : 0;

	while (length && text[length - 1] == '.')
		length--;
	snprintf(word, NAME_MAX_BYTES + 1, "%.*s", (int)length, length ? text : "");
}

/* "status=12", "status=IBV_WC_RETRY_EXC_ERR(12)", or "with error 12" in old releases. */
static bool read_status(const char *body, uint32_t *status)
{
	const char *text = after(body, "status=");

	if (!text)
		text = after(body, "with error");
	if (!text)
		return false;
	text += strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
	text += *text == '(';
	if (!isdigit((unsigned char)*text))
		return false;

	unsigned long number = strtoul(text, NULL, 10);

	*status = MIN_OF(number, STATUS_MAX);
	return true;
}

static bool read_body(const char *body, struct nccl_error *error)
{
	const char *remote = after(body, "remoteGids");

	copy_word(error->peer, after(body, "from peer"), NAME_BYTES ":");
	copy_word(error->local_gid, after(body, "localGid"), GID_BYTES);
	copy_word(error->remote_gid, remote ? remote : after(body, "remoteGid"), GID_BYTES);
	copy_word(error->hca, after(body, " hca"), NAME_BYTES);
	return read_status(body, &error->status);
}

static bool starts_process_ids(const char *text)
{
	for (int i = 0; i < 2; i++) {
		size_t digits = *text == ':' ? strspn(text + 1, "0123456789") : 0;

		if (digits == 0)
			return false;
		text += 1 + digits;
	}
	return text[0] == ' ' && text[1] == '[' && isdigit((unsigned char)text[2]);
}

/* "host:pid:tid [gpu]", after whatever a launcher and a log collector have put before it. */
static void read_prefix(const char *prefix, struct nccl_error *error)
{
	for (const char *at = prefix; *at;) {
		size_t length = error->unix_ns ? 0 : moment_scan(at, MOMENT_LOCAL, &error->unix_ns);

		if (length == 0) {
			length = strspn(at, NAME_BYTES);
			if (length && starts_process_ids(at + length))
				copy_word(error->host, at, NAME_BYTES);
		}
		at += MAX_OF(length, 1);
	}
}

/* The next "Got completion". A paste may have any blank between the words, such as U+00A0. */
static const char *find_mark(const char *from, const char *end)
{
	for (const char *word = from; (word = memmem(word, end - word, MARK, strlen(MARK)));
	     word++) {
		const char *gap = word;

		while (gap > from && word - gap < BLANK_BYTES_MAX &&
		       !isgraph((unsigned char)gap[-1]))
			gap--;
		if (gap < word && gap - from >= 3 && memcmp(gap - 3, "Got", 3) == 0)
			return gap - 3;
	}
	return NULL;
}

/* It may run over several lines, up to the line of the next message. */
static const char *end_of_body(const char *mark, const char *end)
{
	static const char *const others[] = {"NCCL", "NET/", "Got"};

	end = mark + MIN_OF(end - mark, BODY_BYTES_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		const char *other = memmem(mark + 1, end - mark - 1, others[i], strlen(others[i]));
		const char *line = other ? memrchr(mark, '\n', other - mark) : NULL;

		if (other)
			end = line ? line : other;
	}
	return end;
}

static bool read_error(const char *text, const char *mark, const char *end,
                       struct nccl_error *error)
{
	const char *start = mark - MIN_OF(mark - text, PREFIX_BYTES_MAX);
	const char *line = memrchr(start, '\n', mark - start);
	char flat[BODY_BYTES_MAX + 1];

	start = line ? line + 1 : start;
	end = end_of_body(mark, end);
	*error = (struct nccl_error){.offset = start - text, .length = end - start};
	flatten(start, mark - start, flat);
	read_prefix(flat, error);
	flatten(mark, end - mark, flat);
	return read_body(flat, error);
}

size_t nccl_error_find(const char *text, size_t length, struct nccl_error *first)
{
	const char *end = text + length, *mark = text;
	struct nccl_error error;
	size_t count = 0;

	for (; (mark = find_mark(mark, end)); mark++) {
		if (!read_error(text, mark, end, &error))
			continue;
		if (count++ == 0 || (first->status == NCCL_FLUSHED && error.status != NCCL_FLUSHED))
			*first = error;
	}
	return count;
}

const char *nccl_status_text(uint32_t status)
{
	static const char *const texts[] = {
		[1] = "a buffer had the wrong length",
		[2] = "the queue pair was misused",
		[4] = "the NIC could not reach local memory",
		[NCCL_FLUSHED] = "the queue was flushed after an earlier error",
		[9] = "the peer refused the request as invalid",
		[10] = "the peer refused access to its memory",
		[11] = "the peer could not carry out the request",
		[NCCL_RETRIES_EXCEEDED] = "the peer did not acknowledge, and the retries ran out",
		[13] = "the peer answered, but had no buffer ready",
	};

	return status < ARRAY_SIZE(texts) && texts[status] ? texts[status] : "an error of the NIC";
}

bool nccl_status_is_timeout(uint32_t status)
{
	return status == NCCL_RETRIES_EXCEEDED || status == NCCL_FLUSHED;
}
