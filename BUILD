# The source tree has no targets at its top.
