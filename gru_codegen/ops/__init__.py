"""What users name. Pickles and fx graphs name `module`, `cell` and `functional` too, so those stay where they are."""
