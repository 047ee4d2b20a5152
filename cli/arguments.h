/* A subcommand's arguments. One table gives both the parser and the help. */
#ifndef SFE_CLI_ARGUMENTS_H
#define SFE_CLI_ARGUMENTS_H

#include "common/error.h"

#include <stddef.h>

enum { EXIT_USAGE = 2, MAX_LIST = 32 };

/* Strings that last as long as the program; always NULL-terminated. */
typedef struct {
    const char *items[MAX_LIST + 1];
    size_t count;
} string_list;

/* Exactly one of the destinations is set. */
typedef struct {
    const char *name;
    const char *value; /* what the help calls the value; NULL for a flag */
    const char *help;
    char letter;
    bool required;

    bool *flag;
    const char **text;
    string_list *list;     /* each use adds the value */
    string_list *settings; /* each use adds "name=value", or "name=1" for a flag */
    long *number;          /* from `min` to `max` */
    long min, max;
    double *real; /* not negative */
    int *choice;  /* an index into `choices` */
    const char *const *choices;
} option;

typedef struct {
    const char *operands; /* for the usage line */
    size_t min_operands, max_operands;
    const char *description, *example;
    const option *options; /* ends with a zeroed entry */
} syntax;

/* Fills in the destinations and returns the operands, NULL-terminated. argv[0] is the subcommand.
 * Exits after --help, --version or wrong usage. */
char **parse_arguments(int argc, char **argv, const syntax *command);

void list_add(string_list *list, const char *item);

_Noreturn void usage_error(const char *format, ...) SFE_PRINTF(1, 2);

#endif
