#include "cli/arguments.h"

#include "common/text.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 40, FIRST_CODE = 256, HELP_COLUMN = 24 };

static const char *command_name = "";

void usage_error(const char *format, ...) {
    char text[1200];
    va_list arguments;
    va_start(arguments, format);
    sfe_text_print_line(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "sparsefeat: %s\nTry 'sparsefeat %s%s--help'.\n", text, command_name,
            *command_name ? " " : "");
    exit(EXIT_USAGE);
}

void list_add(string_list *list, const char *item) {
    if (list->count == MAX_LIST)
        usage_error("an option is given more than %d times", MAX_LIST);
    list->items[list->count++] = item;
}

static void print_option(const option *o) {
    int used = o->letter ? printf("  -%c, --%s", o->letter, o->name) : printf("  --%s", o->name);
    used += o->value ? printf(" %s", o->value) : 0;
    for (const char *line = o->help; *line; used = 0) {
        const int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", length, line);
        line += length + (line[length] != '\0');
    }
}

_Noreturn static void print_help(const syntax *command) {
    printf("Usage: sparsefeat %s [OPTIONS] %s\n%s\n\n", command_name, command->operands,
           command->description);
    for (const option *o = command->options; o->name; o++)
        print_option(o);
    print_option(&(option){"help", .help = "show this help", .letter = 'h'});
    print_option(&(option){"version", .help = "show the version"});
    printf("\nExample:\n  %s\n", command->example);
    exit(EXIT_SUCCESS);
}

/* The string lasts as long as the program, as the arguments do. */
static const char *make_setting(const char *name, const char *value) {
    static char pool[16384];
    static size_t used;
    char *setting = pool + used;
    used += (size_t)snprintf(setting, sizeof pool - used, "%s=%s", name, value) + 1;
    if (used > sizeof pool)
        usage_error("the value of --%s is too long", name);
    return setting;
}

static double parse_real(const option *o, const char *value) {
    char *end;
    const double real = strtod(value, &end);
    if (end == value || *end || !isfinite(real) || real < 0)
        usage_error("--%s must be a number that is not negative, not '%s'", o->name, value);
    return real;
}

static void take(const option *o, const char *value) {
    sfe_error error = {0};
    char flag[64];
    snprintf(flag, sizeof flag, "--%s", o->name);
    if (value && !*value)
        usage_error("%s needs a value that is not empty", flag);
    if (o->settings)
        list_add(o->settings, make_setting(o->name, value ? value : "1"));
    else if (!value)
        *o->flag = true;
    else if (o->text)
        *o->text = value;
    else if (o->list)
        list_add(o->list, value);
    else if (o->real)
        *o->real = parse_real(o, value);
    else if (o->choice)
        *o->choice = sfe_text_choice(flag, value, o->choices, &error);
    else
        sfe_text_integer(flag, value, o->min, o->max, o->number, &error);
    if (error.code)
        usage_error("%s", error.text);
}

static int code_of(const syntax *command, const option *o) {
    return o->letter ? o->letter : FIRST_CODE + (int)(o - command->options);
}

static void take_options(int argc, char **argv, const syntax *command) {
    struct option longs[MAX_OPTIONS] = {{"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'V'}};
    char letters[2 * MAX_OPTIONS] = ":h";
    size_t count = 2, letter_count = 2;
    for (const option *o = command->options; o->name; o++) {
        longs[count++] = (struct option){o->name, o->value != NULL, NULL, code_of(command, o)};
        if (o->letter)
            letters[letter_count++] = o->letter;
        if (o->letter && o->value)
            letters[letter_count++] = ':';
    }
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == 'h')
            print_help(command);
        if (code == 'V')
            exit(puts("sparsefeat " SFE_VERSION) < 0);
        if (code == ':')
            usage_error("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
            usage_error("unknown option '-%c'", optopt);
        if (code == '?')
            usage_error("unknown option '%s'", argv[optind - 1]);
        for (const option *o = command->options; o->name; o++)
            if (code == code_of(command, o))
                take(o, optarg);
    }
}

char **parse_arguments(int argc, char **argv, const syntax *command) {
    command_name = argv[0];
    take_options(argc, argv, command);
    const size_t operands = (size_t)(argc - optind);
    if (operands < command->min_operands)
        usage_error("%s needs %s", command_name, command->operands);
    if (operands > command->max_operands)
        usage_error("unexpected argument '%s'", argv[(size_t)optind + command->max_operands]);
    for (const option *o = command->options; o->name; o++)
        if (o->required && !*o->text)
            usage_error("%s needs --%s %s", command_name, o->name, o->value);
    return argv + optind;
}
