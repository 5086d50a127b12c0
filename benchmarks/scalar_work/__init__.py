"""The scalar work that the model charges a cube core for, against the instructions of the same code when compiled."""
