#include "common/wire/drop.h"

static const struct {
	const char *name, *help;
} reasons[DROP_COUNT] = {[DROP_NONE] = {"none", "The packet was used"},
#define X(symbol, name, help) [DROP_##symbol] = {name, help},
                         DROP_REASONS(X)
#undef X
};

const char *drop_name(enum drop drop)
{
	return reasons[drop].name;
}

const char *drop_help(enum drop drop)
{
	return reasons[drop].help;
}
