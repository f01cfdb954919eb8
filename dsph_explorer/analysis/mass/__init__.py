"""Mass models fitted to the members: binned as in Serra et al., or star by star."""
