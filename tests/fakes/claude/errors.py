"""The error for a request that the API would answer with 400."""


class Invalid(Exception):
    pass


def require(condition, path, problem):
    if not condition:
        raise Invalid(f"{path}: {problem}")


def require_keys(value, path, required, optional=""):
    """Check an object against two space-separated lists of keys."""
    require(isinstance(value, dict), path, "must be an object")
    for key in required.split():
        require(value.get(key) is not None, f"{path}.{key}", "is required")
    unknown = value.keys() - {*required.split(), *optional.split()}
    require(not unknown, path, f"has unknown keys {sorted(unknown)}")
