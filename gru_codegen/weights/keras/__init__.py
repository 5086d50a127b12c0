"""Reads the files of Keras 2 and 3, with h5py alone."""
