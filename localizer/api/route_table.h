/* Every route. The first that matches a request answers it. */
#pragma once

#include "localizer/api/routes.h"

struct route {
	const char *method;
	/* One '*' may stand for the operand, which is never empty. */
	const char *path;
	const char *parameters[16];
	void (*answer)(struct api_routes *routes, struct exchange *exchange);
};

/* Each ends with a row of zeros. The public ones tell nothing of the fabric, and need no token. */
extern const struct route public_routes[], guarded_routes[];
