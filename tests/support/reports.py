"""`tracefit report --json`, held to its schema and to the identities of its efficiencies."""
import functools
import json

import jsonschema
import pytest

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


def assert_factors_multiply(of, tolerance=1e-9):
    products = {"parallel": of["mpi_parallel"] * of["openmp_parallel"],
                "mpi_parallel": of["mpi_communication"] * of["mpi_load_balance"],
                "openmp_parallel": of["openmp_serialisation"] * of["openmp_load_balance"]
                * of["openmp_scheduling"]}
    assert {name: of[name] for name in products} == pytest.approx(products, abs=tolerance)


def json_report(directory="trace", *options):
    report = json.loads(tracefit("report", "--json", *options, directory).stdout)
    validator().validate(report)
    for entry in report, *report["functions"], *report["call_tree"], *report["intervals"]:
        if entry["efficiency"]:
            assert_factors_multiply(entry["efficiency"])
    return report


def by_name(report):
    return {function["name"]: function for function in report["functions"]}
