"""`tracefit report --json`, held to its schema."""
import functools
import json

import jsonschema

from harness import ROOT, tracefit

SCHEMA = ROOT / "tools" / "commands" / "report" / "report.schema.json"


@functools.cache
def validator():
    """The schema leaves room for later fields. Here, one that it does not describe is a fault."""
    def closed(fields):
        return {**fields, "additionalProperties": False} if "required" in fields else fields

    schema = json.loads(SCHEMA.read_text(), object_hook=closed)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def json_report(directory="trace", *options):
    report = json.loads(tracefit("report", "--json", *options, directory).stdout)
    validator().validate(report)
    return report


def by_name(report):
    return {function["name"]: function for function in report["functions"]}
