#include "common/model/counter_settings.h"

const char *leaf_meaning_name(unsigned meaning)
{
	static const char *const names[LEAF_MEANINGS] = {[LEAF_OPER_STATE] = "oper_state",
	                                                 [LEAF_ADMIN_STATE] = "admin_state",
	                                                 [LEAF_LAST_CLEAR] = "last_clear",
	                                                 [LEAF_ALIAS] = "alias",
	                                                 [LEAF_INDEX] = "ifindex"};

	return meaning < READINGS ? reading_name(meaning) : names[meaning];
}
