import os
import subprocess
import sys
from pathlib import Path

from tests.support.processes import Service
from tests.support.service import ask

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_the_example_in_the_description_gets_advice(sqlite_client):
    schemas = sqlite_client.get("/openapi.json").json()["components"]["schemas"]
    assert (
        ask(sqlite_client, **schemas["Question"]["examples"][0])["status"] != "already_favourable"
    )


def test_schemathesis_finds_no_server_error_and_no_breach_of_the_schema(directory, tmp_path):
    """RECOURSE_TEST_EXAMPLES=100 runs the long form, with its slower phases."""
    examples = os.environ.get("RECOURSE_TEST_EXAMPLES")
    with Service(directory) as service:
        ask(service.client, subject_id="someone", alternatives=2)
        run = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                f"{service.url}/openapi.json",
                *("-H", f"Authorization: {service.headers['Authorization']}"),
                *("--checks", CHECKS, "--seed", "0", "--max-examples", examples or "5"),
                *(
                    "--phases",
                    "examples,coverage,fuzzing,stateful" if examples else "examples,fuzzing",
                ),
                *("--generation-database", "none", "--suppress-health-check", "all"),
                "--no-color",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    print(run.stdout[-1500:])
    assert run.returncode == 0, run.stdout + run.stderr
