"""The firm file: YAML in, an org or a list of problems out."""
