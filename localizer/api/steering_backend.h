/* How the API's threads take turns at steering's controller. */
#pragma once

#include "common/model/plane.h"
#include "localizer/advise/controller.h"

struct steering_backend {
	void *context;
	/* It is the caller's alone until it is released. A review under way is waited for. */
	struct controller *(*hold)(void *context);
	/* If the caller has changed it, a review follows at once. */
	void (*release)(void *context, bool changed);
	const struct plane *planes;
	unsigned n_planes;
};

static inline struct controller *steering_hold(const struct steering_backend *backend)
{
	return backend->hold(backend->context);
}

static inline void steering_release(const struct steering_backend *backend, bool changed)
{
	backend->release(backend->context, changed);
}
