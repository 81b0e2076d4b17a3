#include "common/telemetry/losses.h"

const char *telemetry_loss_name(enum telemetry_loss loss)
{
#define X(symbol, name, help) name,
	static const char *const names[] = {TELEMETRY_LOSSES(X)};
#undef X

	return names[loss];
}

const char *telemetry_loss_help(enum telemetry_loss loss)
{
#define X(symbol, name, help) help,
	static const char *const helps[] = {TELEMETRY_LOSSES(X)};
#undef X

	return helps[loss];
}
