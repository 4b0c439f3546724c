"""A question's way from its mention to its saved answer."""
