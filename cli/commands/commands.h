/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int stream_command(int argc, char **argv);
int extract_command(int argc, char **argv);
int phones_command(int argc, char **argv);
int align_command(int argc, char **argv);
int train_command(int argc, char **argv);
int eval_command(int argc, char **argv);
int classify_command(int argc, char **argv);
int transform_command(int argc, char **argv);
int plot_command(int argc, char **argv);
int info_command(int argc, char **argv);
int status_command(int argc, char **argv);
int reload_command(int argc, char **argv);
