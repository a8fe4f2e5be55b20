"""A package of its own, or one of this name that some distribution installs would hide it."""
