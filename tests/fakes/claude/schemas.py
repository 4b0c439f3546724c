"""The subset of JSON Schema that structured output and strict tools accept."""

from collections import Counter

from tests.fakes.claude.errors import require

KEYWORDS = {"type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "$schema"}
KEYWORDS |= {"properties", "required", "additionalProperties", "items", "minItems"}
KEYWORDS |= {"title", "description", "default", "format", "pattern"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
STRICT_TOOLS = 20
OPTIONAL_PARAMETERS = 24
UNION_PARAMETERS = 16


def check_schemas(schemas):
    """Check a request's strict schemas, given by path; the caps apply to them all together."""
    counts = Counter()
    for path, schema in schemas.items():
        _check(schema, path, schema, (), counts)
    require(counts["optional"] <= OPTIONAL_PARAMETERS, "schemas", f"{counts['optional']} optional parameters")
    require(counts["union"] <= UNION_PARAMETERS, "schemas", f"{counts['union']} parameters with union types")


def _check(schema, path, root, entered, counts):
    require(isinstance(schema, dict), path, "must be a schema object")
    unsupported = schema.keys() - KEYWORDS
    require(not unsupported, path, f"{sorted(unsupported)} not supported")
    require(schema.keys() & {"type", "enum", "const", "anyOf", "allOf", "$ref"}, path, "needs a type")
    require(schema.get("minItems", 0) in (0, 1), path, "minItems above 1 is not supported")
    require(schema.get("format", "date") in FORMATS, path, f"format {schema.get('format')} is not supported")
    if reference := schema.get("$ref"):
        require(reference != "#" and reference not in entered, path, "recursive schemas are not supported")
        _check(_resolve(reference, root, path), reference, root, (*entered, reference), counts)
    kinds = schema.get("type")
    if "object" in (kinds if isinstance(kinds, list) else [kinds]):
        require(schema.get("additionalProperties") is False, path, "additionalProperties must be false")
    for name, child in schema.get("properties", {}).items():
        _check(child, f"{path}.{name}", root, entered, counts)
        counts["optional"] += name not in schema.get("required", ())
        counts["union"] += "anyOf" in child or isinstance(child.get("type"), list)
    for child in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        _check(child, path, root, entered, counts)
    if "items" in schema:
        _check(schema["items"], f"{path}.items", root, entered, counts)


def _resolve(reference, root, path):
    require(reference.startswith("#/"), path, "external references are not supported")
    for step in reference[2:].split("/"):
        require(step in root, path, f"{reference} is not defined")
        root = root[step]
    return root
