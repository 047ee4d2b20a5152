/* The parsers of text and .npy files, one for each build of this file, which FUZZ_TARGET names. The
 * first byte picks the file's name, and the rest is the file. */
#include "tests/fuzz/fuzz.h"

#include "daemon/settings.h"
#include "model/corpus/corpus_file.h"
#include "model/corpus/labels/label_source.h"
#include "model/corpus/npy.h"
#include "model/corpus/transcript_file.h"
#include "model/corpus/transcripts.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const sfe_monitor quiet;
static char folder[] = P_tmpdir "/sparsefeat-fuzz-XXXXXX";

static bool read_labels(const char *path, sfe_error *error) {
    const sfe_utterance recording = {
        .key = "a", .recording = "a", .path = "a.wav", .raw_rate = 16000};
    sfe_labels labels = {0};
    const bool ok = sfe_labels_of_recording(&labels, (sfe_label_options){.path = path}, &recording,
                                            &quiet, error);
    for (size_t i = 0; ok && i < labels.count; i++) {
        const sfe_segment time = labels.segments[i];
        require(time.start >= 0 && time.end >= time.start && time.end <= 1e7);
        require(i == 0 || time.start > labels.segments[i - 1].start - 1e-6);
        require(strcasecmp(labels.labels[i].name, labels.labels[i].given) == 0);
    }
    sfe_labels_free(&labels);
    return ok;
}

static void save(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static bool read_list(const char *path, sfe_error *error) {
    const bool is_table = !strchr(path, '.') && strcmp(path, "list") != 0;
    sfe_corpus corpus = {0};
    if (is_table)
        save("wav.scp", "a a.wav\nb b.wav\n", 16);
    char *paths[] = {is_table ? "." : (char *)path, NULL};
    const bool ok = sfe_corpus_read(&corpus, paths, (sfe_corpus_options){.monitor = &quiet}, error);
    for (const sfe_utterance *u = corpus.utterances; ok && u < corpus.utterances + corpus.count;
         u++)
        require(!u->is_command && u->start >= 0 && (u->end == 0 || u->end > u->start) &&
                u->speaker_index < corpus.speaker_count);
    sfe_corpus_free(&corpus);
    unlink("wav.scp");
    return ok;
}

static bool read_sentences(const char *path, const char *text_path, sfe_error *error) {
    sfe_corpus corpus = {0};
    char *paths[] = {(char *)path, NULL};
    const bool ok =
        sfe_corpus_read(&corpus, paths, (sfe_corpus_options){.monitor = &quiet}, error) &&
        sfe_transcripts_find(&corpus, text_path, &quiet, error);
    for (size_t i = 0; ok && i < corpus.count; i++) {
        const sfe_utterance *u = &corpus.utterances[i];
        require(u->speaker_index < corpus.speaker_count);
        require(u->start >= 0 && (u->end == 0 || u->end > u->start));
        require(!u->text || (*u->text && sfe_is_utf8(u->text) && !strpbrk(u->text, "\r\n")));
        for (size_t j = 0; corpus.utterances->text && j < i; j++)
            require(strcmp(u->key, corpus.utterances[j].key) != 0);
    }
    sfe_corpus_free(&corpus);
    return ok;
}

static bool read_table(const char *path, sfe_error *error) {
    save("a.mp3", "", 0);
    const bool ok = read_sentences(path, NULL, error);
    unlink("a.mp3");
    return ok;
}

/* As one recording's transcript, as a corpus's, and as a file that is found unasked. */
static bool read_transcript(const char *path, sfe_error *error) {
    read_sentences("a.wav", path, error);
    read_sentences(".", path, error);
    return read_sentences(".", NULL, error);
}

static bool read_npy(const char *path, sfe_error *error) {
    sfe_npy_matrix matrix = {0};
    const bool ok = sfe_npy_read(&matrix, path, error);
    const float *values = sfe_buffer_data(&matrix.values);
    require(!ok ||
            sfe_buffer_size(&matrix.values) == matrix.rows * matrix.columns * sizeof *values);
    for (size_t i = 0; ok && i < matrix.rows * matrix.columns; i++)
        require(isfinite(values[i]));
    sfe_buffer_free(&matrix.values);
    return ok;
}

static bool read_settings(const char *path, sfe_error *error) {
    settings s;
    const bool ok = settings_read(&s, &(command_line){.config = path}, error);
    require(!ok || (s.model_count > 0 && s.workers >= 1 && *s.socket));
    return ok;
}

enum { NAMES = 4 };
static const struct {
    const char *target, *names[NAMES];
    bool (*read)(const char *path, sfe_error *error);
} parsers[] = {
    {"labels", {"a.phn", "a.lab", "a.ctm", "a.mlf"}, read_labels},
    {"textgrid", {"a.TextGrid", "a.TextGrid", "a.TextGrid", "a.txt"}, read_labels},
    {"list", {"list.txt", "a.scp", "segments", "utt2spk"}, read_list},
    {"table", {"a.csv", "a.tsv", "a.jsonl", "a.txt"}, read_table},
    {"transcript", {"a.txt", "a.lab", "text", "metadata.csv"}, read_transcript},
    {"npy", {"a.npy", "a.npy", "a.npy", "a.npy"}, read_npy},
    {"settings", {"a.conf", "a.conf", "a.conf", "a.conf"}, read_settings},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char before[PATH_MAX];
    size_t p = 0;
    while (strcmp(parsers[p].target, FUZZ_TARGET) != 0)
        p++;
    if (size == 0)
        return 0;
    memset(folder + sizeof folder - 7, 'X', 6);
    require(getcwd(before, sizeof before) && mkdtemp(folder) && chdir(folder) == 0);
    const char *name = parsers[p].names[data[0] % NAMES];
    sfe_error error = {0};
    save("a.wav", "", 0);
    save(name, data + 1, size - 1);
    require(parsers[p].read(name, &error) || (error.code && *error.text));
    require(unlink(name) == 0 && unlink("a.wav") == 0 && chdir(before) == 0 && rmdir(folder) == 0);
    return 0;
}
