#include "common/model/counter_report.h"

static const struct {
	const char *name, *help;
} counts[] = {
#define X(symbol, name, help) {name, help},
	TRACKER_COUNTS(X)
#undef X
};

const char *tracker_count_name(enum tracker_count count)
{
	return counts[count].name;
}

const char *tracker_count_help(enum tracker_count count)
{
	return counts[count].help;
}
