/* The store, as the notifiers follow it. */
#pragma once

#include "localizer/notify/notifier.h"
#include "localizer/store/store.h"

struct fault_source fault_source_of(struct store *store);
