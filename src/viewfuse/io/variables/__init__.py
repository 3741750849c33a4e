"""Files of named variables, .mat and .npz: which are views, labels, IDs and marks of missing views."""
