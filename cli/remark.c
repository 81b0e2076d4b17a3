#include "cli/remark.h"

#include <pwd.h>
#include <unistd.h>

const char *remark_author(const struct invocation *invocation)
{
	const char *given = command_value(invocation, "by");
	const struct passwd *user = getpwuid(getuid());

	if (given)
		return given;
	return user ? user->pw_name : "unknown";
}

enum exit_status remark_post(const struct invocation *invocation, struct query query, json_t *body)
{
	if (!body)
		return command_fail(EXIT_USAGE, "an argument is not valid UTF-8");
	query.method = "POST";
	query.body = body;
	query.options_in_body = true;

	enum exit_status status = client_run(invocation, &query);

	json_decref(body);
	return status;
}
