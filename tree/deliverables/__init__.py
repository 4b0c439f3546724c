"""A task type's fields, formulas and checks, and the verdict that they give."""
