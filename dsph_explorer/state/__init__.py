"""What the user has chosen and what follows from it, with no widgets: every front end drives an `Explorer`."""
