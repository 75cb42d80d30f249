# strace injects crashes and disk errors; the Syncthing pair runs in its own network namespace.
apt_install strace syncthing iproute2 util-linux mount
