"""Making, changing and retiring task types from chat."""
