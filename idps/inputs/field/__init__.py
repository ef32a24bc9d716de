"""Find the field of view, and remove the text and insets that cover it."""
