sparsefeat(1)

# NAME

sparsefeat - learned sparse features of speech, one vector every 10 ms

# SYNOPSIS

*sparsefeat* _COMMAND_ [_OPTIONS_] ...

# DESCRIPTION

Computes Kaldi's MFCCs and deltas, and encodes each context window of them as a
sparse vector. Three models are built in: *english-2*, which is the default,
*english-1* and *speech-1*. Their names may stand for a model's file.
*stream*, *classify*, *status* and
*reload* talk to *sparsefeatd*(8); the other commands need no daemon.

Audio is WAV, RF64, NIST SPHERE or declared raw PCM; from a path, it may also be
FLAC or anything else that libsndfile reads. A _CORPUS_ is a folder tree, a list
of paths (a .txt, .list or .lst file, or *list:*_FILE_), a table, a Kaldi data
folder or *scp:*_FILE_. A table has paths, and perhaps speakers and sentences, as
the .tsv, .csv and .json files of Common Voice, Hugging Face, LJSpeech and NeMo
do. A transcript is in such a table, Kaldi's text, LibriSpeech's .trans.txt, or a
.lab, .txt or TextGrid of words beside the audio. Labels are a .PHN, .lab,
TextGrid, CTM or MLF file. *-* is standard input or output. Progress and warnings go to
standard error. A failure leaves an existing output file intact. A bad part of a
corpus is named and left out, and the exit status is then 1.

Every command takes *-h*, *--help*, which also gives its defaults, and
*--version*.

# SHARED OPTIONS

Each command below says which of these it takes.

*--socket* _PATH_
	The daemon's socket.

*--stage* _LIST_
	*fbank*, *mfcc*, *deltas*, *posteriors* or *features*, the default. The
	stages in a comma-separated list are concatenated.

*--form* _FORM_
	*split*, the default, concatenates the positive and negative parts.
	*signed* and *absolute* are half as wide.

*--bands* _N_, *--cepstra* _N_, *--rate* _HZ_
	For *fbank*, *mfcc* and *deltas*: the mel filters, the MFCCs in a frame, and
	the sample rate at which they are computed.

*--low-freq* _HZ_, *--high-freq* _HZ_, *--use-energy* _ANSWER_
	For those stages, as in Kaldi: the range of the filters, where a high
	frequency of 0 or less counts from half the rate; and whether the first value
	is the log energy.

*--dtype* _TYPE_
	*float32*, the default, or *float16*, for npy and raw output.

*--cmvn-stats* _FILE_
	The speaker's statistics, for a model with speaker or utterance CMVN: a
	binary or text Kaldi matrix, or _FILE_:_OFFSET_ as in cmvn.scp.

*--raw* _ENCODING_:_RATE_:_CHANNELS_
	The audio has no header. For example, s16le:16000:1.

*--channel* _N_
	Take this channel, from 0, rather than the average of all.

*--strict-rate*
	Refuse audio that would need resampling.

*--tier* _NAME_
	The tier of a TextGrid that has the labels, if not that of the phones.

*--allow-commands*
	Run the lines of wav.scp that end in a pipe, through the shell.

*-j*, *--jobs* _N_
	Threads to use. Results do not depend on it.

# COMMANDS

## stream INPUT -o OUTPUT

Sends a recording to the daemon and saves its features. With live input, Ctrl-C
ends the audio and keeps the output. Takes *--socket*, *--stage*, *--form*,
*--dtype*, *--bands*, *--cepstra*, *--rate*, *--low-freq*, *--high-freq*,
*--use-energy*,
*--tier*, *--cmvn-stats*, *--raw*, *--channel* and *--strict-rate*.

*-o*, *--output* _PATH_, *--format* _FORMAT_
	As for *extract*. csv and raw are written as the frames arrive.

*--model* _NAME_
	Which of the daemon's models to use.

*--model-id* _ID_
	Use the model whose id starts with these 8 or more digits, or fail.

*--labels* _FILE_
	Give one pooled vector for each segment, rather than frames.

*--chunk-bytes* _N_
	Send at most this much audio in a message.

## extract INPUT... -o OUTPUT

Computes the features of a recording or a corpus. In a corpus, a bad recording
is reported and skipped, the rest is written, and the exit status is 1. Takes
*--stage*, *--form*, *--cmvn-stats*, *--raw*, *--channel*, *--strict-rate*,
*--dtype*, *--bands*, *--cepstra*, *--rate*, *--low-freq*, *--high-freq*,
*--use-energy*,
*--tier*, *--allow-commands* and *--jobs*.

*-o*, *--output* _PATH_
	A file for one recording, or a folder for any number. Either may instead go to a
	Kaldi table: *ark:*_FILE_, *ark,t:*_FILE_ or *ark,scp:*_FILE_,_FILE_.

*--format* _FORMAT_
	*npy*, *csv*, *raw* (float32) or *htk*. By default it follows the extension,
	or is npy if there is none.

*--model* _FILE_
	The model, if not *english-2*.

*--labels* _PATH_
	Give one pooled vector for each segment. For a recording, this is a label
	file. For a corpus, it is a folder that is searched by key, before the
	audio's own folder; or one CTM, MLF or JSON lines file.

*--frame-labels*
	Give the name of each frame's label, in place of its features.

*--shard* _I_/_N_
	Split the corpus into _N_ contiguous parts, and process part _I_, from 1.

## phones INPUT...

Recognises the phones of a recording, a corpus or live audio, and writes each as
it is decided. With live input, Ctrl-C ends the audio and keeps the output. With
*--socket*, the daemon does the work. Takes *--cmvn-stats*, *--raw*,
*--channel*, *--strict-rate*, *--allow-commands* and *--jobs*.

*-o*, *--output* _PATH_
	A file, if not standard output; or a folder for a corpus.

*--format* _FORMAT_
	*tsv*, *phn*, *textgrid*, *ctm* or *jsonl*. By default it follows the
	extension.

*--model* _MODEL_
	A model with a phone head, if not *english-2* or the daemon's default.

*--onsets*
	Print each phone as it starts, within 140 ms: its time, a tab and its name.
	These are provisional, so they are only for one recording, on standard output.

*--max-delay* _MS_
	The most audio that may follow a phone before it is written; by default 300.
	Less makes more errors.

## align INPUT...

Finds when each word and phone of a transcript is spoken, in a recording or a
corpus. A transcript that does not fit its audio is reported, its alignment is
still written, and the exit status is 1. Takes *--cmvn-stats*, *--raw*,
*--channel*, *--strict-rate*, *--allow-commands* and *--jobs*.

*-o*, *--output* _PATH_, *--format* _FORMAT_, *--model* _MODEL_
	As for *phones*. JSON lines also give the fit of each part, and of the whole.

*--tier* _NAME_
	*phones*, the default, or *words*. A TextGrid has both.

*--text* _PATH_
	A transcript, a folder of them, or one file with keys, if they are not the
	corpus's own.

*--dictionary* _FILE_
	Pronunciations: a word and its phones on each line. *cmu*, the default, is the
	dictionary of Debian's pocketsphinx-en-us. *letters* takes each word's letters
	as its phones. May be repeated.

*--unknown-words* _FILE_
	List every word that the dictionary lacks, after its count.

*--shard* _I_/_N_
	As for *extract*.

## train CORPUS -o MODEL

Trains a model on speech, or on the rows of a .npy matrix. Takes *--tier*,
*--channel*, *--strict-rate*, *--allow-commands* and *--jobs*.

*-o*, *--output* _PATH_
	The model file to write.

*--supervised*
	Learn layers and a phone head from the corpus's labels.

*--self-supervised*
	Learn layers without labels, by predicting clusters of the audio. The options
	marked "with labels" apply to it too.

*--labels* _PATH_
	A folder of labels, or one file with keys, if they are not beside the audio.

*--dictionary* _FILE_
	Learn from transcripts too, with these pronunciations: a file, *cmu* or
	*letters*. May be repeated. Implies *--supervised*.

*--text* _PATH_
	A folder of transcripts, or one file with keys, if they are not the corpus's.

*--init* _MODEL_
	Adapt this model to the corpus and its phones. Implies *--supervised*.

*--non-speech* _CORPUS_
	With labels: recordings that hold no speech, to mix in. They are also learned as
	silence, if there is a phone for it.

*--epochs* _N_, *--learning-rate* _X_
	With labels: passes over the speech, which by default suit its length; and
	the first layer's highest rate.

*--pretraining* _N_, *--sparsity-cost* _X_
	With labels: steps of sparse filtering that start each layer, and the weight
	that its cost keeps afterwards.

*--perturb* _ANSWER_
	With labels: *no* trains on the speech only as it was recorded.

*--method* _NAME_
	*sparse-filtering*, *rica*, *ica*, *sparse-autoencoder*, *sparse-coding*,
	*kmeans*, *random*, *supervised* or *self-supervised*.

*--features* _N_[,_N_...]
	The number of features in each layer.

*--plain*
	The paper's recipe, with nothing added for speech.

*--seed* _N_
	The random seed of the initial weights.

*--start* _HOW_, *--offsets* _X_
	Filter initialisation: *dense*, or *local* in frequency; and the largest
	random bias added to a feature, in its standard deviations.

*--iterations* _N_, *--tolerance* _X_
	A layer stops after this many iterations, or when its objective changes by
	less than this fraction.

*--drift* _X_
	A layer also stops when 1 - corr(response, initial response), averaged over
	its filters, reaches this value; 0 disables the limit.

*--max-examples* _N_
	Train on an evenly spaced sample of at most this many examples; 0 is all.

*--prepare* _HOW_
	Input preprocessing: *none*, *standardise*, *taper*, *pca* or *zca*.

*--activation* _NAME_, *--reconstruction* _X_
	For sparse filtering: *soft-absolute* or *log*, and the weight of RICA's
	penalty.

*--sparsity* _X_, *--steps* _N_
	The weight of the L1 penalty, and sparse coding's FISTA steps.

*--cmvn* _MODE_, *--cmvn-memory* _N_
	*none*, *causal*, *utterance* or *speaker*, and the time constant of causal
	CMVN, in frames.

*--rate* _HZ_, *--resampler* _NAME_
	The model's sample rate, and the soxr quality for audio at other rates.

*--frame-length* _N_, *--frame-shift* _N_
	The framing, in samples.

*--bands* _N_, *--cepstra* _N_, *--context* _N_
	Mel filters, cepstra per frame, and context frames on each side.

*--noise-floor* _RMS_
	Add the energy of this much white noise to the mel bands that the encoder reads.

*--resume*
	Resume from _MODEL_.checkpoint, which must be undamaged and come from the
	same version, settings and data. Without this option, an existing checkpoint
	is an error.

*--mpi*
	Share the work among the ranks of *mpirun*(1). This needs a build from
	source with Open MPI.

## eval CORPUS

Classifies the phones of a labelled corpus from MFCCs, random weights, the model
and MFCCs plus the model, and prints the accuracies. Takes *--tier*, *--channel*,
*--strict-rate*, *--allow-commands* and *--jobs*.

*--model* _FILE_
	A model to score. Repeat it for several.

*--labels* _PATH_
	A folder of labels, or one file with keys, if they are not beside the audio.

*--rows* _LIST_
	Which of *mfcc*, *random*, *model* and *both* to score.

*--kernel* _NAME_, *--cost* _C_
	The SVM's kernel, *linear* or *rbf*, and its C, which is otherwise tuned.

*--folds* _N_
	Cross-validation folds, for a corpus that has no standard split.

*--refit*
	Retrain each model, with its own settings, in each fold.

*--max-segments* _N_
	Train the SVM on a sample of at most this many segments.

*--json*
	Print the report as JSON, with the confusion matrices.

*--confusion* _FILE_, *--save-classifier* _FILE_
	Write the first model's confusion matrix as CSV, or its classifier.

## classify INPUT

Streams a recording through the daemon, and prints the start, end and phone of
each given segment. Takes *--socket*, *--tier*,
*--cmvn-stats*, *--raw*, *--channel* and
*--strict-rate*.

*--classifier* _FILE_
	Required. A classifier that *eval* saved, for a model that the daemon serves.

*--labels* _FILE_
	The segments, if they are not beside the audio.

*-o*, *--output* _PATH_, *--format* _FORMAT_
	Where the labels go, if not to standard output, in a format of *phones*.

## transform MATRIX -o OUTPUT

Encodes each row of a .npy matrix. Takes *--form* and *--dtype*.

*--model* _FILE_
	Required. A model that was trained on a matrix.

*-o*, *--output* _PATH_, *--format* _FORMAT_
	The file to write, in one of the formats of *extract*.

## plot KIND [INPUT] -o PICTURE

Draws the *features* of a recording, a model's *filters*, its training *curve*,
or a *confusion* matrix from the JSON report of *eval*. Takes *--channel*
and *--tier*.

*-o*, *--output* _PATH_, *--format* _FORMAT_
	The picture: *png* or *svg*, by default as the extension says.

*--model* _FILE_
	The model, if not *english-2*.

*--labels* _FILE_, *--start* _SECONDS_, *--seconds* _SECONDS_
	For features: the phones to mark, the start time, and the maximum duration.

*--phones*
	For features: also mark the recognised phones.

*--align*, *--text* _PATH_, *--dictionary* _FILE_
	For features: also mark the words and phones of the transcript, as *align*
	finds them. Either of the other two implies the first.

*--layer* _N_
	For filters and curve: which layer, from 0.

*--tile-width* _N_
	For the filters of a matrix: the width of each image.

*--row* _NAME_
	For confusion: which row of the report.

## info [MODEL]

Checks a model or a classifier, and describes it. Takes *--allow-commands*.

*--model* _FILE_
	The same as _MODEL_.

*--data* _CORPUS_
	Also measure sparsity, dispersal and effective rank on this audio or matrix.

## status

Shows the daemon's models, streams, errors and latency. Takes *--socket*.

*--format* _FORMAT_
	*text*, *json* or *prometheus*.

## reload

Reloads the daemon's models. Only root and the daemon's user may do so. If one
file is bad, nothing changes. Takes *--socket*.

# ENVIRONMENT

*SPARSEFEAT_SOCKET*
	The daemon's socket, in place of /run/sparsefeat.sock.

*SPARSEFEAT_KERNEL*
	*avx512-vnni*, *avx512*, *avx2*, *neon-dot*, *neon* or *plain*, in place of the fastest
	matrix kernel.

*TMPDIR*
	Where a long recording's features are buffered, when they cannot be written
	directly to the output.

# LIVE AUDIO

When one recording comes from a pipe, a FIFO or a device, Ctrl-C ends the audio,
and the command succeeds. After another signal or a failure, the command keeps
what it has computed, and fails. For the output _a.npy_, that part is in
_a.partial.npy_, or the next free _a.partial-N.npy_; an older _a.npy_ is untouched.

# EXIT STATUS

0 on success, 1 on failure, and 2 for a usage error.

# EXAMPLES

```
sparsefeat extract speech.wav -o speech.npy
sparsefeat extract data/train -o ark,scp:feats.ark,feats.scp --jobs 4
sparsefeat align speech.wav --text speech.txt -o speech.TextGrid
```

# SEE ALSO

*sparsefeatd*(8). The full manual is the docs folder of the source, which the
Debian package puts in /usr/share/doc/sparsefeat.
