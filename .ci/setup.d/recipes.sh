# What the recipes for keys, shares and git call for. Only systemd's tools are used, not its daemon.
apt_install acl age git systemd
