/* Usage: show-corpus CORPUS [TEXT]
 * Prints what the library knows of a corpus, as JSON, and what it leaves out. */
#include "model/corpus/corpus_file.h"
#include "model/corpus/transcripts.h"

#include <jansson.h>
#include <stdio.h>

static int status;

static void report(const sfe_error *cause) {
    fprintf(stderr, "%s\n", cause->text);
    status = 1;
}

static void show(const sfe_corpus *corpus, bool has_transcripts) {
    json_t *texts = json_object(), *speakers = json_object();
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_utterance *u = &corpus->utterances[i];
        json_object_set_new(texts, u->key, u->text ? json_string(u->text) : json_null());
        json_object_set_new(speakers, u->key, json_string(u->speaker));
    }
    json_t *all = json_pack("{s:o, s:o, s:b}", "texts", texts, "speakers", speakers,
                            "has_transcripts", has_transcripts);
    json_dumpf(all, stdout, JSON_INDENT(1));
    json_decref(all);
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    const sfe_monitor monitor = {.skip = report};
    const sfe_corpus_options options = {.monitor = &monitor};
    sfe_corpus corpus = {0};
    sfe_error error;
    const bool is_read = sfe_corpus_read(&corpus, (char *[]){argv[1], NULL}, options, &error);
    const bool has_transcripts = sfe_has_transcripts(&corpus);
    if (is_read && sfe_transcripts_find(&corpus, argv[2], &monitor, &error))
        show(&corpus, has_transcripts);
    else
        report(&error);
    sfe_corpus_free(&corpus);
    return status;
}
