/* Checks of the running system, from the status that its API gives. */
#pragma once

#include "cli/doctor/checkup.h"
#include "common/service/config.h"

/* Unless the API is silent, the cause has been printed. */
void running_note_no_status(struct checkup *checkup, const struct config *config, bool silent);
/* The services and their ports' gateways. */
void running_check_services(struct checkup *checkup, const struct config *config,
                            const json_t *status);
void running_check_hosts(struct checkup *checkup, const json_t *status);
/* The status was made between the two Unix times of this machine. */
void running_check_time(struct checkup *checkup, const json_t *status, uint64_t asked_ns,
                        uint64_t answered_ns);
/* Asks the configuration's brokers too. status may be NULL. */
void running_check_kafka(struct checkup *checkup, const struct config *config,
                         const json_t *status);
/* Those that are no property of a switch's mirror. */
void running_list_feeds(struct checkup *checkup, const struct config *config, const json_t *status);
