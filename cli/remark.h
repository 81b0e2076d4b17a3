/* What the commands share that tell the localizer something in an operator's name. */
#pragma once

#include "cli/client.h"

#define REMARK_BY_OPTION                                             \
	{                                                            \
		"by", 0, "NAME", "Who says so (default: your login)" \
	}

const char *remark_author(const struct invocation *invocation);

/* Takes the body, which is NULL if a text in it was not UTF-8. */
enum exit_status remark_post(const struct invocation *invocation, struct query query, json_t *body);
