/* The "steering" part of the configuration. */
#pragma once

#include "common/base/document.h"
#include "common/model/policy.h"

/* Without that part it gives the defaults. */
void config_read_steering(const struct field *root, struct policy *policy);
