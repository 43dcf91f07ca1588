# Rules shared by the whole tree.
