sparsefeatd(8)

# NAME

sparsefeatd - serve speech features on a Unix socket

# SYNOPSIS

*sparsefeatd* [_OPTIONS_]

# DESCRIPTION

Takes audio from each client and sends back one feature vector every 10 ms. It
stays in the foreground, logs to standard error, and never opens a path that a
client names. Under systemd, it takes the socket of *sparsefeatd.socket*, which
members of the group *sparsefeat* may use.

# OPTIONS

*--config* _FILE_
	Read _NAME_ = _VALUE_ lines of the options below. The command line overrides
	the file. A # that begins a word starts a comment, unless it is inside quotes.

*--check*
	Test the settings and the models, and exit without serving.

*--socket* _PATH_
	Where to listen. The default is $SPARSEFEAT\_SOCKET, or /run/sparsefeat.sock.

*--socket-mode* _OCTAL_
	The socket's permissions, 0660 by default. A client needs write permission.
	A socket from systemd keeps its unit's *SocketMode=*, with a warning if that
	differs.

*--model* [_NAME_=]_FILE_
	A model to serve, in place of the three bundled ones. Repeat it for more; the
	first is the default. For phones, the default is the first with a phone head.

*--workers* _N_
	Threads that serve clients.

*--drain-seconds* _N_
	How long running streams have to finish after SIGTERM.

*-h*, *--help*, *--version*
	Show the options with their defaults, or the version.

A client that exceeds one of these limits gets an error that names it.

*--max-connections* _N_
	Concurrent connections.

*--max-message-bytes* _N_, *--max-header-bytes* _N_
	The size of one message, and of an audio file's header.

*--max-channels* _N_, *--max-rate* _HZ_
	The channels and the sample rate of audio.

*--max-idle-seconds* _N_
	How long a client may neither send nor read.

*--max-utterance-seconds* _N_
	The duration of audio that is buffered for a model with utterance CMVN.

*--memory-mib* _N_
	The memory of all clients together.

# SIGNALS

*SIGHUP*
	Reload the models. Running streams keep the model that they began with.

*SIGTERM*, *SIGINT*
	Accept no new stream, and exit when the running ones finish. A second signal
	ends them with an error.

# FILES

/etc/sparsefeat/sparsefeatd.conf
	The settings of the systemd service.

# SEE ALSO

*sparsefeat*(1). The pages service.md and protocol.md, in the docs folder of the
source or in /usr/share/doc/sparsefeat.
