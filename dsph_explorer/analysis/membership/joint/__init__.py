"""One Bayesian mixture for members, foreground and binaries: the default way to find members."""
