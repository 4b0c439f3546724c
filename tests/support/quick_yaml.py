"""`safe_load` and `safe_dump` in C, which are several times as quick as PyYAML's own."""

import yaml


def load(text):
    return yaml.load(text, yaml.CSafeLoader)


def dump(value, **options):
    return yaml.dump(value, Dumper=yaml.CSafeDumper, **options)
