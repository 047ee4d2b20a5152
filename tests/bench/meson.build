executable('load', 'load.c', dependencies: [model, client])
executable('probe', 'probe.c', dependencies: train)
