#include "model/corpus/timit.h"

#include "model/corpus/labels/labels.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The usual sets, which go back to Halberstadt's thesis (MIT, 1998). */
static const char core_speakers[] =
    "fdhc0 felc0 fjlm0 fmgd0 fmld0 fnlp0 fpas0 fpkt0 mbpm0 mcmj0 mdab0 mgrt0 "
    "mjdh0 mjln0 mjmp0 mklt0 mlll0 mlnt0 mnjm0 mpam0 mtas1 mtls0 mwbt0 mwew0";
static const char dev_speakers[] = "fadg0 faks0 fcal1 fcmh0 fdac1 fdms0 fdrw0 fedw0 fgjd0 fjem0 "
                                   "fjmg0 fjsj0 fkms0 fmah0 fmml0 fnmr0 frew0 fsem0 majc0 mbdg0 "
                                   "mbns0 mbwm0 mcsh0 mdlf0 mdls0 mdvc0 mers0 mgjf0 mglb0 mgwt0 "
                                   "mjar0 mjfc0 mjsw0 mmdb1 mmdm2 mmjr0 mmwh0 mpdf0 mrcs0 mreb0 "
                                   "mrjm4 mrjr0 mroa0 mrtk0 mrws1 mtaa0 mtdt0 mteb0 mthc0 mwjg0";

enum { ID_LENGTH = 5 };

sfe_timit_set sfe_timit_set_of(const sfe_utterance *utterance) {
    /* A speaker is .../DR1/FCJF0/ for the LDC, dr1-fcjf0/ for NLTK, and FCJF0 for Kaldi. */
    const char *speaker = utterance->speaker;
    if (!sfe_is_like(speaker, "?(*[-/_])[fm][a-z][a-z][a-z][0-9]?(/)") ||
        !sfe_is_like(utterance->key, "?(*[-/_])s[aix]+([0-9])"))
        return SFE_TIMIT_NOT;
    const char *id_end = strchr(speaker, '\0') - (sfe_text_ends_with(speaker, "/") ? 1 : 0);
    char id[ID_LENGTH + 1] = "";
    memcpy(id, id_end - ID_LENGTH, ID_LENGTH);
    if (strcasestr(core_speakers, id))
        return SFE_TIMIT_CORE;
    if (strcasestr(dev_speakers, id))
        return SFE_TIMIT_DEV;
    if (sfe_is_like(speaker, "?(*/)train/?(dr[0-9]/)+([a-z0-9])/"))
        return SFE_TIMIT_TRAIN;
    return sfe_is_like(speaker, "?(*/)test/?(dr[0-9]/)+([a-z0-9])/") ? SFE_TIMIT_OTHER_TEST
                                                                     : SFE_TIMIT_UNSORTED;
}

bool sfe_timit_is_sa(const sfe_utterance *utterance) {
    return sfe_is_like(utterance->key, "*sa[12]") && sfe_timit_set_of(utterance) != SFE_TIMIT_NOT;
}

bool sfe_timit_keep_training(sfe_corpus *corpus, const char **choice, sfe_error *error) {
    size_t in_train = 0, sa = 0;
    for (size_t i = 0; corpus->is_tree && i < corpus->count; i++) {
        const bool is_sa = sfe_timit_is_sa(&corpus->utterances[i]);
        in_train += !is_sa && sfe_timit_set_of(&corpus->utterances[i]) == SFE_TIMIT_TRAIN;
        sa += is_sa;
    }
    *choice = NULL;
    if (in_train == 0 && (sa == 0 || sa == corpus->count))
        return true;
    *choice = in_train ? SFE_TIMIT_TRAIN_CHOICE : "TIMIT speakers, without the SA sentences";
    bool *keep = sfe_allocated(calloc(corpus->count, sizeof *keep), error);
    if (!keep)
        return false;
    for (size_t i = 0; i < corpus->count; i++)
        keep[i] = !sfe_timit_is_sa(&corpus->utterances[i]) &&
                  (!in_train || sfe_timit_set_of(&corpus->utterances[i]) == SFE_TIMIT_TRAIN);
    sfe_corpus subset = {0};
    const bool ok = sfe_corpus_subset(&subset, corpus, keep, error);
    sfe_corpus_free(corpus);
    *corpus = subset;
    free(keep);
    return ok;
}

bool sfe_timit_fold(const char *phone, const char **trained, const char **scored) {
    /* The folding is that of Lee and Hon (1989). */
    static const char *const unchanged[] = {
        "aa", "ae", "ah", "aw", "ay", "b",  "ch", "d",  "dh", "dx", "eh", "er", "ey",
        "f",  "g",  "hh", "ih", "iy", "jh", "k",  "l",  "m",  "n",  "ng", "ow", "oy",
        "p",  "r",  "s",  "sh", "t",  "th", "uh", "uw", "v",  "w",  "y",  "z",  "sil"};
    static const char *const folded[][3] = {
        {"ao", "ao", "aa"},   {"ax", "ax", "ah"},    {"ax-h", "ax", "ah"},  {"axr", "er", "er"},
        {"el", "el", "l"},    {"em", "m", "m"},      {"en", "en", "n"},     {"nx", "n", "n"},
        {"eng", "ng", "ng"},  {"hv", "hh", "hh"},    {"ix", "ix", "ih"},    {"ux", "uw", "uw"},
        {"zh", "zh", "sh"},   {"bcl", "vcl", "sil"}, {"dcl", "vcl", "sil"}, {"gcl", "vcl", "sil"},
        {"pcl", "cl", "sil"}, {"tcl", "cl", "sil"},  {"kcl", "cl", "sil"},  {"epi", "epi", "sil"},
        {"h#", "sil", "sil"}, {"pau", "sil", "sil"}, {"vcl", "vcl", "sil"}, {"cl", "cl", "sil"},
        {"q", NULL, NULL},
    };
    for (size_t i = 0; i < SFE_COUNT(unchanged); i++) {
        if (strcasecmp(phone, unchanged[i]) == 0) {
            *trained = *scored = unchanged[i];
            return true;
        }
    }
    for (size_t i = 0; i < SFE_COUNT(folded); i++) {
        if (strcasecmp(phone, folded[i][0]) == 0) {
            *trained = folded[i][1];
            *scored = folded[i][2];
            return true;
        }
    }
    return false;
}
