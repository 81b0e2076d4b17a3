/* `faultline counters --gnmi`: what the collector would make of a file. */
#pragma once

#include "cli/command.h"
#include "localizer/report/port_table.h"

struct counter_settings;

/* Prints each value that a ready mapping knows, under the names that the file uses. */
enum exit_status gnmi_check_values(const char *path, bool json);

/* Replays the file by its own timestamps, and prints the ports as the API would at its end. */
enum exit_status gnmi_check_ports(const char *path, const struct topology *topology,
                                  const struct counter_settings *settings,
                                  const struct port_query *query, bool json);
