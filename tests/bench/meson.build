executable('load', 'load.c', dependencies: [model, client])
executable('probe', 'probe.c', dependencies: train)
executable('sharing', 'sharing.c', dependencies: model)
