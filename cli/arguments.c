#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/suggestion.h"
#include "common/buffer.h"

#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CODE = 256, HELP_COLUMN = 24, LINE_WIDTH = 90 };

static const char *command_name = "";

void usage_error(const char *format, ...) {
    char text[1200];
    SFE_PRINT_LINE(text, format);
    fprintf(stderr, "sparsefeat: %s\nTry 'sparsefeat %s%s--help'.\n", text, command_name,
            *command_name ? " " : "");
    exit(EXIT_USAGE);
}

void list_add(string_list *list, const char *item) {
    if (list->count == MAX_LIST)
        usage_error("an option is given more than %d times", MAX_LIST);
    list->items[list->count++] = item;
}

char *lasting_text(const char *format, ...) {
    static sfe_buffer owned; /* The pointers are kept, so that no leak checker reports them. */
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0 || !sfe_buffer_append(&owned, (void *)&text, sizeof text, &(sfe_error){0})) {
        console_print("out of memory");
        exit(EXIT_FAILURE);
    }
    return text;
}

option setting_option(const sfe_setting *setting, const void *defaults, string_list *settings) {
    option o = {.name = setting->name,
                .value = setting->value_name,
                .help = setting->help,
                .default_value = setting->default_value,
                .settings = settings,
                .choices = setting->choices};
    char text[SFE_SETTING_SIZE];
    if (defaults && setting->type != SFE_SETTING_CUSTOM)
        o.default_value = lasting_text("%s", sfe_setting_format(setting, defaults, text));
    return o;
}

static const char *default_of(const option *o) {
    if (o->number && *o->number >= (size_t)o->min)
        return lasting_text("%zu", *o->number);
    if (o->real && *o->real >= 0)
        return lasting_text("%g", *o->real);
    if (o->choice && *o->choice >= 0)
        return o->choices[*o->choice];
    return o->default_value;
}

static void print_wrapped(const char *text, int column) {
    printf("%*s", column < HELP_COLUMN ? HELP_COLUMN - column - 1 : 0, "");
    column = column < HELP_COLUMN ? HELP_COLUMN - 1 : column;
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH)
            column = printf("\n%*s", HELP_COLUMN - 1, "") - 1;
        column += printf(" %.*s", length, text);
        text += length + (text[length] != '\0');
    }
    putchar('\n');
}

static void print_option(const option *o) {
    int column = o->letter ? printf("  -%c, --%s", o->letter, o->name) : printf("  --%s", o->name);
    column += o->value ? printf(" %s", o->value) : 0;
    char text[512] = "";
    sfe_text_append(text, sizeof text, "%s", o->help);
    for (size_t i = 0; o->choices && o->choices[i]; i++) {
        const char *separator = o->choices[i + 1] ? "," : " or";
        sfe_text_append(text, sizeof text, "%s %s", i ? separator : ":", o->choices[i]);
    }
    if (o->default_value)
        sfe_text_append(text, sizeof text, " (default: %s)", o->default_value);
    print_wrapped(text, column);
}

_Noreturn static void print_help(const syntax *command, const option *options) {
    printf("Usage: sparsefeat %s [OPTIONS] %s\n%s\n\n", command_name, command->operands,
           command->description);
    for (const option *o = options; o->name; o++)
        print_option(o);
    printf("\nExample:\n  %s\n", command->example);
    exit(EXIT_SUCCESS);
}

const char *completion_request(void) {
    return getenv("SPARSEFEAT_COMPLETE");
}

_Noreturn static void complete(const syntax *command, const option *options, const char *request) {
    const char *const *words = *request ? NULL : command->first_operands;
    for (const option *o = options; o->name; o++) {
        if (strcmp(request, "-") == 0)
            printf("--%s\n", o->name);
        else if (strncmp(request, "--", 2) == 0 && strcmp(request + 2, o->name) == 0)
            words = o->choices;
    }
    for (; words && *words; words++)
        puts(*words);
    exit(EXIT_SUCCESS);
}

static void take(const option *o, const char *value) {
    sfe_error error = {0};
    char flag[64];
    long number;
    snprintf(flag, sizeof flag, "--%s", o->name);
    if (value && !*value)
        usage_error("%s needs a value that is not empty", flag);
    if (o->settings)
        list_add(o->settings, lasting_text("%s=%s", o->name, value ? value : "1"));
    else if (!value)
        *o->flag = true;
    else if (o->text)
        *o->text = value;
    else if (o->list)
        list_add(o->list, o->convert ? o->convert(value) : value);
    else if (o->choice)
        *o->choice = sfe_parse_choice(flag, value, o->choices, &error);
    else if (o->number && sfe_parse_integer(flag, value, o->min, o->max, &number, &error))
        *o->number = (size_t)number;
    else if (o->real && (!sfe_parse_number(value, o->real) || *o->real < 0))
        usage_error("%s must be a number that is not negative, not '%s'", flag, value);
    if (error.code)
        usage_error("%s", error.text);
}

/* What getopt_long returns for the option. */
static int code_of(const option *options, const option *o) {
    return o->letter ? o->letter : FIRST_CODE + (int)(o - options);
}

_Noreturn static void refuse_option(const char *typed, const option *options) {
    suggestion s = {.typed = typed + strspn(typed, "-")};
    for (const option *o = options; o->name; o++)
        suggestion_consider(&s, o->name);
    if (s.best && s.distance == 0 && strchr(typed, '='))
        usage_error("--%s takes no value", s.best);
    if (s.best)
        usage_error("unknown option '%s'; did you mean --%s?", typed, s.best);
    usage_error("unknown option '%s'", typed);
}

/* The next option among the arguments, or NULL. Its value is in optarg. */
static const option *next_option(int argc, char **argv, const option *options) {
    struct option table[MAX_OPTIONS + 1] = {0};
    char letters[2 * MAX_OPTIONS + 2] = ":";
    for (const option *o = options; o->name; o++) {
        table[o - options] = (struct option){
            .name = o->name, .has_arg = o->value != NULL, .val = code_of(options, o)};
        if (o->letter)
            sfe_text_append(letters, sizeof letters, "%c%s", o->letter, o->value ? ":" : "");
    }
    const int code = getopt_long(argc, argv, letters, table, NULL);
    if (code == ':')
        usage_error("%s needs a value", argv[optind - 1]);
    if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
        usage_error("unknown option '-%c'", optopt);
    if (code == '?')
        refuse_option(argv[optind - 1], options);
    for (const option *o = options; o->name; o++)
        if (code == code_of(options, o))
            return o;
    return NULL;
}

/* Copies the command's options, with their names as they are typed. Returns how many. */
static size_t copy_options(option *to, const option *from) {
    size_t count = 0;
    for (; from[count].name; count++) {
        assert(count + 2 < MAX_OPTIONS);
        char *name = lasting_text("%s", from[count].name);
        for (char *c = strchr(name, '_'); c; c = strchr(c, '_'))
            *c = '-';
        to[count] = from[count];
        to[count].name = name;
        to[count].default_value = default_of(&from[count]);
    }
    return count;
}

char **parse_arguments(int argc, char **argv, const syntax *command, const option *table) {
    command_name = argv[0];
    option options[MAX_OPTIONS + 1] = {0};
    option *help = options + copy_options(options, table), *version = help + 1;
    *help = (option){"help", .help = "show this help", .letter = 'h'};
    *version = (option){"version", .help = "show the version"};
    if (completion_request())
        complete(command, options, completion_request());
    for (const option *o; (o = next_option(argc, argv, options));) {
        if (o == help)
            print_help(command, options);
        if (o == version)
            exit(puts("sparsefeat " SFE_VERSION) < 0);
        take(o, optarg);
    }
    const size_t operands = (size_t)(argc - optind);
    const bool needs_operand = *command->operands && *command->operands != '[';
    if (operands == 0 && needs_operand)
        usage_error("%s needs %s", command_name, command->operands);
    if (operands > command->max_operands)
        usage_error("unexpected argument '%s'", argv[(size_t)optind + command->max_operands]);
    for (const option *o = table; o->name; o++)
        if (o->required && !*o->text)
            usage_error("%s needs --%s %s", command_name, o->name, o->value);
    return argv + optind;
}
