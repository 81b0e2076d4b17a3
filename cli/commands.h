/* Every subcommand, each defined in the file that implements it. */
#pragma once

#include "cli/command.h"

extern const struct command ack_command;
extern const struct command apply_command;
extern const struct command completion_command;
extern const struct command counters_command;
extern const struct command decode_command;
extern const struct command doctor_command;
extern const struct command explain_command;
extern const struct command fault_command;
extern const struct command faults_command;
extern const struct command flows_command;
extern const struct command init_command;
extern const struct command job_add_command;
extern const struct command job_end_command;
extern const struct command job_remove_command;
extern const struct command job_show_command;
extern const struct command job_versions_command;
extern const struct command jobs_command;
extern const struct command lab_break_command;
extern const struct command lab_down_command;
extern const struct command lab_exec_command;
extern const struct command lab_repair_command;
extern const struct command lab_up_command;
extern const struct command links_command;
extern const struct command localize_command;
extern const struct command manual_command;
extern const struct command paths_command;
extern const struct command run_command;
extern const struct command sim_command;
extern const struct command drill_command;
extern const struct command skeleton_command;
extern const struct command status_command;
extern const struct command switch_config_command;
extern const struct command topology_check_command;
extern const struct command topology_diff_command;
extern const struct command topology_import_command;
extern const struct command trace_command;
extern const struct command job_traffic_command;
extern const struct command infer_command;
extern const struct command acceptance_command;
extern const struct command lab_train_command;
extern const struct command lab_transfer_command;
extern const struct command link_command;
extern const struct command silence_add_command;
extern const struct command silence_list_command;
extern const struct command silence_remove_command;
extern const struct command record_command;
extern const struct command replay_command;
