/* Finds Faultline's own lines in the text of `show running-config`. */
#pragma once

#include "hooks/frr/survey.h"

/* Fills ours, their_policies and as_number. Lines of STATE_LINE_SIZE bytes or more are not ours. */
void running_read(const char *text, struct survey *survey);
