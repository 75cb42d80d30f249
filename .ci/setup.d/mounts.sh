# A mount that raises no file events, as a network share does.
apt_install bindfs
