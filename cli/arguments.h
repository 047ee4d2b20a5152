/* A subcommand's arguments. One table gives the parser, the help and the shell's completion. */
#pragma once

#include "common/settings.h"

enum { EXIT_USAGE = 2, MAX_LIST = 32, MAX_OPTIONS = 64 };

/* Strings that last as long as the program; always NULL-terminated. */
typedef struct {
    const char *items[MAX_LIST + 1];
    size_t count;
} string_list;

/* Exactly one of the destinations is set. If that is a number or a choice, and holds a valid one
 * beforehand, the help gives it as the default. */
typedef struct {
    const char *name;  /* a _ in it is typed as - */
    const char *value; /* what the help calls the value; NULL for a flag */
    const char *help;
    const char *default_value; /* for the help, where the destination cannot tell it */
    char letter;
    bool required;

    bool *flag;
    const char **text;
    string_list *list; /* each use adds the value, or what `convert` makes of it */
    const char *(*convert)(const char *value);
    string_list *settings; /* each use adds "name=value", or "name=1" for a flag */
    size_t *number;        /* from `min` to `max` */
    long min, max;
    double *real;               /* not negative */
    int *choice;                /* an index into `choices` */
    const char *const *choices; /* the help lists them, and the shell completes them */
} option;

/* The option that gathers a setting. Unless `defaults` is NULL, the help gives the value that the
 * setting has in that struct. */
option setting_option(const sfe_setting *setting, const void *defaults, string_list *settings);

typedef struct {
    /* For the usage line. One is required, unless this is empty or starts with a bracket. */
    const char *operands;
    size_t max_operands;
    const char *const *first_operands; /* words that the shell completes; may be NULL */
    const char *description, *example;
} syntax;

/* Fills in the destinations and returns the operands, NULL-terminated. argv[0] is the subcommand.
 * `table` ends with a zeroed entry. Exits after --help, --version, completion or wrong usage. */
char **parse_arguments(int argc, char **argv, const syntax *command, const option *table);

/* What cli/completion.bash is asking for, or NULL. */
const char *completion_request(void);

void list_add(string_list *list, const char *item);

/* A formatted string that lasts as long as the program, as the arguments do. Only the main
 * thread may call it. */
char *lasting_text(const char *format, ...) SFE_PRINTF(1, 2);

_Noreturn void usage_error(const char *format, ...) SFE_PRINTF(1, 2);
