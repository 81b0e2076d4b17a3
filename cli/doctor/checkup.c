#include "cli/doctor/checkup.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"

static const char *const stage_names[] = {
#define X(symbol, name) name,
	CHECKUP_STAGES(X)
#undef X
};

static const char *const state_names[] = {"skipped", "ok", "warning", "wrong"};

void checkup_fini(struct checkup *checkup)
{
	for (enum stage stage = 0; stage < STAGES; stage++)
		json_decref(checkup->findings[stage]);
	json_decref(checkup->feeds);
}

static void append(struct checkup *checkup, json_t **list, json_t *entry)
{
	if (!*list)
		*list = json_array();
	checkup->out_of_memory |= json_array_append_new(*list, entry) != 0;
}

void checkup_note(struct checkup *checkup, enum stage stage, enum finding_state state,
                  const char *cure, const char *format, ...)
{
	char text[2048];
	va_list args;

	if (!cure && checkup->findings[stage])
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_make_printable(text);
	checkup->wrong[stage] |= state == FINDING_WRONG;
	append(checkup, &checkup->findings[stage],
	       json_pack("{ss ss ss ss?}", "stage", stage_names[stage], "state", state_names[state],
	                 "text", text, "cure", cure));
}

void checkup_lack(struct checkup *checkup, const char *feed, const char *disables, const char *cure)
{
	append(checkup, &checkup->feeds,
	       json_pack("{ss ss ss}", "feed", feed, "disables", disables, "cure", cure));
}

bool checkup_is_wrong_by(const struct checkup *checkup, enum stage last)
{
	return memchr(checkup->wrong, true, last + 1);
}

static json_t *first_wrong(json_t *checks)
{
	json_t *check;
	size_t i;

	json_array_foreach(checks, i, check)
		if (strcmp(json_string_value(json_object_get(check, "state")),
		           state_names[FINDING_WRONG]) == 0)
			return check;
	return NULL;
}

json_t *checkup_report(struct checkup *checkup)
{
	json_t *checks = json_array();

	for (enum stage stage = 0; stage < STAGES; stage++) {
		checkup_note(checkup, stage, FINDING_SKIPPED, NULL, "Not reached");
		checkup->out_of_memory |= json_array_extend(checks, checkup->findings[stage]) != 0;
	}
	if (checkup->out_of_memory) {
		json_decref(checks);
		return NULL;
	}
	return json_pack("{sb sO? so so}", "ok", !first_wrong(checks), "first_wrong",
	                 first_wrong(checks), "checks", checks, "missing_feeds",
	                 checkup->feeds ? json_incref(checkup->feeds) : json_array());
}

void roll_add(struct roll *roll, const char *format, ...)
{
	char name[512];
	va_list args;

	if (roll->count++ >= ROLL_NAMED)
		return;
	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	text_append(roll->names, sizeof(roll->names), "%s%s", roll->count > 1 ? ", " : "", name);
}

const char *roll_text(struct roll *roll)
{
	snprintf(roll->text, sizeof(roll->text), "%s", roll->names);
	if (roll->count > ROLL_NAMED)
		text_append(roll->text, sizeof(roll->text), " and %lu more",
		            roll->count - ROLL_NAMED);
	text_make_printable(roll->text);
	return roll->text;
}
