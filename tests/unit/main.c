#include <errno.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

#define TEST_TIMEOUT_S 120

int main(void)
{
	Suite *suite = suite_create(program_invocation_short_name);
	TCase *tests = tcase_create("all");

	tcase_set_timeout(tests, TEST_TIMEOUT_S);
	unit_add_tests(tests);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
