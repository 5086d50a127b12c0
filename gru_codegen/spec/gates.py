"""What all recurrences have in common, and so what fixes the shapes of a kernel's tensors."""

# In the order of the weights' rows.
GATES = ("r", "z", "n")
GATE_COUNT = len(GATES)
# What the vendor's operator returns of a step.
GATE_OUTPUTS = ("r", "z", "n", "n_h")
# All that the backward kernel needs of a step. templates/recurrence/model.j2 explains each plane.
TAPE_PLANES = ("r", "r_slope", "z", "n", "h")
# Goes up when the meaning of the tape changes.
TAPE_FORMAT = 3
