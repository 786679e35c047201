import subprocess
from io import StringIO

from django.core.management import call_command

from tests.support.needs import ROOT, missing

FRONTEND = ROOT / "frontend"
GENERATOR = FRONTEND / "node_modules/.bin/openapi-typescript"


def test_the_browsers_types_are_those_of_the_server():
    if not GENERATOR.exists():
        missing("the front end's tools are not installed; run `npm ci` in frontend/")
    schema = StringIO()
    call_command("spectacular", format="openapi-json", stdout=schema)
    command = [GENERATOR, "--default-non-nullable=false"]
    made = subprocess.run(command, input=schema.getvalue(), capture_output=True, text=True)
    is_current = made.stdout == (FRONTEND / "src/api/schema.d.ts").read_text()
    assert is_current, f"run `npm run schema` in frontend/\n{made.stderr}"
