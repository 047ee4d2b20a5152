#include "cli/output/destination.h"

#include <string.h>
#include <unistd.h>

#define ADDRESS(name) &format_##name,
#define NAME(name) #name,
static const file_format *const matrix_formats[] = {MATRIX_FORMATS(ADDRESS) & format_raw_float16,
                                                    NULL};
static const file_format *const label_formats[] = {LABEL_FORMATS(ADDRESS) NULL};

enum { FLOAT32, FLOAT16 };

option matrix_format_option(output_request *request) {
    static const char *const names[] = {MATRIX_FORMATS(NAME) NULL};
    return (option){"format", "FORMAT",
                    "in place of what the extension says, or of npy if there is none",
                    .choice = &request->format, .choices = names};
}

option label_format_option(output_request *request) {
    static const char *const names[] = {LABEL_FORMATS(NAME) NULL};
    return (option){"format", "FORMAT", "in place of what the extension says",
                    .choice = &request->format, .choices = names};
}

option dtype_option(output_request *request) {
    static const char *const types[] = {"float32", "float16", NULL};
    return (option){"dtype", "TYPE", "of npy and raw output", .choice = &request->dtype,
                    .choices = types};
}

bool names_a_folder(const char *path) {
    return sfe_text_ends_with(path, "/") || sfe_is_folder(path);
}

/* The format that --format chose or else that the path's extension stands for; or NULL. */
static const file_format *find_format(const file_format *const *formats, int choice,
                                      const char *path) {
    if (choice != FROM_NAME)
        return formats[choice];
    for (; *formats; formats++)
        for (const char *const *extension = (*formats)->extensions; *extension; extension++)
            if (sfe_text_ends_with(path, *extension))
                return *formats;
    return NULL;
}

/* The same, but a name with no extension gets `fallback`, and an unknown one is refused. */
static const file_format *choose_format(const file_format *const *formats, int choice,
                                        const char *path, const file_format *fallback) {
    const file_format *format = find_format(formats, choice, path);
    if (!format && strchr(basename(path), '.'))
        usage_error("cannot tell a format from the name '%s'; give --format", path);
    return format ? format : fallback;
}

static const file_format *apply_dtype(const file_format *format, int dtype, const char *path) {
    if (dtype != FROM_NAME && sfe_text_ends_with(path, dtype == FLOAT16 ? ".f32" : ".f16"))
        usage_error("--dtype contradicts the name '%s'", path);
    if (dtype != FLOAT16)
        return format;
    if (format == &format_npy)
        return &format_npy_float16;
    if (format != &format_raw && format != &format_raw_float16)
        usage_error("--dtype is for npy and raw output");
    return &format_raw_float16;
}

/* Whether the comma list that ends at the colon has this word. */
static bool has_word(const char *text, const char *word) {
    for (size_t length;; text += length + 1) {
        length = strcspn(text, ",:");
        if (length == strlen(word) && strncmp(text, word, length) == 0)
            return true;
        if (text[length] != ',')
            return false;
    }
}

static bool is_kaldi_table(const char *path) {
    return strchr(path, ':') && (has_word(path, "ark") || has_word(path, "scp"));
}

static const char *table_path(const char *path) {
    if (!*path)
        usage_error("a Kaldi table needs a file, or - for standard output");
    if (path[strspn(path, " ")] == '|')
        usage_error("a command cannot be the output; write to ark:- and pipe that to it");
    return path;
}

/* Cuts up a Kaldi write specifier, such as ark,scp:A,B. */
static destination parse_kaldi_table(char *paths) {
    char *words = strsep(&paths, ":");
    const bool has_script = has_word(words, "scp");
    const char *archive = strstr(words, "ark");
    const bool has_archive_first = archive && (!has_script || has_word(archive, "scp"));
    if (!has_archive_first || (has_script && !strchr(paths, ',')))
        usage_error("a script file is written with its archive: ark,scp:FILE.ark,FILE.scp");
    destination to = {.layout = TO_TABLE,
                      .format = has_word(words, "t") ? &format_kaldi_text : &format_kaldi};
    while (words) {
        const char *word = strsep(&words, ",");
        if (!*word || !has_word("ark,scp,t,b,f,nf,p", word))
            usage_error("unknown option '%s' for a Kaldi table", word);
    }
    to.path = table_path(has_script ? strsep(&paths, ",") : paths);
    to.script = has_script ? table_path(paths) : NULL;
    if (has_script && (strcmp(to.path, "-") == 0 || sfe_is_same_file(to.path, to.script)))
        usage_error("an archive that has a script file must be a file of its own");
    return to;
}

static destination parse_file_or_folder(output_request request, bool is_folder) {
    const char *path = request.path;
    const bool is_existing_folder = sfe_is_folder(path);
    const bool names_a_file =
        strcmp(path, "-") == 0 || find_format(matrix_formats, FROM_NAME, path);
    if (sfe_text_ends_with(path, ".ark") && request.format == FROM_NAME && !is_existing_folder)
        usage_error("for a Kaldi archive, write ark:%s", path);
    if (is_folder && names_a_file && !is_existing_folder)
        usage_error("a corpus gives many matrices, so its output is a folder or ark:FILE, not '%s'",
                    path);
    return (destination){.layout = is_folder ? TO_FOLDER : TO_FILE,
                         .path = path,
                         .format = choose_format(matrix_formats, request.format,
                                                 is_folder ? "" : path, &format_npy)};
}

destination destination_for_rows(output_request request, bool is_for_many) {
    const bool is_table = is_kaldi_table(request.path);
    if (is_table && request.format != FROM_NAME)
        usage_error("--format does not apply to a Kaldi table; for text, write ark,t:FILE");
    destination to = is_table ? parse_kaldi_table((char *)request.path)
                              : parse_file_or_folder(request, is_for_many);
    to.format = apply_dtype(to.format, request.dtype, to.layout == TO_FILE ? to.path : "");
    if (to.format->is_binary && strcmp(to.path, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error("not writing binary data to a terminal; %s, or redirect it",
                    is_table ? "write ark,t:-" : "give --format csv");
    guard_require(to.path);
    guard_require(to.script);
    return to;
}

destination destination_for_segments(output_request request) {
    const file_format *format = find_format(label_formats, request.format, request.path);
    guard_require(request.path);
    return (destination){
        .path = request.path, .format = format ? format : &format_tsv, .kind = WRITES_LABELS};
}

destination destination_for_phones(output_request request, bool is_for_many) {
    const char *path = request.path;
    const bool looks_like_file =
        strcmp(path, "-") == 0 || strchr(basename(path), '.') || access(path, F_OK) == 0;
    if (is_kaldi_table(path))
        usage_error("phones are not written as a Kaldi table; Kaldi's tools read a .ctm");
    destination to = destination_for_segments(request);
    if (names_a_folder(path) || (is_for_many && !looks_like_file)) {
        to.layout = TO_FOLDER;
        to.format = choose_format(label_formats, request.format, "", &format_phn);
        return to;
    }
    to.layout = is_for_many ? TO_TABLE : TO_FILE;
    to.format =
        choose_format(label_formats, request.format, path, is_for_many ? &format_ctm : &format_tsv);
    if (is_for_many && !to.format->has_keys)
        usage_error("one file can hold a corpus only as ctm or jsonl; or give a folder");
    return to;
}

/* Onsets are provisional, so they are never put where they could replace labels or pass for them.
 */
destination destination_for_onsets(output_request request, bool is_for_many) {
    if (is_for_many)
        usage_error(
            "--onsets takes one recording; for a corpus, leave it out to get the final phones");
    if (strcmp(request.path, "-") != 0)
        usage_error("--onsets prints to standard output; redirect that, or leave --onsets out to "
                    "write the final phones");
    if (request.format != FROM_NAME)
        usage_error("--format is for final phones; --onsets prints a time, a tab and a name");
    guard_require(request.path);
    return (destination){.path = request.path, .format = &format_onsets};
}
