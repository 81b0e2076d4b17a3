/* What `switch-config --gnmic` subscribes to, against what the collector reads. */
#include <string.h>

#include "cli/switches/gnmic.h"
#include "collector/counters/models.h"
#include "tests/unit/unit.h"

#define SR_LINUX "/interface/"

static bool covers(const struct subscription *subscription, const char *path)
{
	size_t length = strlen(subscription->path);

	return strncmp(path, subscription->path, length) == 0 && path[length] == '/';
}

START_TEST(every_openconfig_mapping_is_subscribed_once)
{
	for (size_t i = 0; i < n_model_mappings; i++) {
		const char *path = model_mappings[i].path;
		unsigned count = 0;

		if (*path != '/' || strncmp(path, SR_LINUX, strlen(SR_LINUX)) == 0)
			continue;
		for (const struct subscription *each = openconfig_subscriptions; each->path; each++)
			count += covers(each, path);
		ck_assert_msg(count == 1, "%s is in %u subscriptions", path, count);
	}
}

START_TEST(every_openconfig_subscription_is_read)
{
	for (const struct subscription *each = openconfig_subscriptions; each->path; each++) {
		bool read = false;

		for (size_t i = 0; i < n_model_mappings; i++)
			read |= covers(each, model_mappings[i].path);
		ck_assert_msg(read, "no mapping reads %s", each->path);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, every_openconfig_mapping_is_subscribed_once);
	tcase_add_test(tests, every_openconfig_subscription_is_read);
}
