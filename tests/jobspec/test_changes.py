"""The diff, the hashes that must agree with it, and what viewers are shown."""

import json

import pytest

from scheduling.jobspec import diff, read_job, redacted, redacted_diff
from tests.jobspec.support import block, hcl, read, rule

GPU = 'device "nvidia/gpu" {}'


def changes(old, new):
    found = diff(read(**old).document, read(**new).document)
    return [(change.field, change.old, change.new, change.restarts) for change in found]


def ports(*labels):
    return {"group": block("network", *(f'port "{label}" {{}}' for label in labels))}


def test_p1_the_diff_shows_every_change_and_nothing_else():
    def job(most):
        return {"group": f"{rule('${meta.a}', '=', 'b')}\nscaling {{ max = {most} }}"}

    assert changes(job(5), job(5)) == []
    assert changes(job(5), job(6)) == [("scaling.max", "5", "6", False)]


def test_spelling_out_a_default_changes_nothing():
    spelled = {
        "job": 'type = "service"\nupdate { max_parallel = 1 }\nmeta {}',
        "group": "count = 1\nrestart { attempts = 2 }",
        "task": 'kill_timeout = "5000ms"\nlogs { disabled = false }',
        "resources": "cpu = 100\nmemory_max = 0",
    }
    assert changes({}, spelled) == []
    assert read().spec == read(**spelled).spec


EDITS = [
    (
        {"resources": "memory_max = 1024"},
        {"resources": "memory_max = 2048"},
        ("resources.memory_max", "1024", "2048", True),
    ),
    ({}, {"config": 'image = "app:2"'}, ("config.image", "app", "app:2", True)),
    ({"config": "init = 1"}, {"config": "init = true"}, ("config.init", "1", "true", True)),
    ({}, {"job": "meta { a = 1 }"}, ("meta.a", None, "1", True)),
    ({"resources": "gpu = 1"}, {}, ("resources.gpu", "1", None, True)),
    ({}, {"task": "logs { disabled = true }"}, ("logs.disabled", None, "true", True)),
    (ports("a"), ports("a", "b"), ('network.port["b"].host_network', None, "default", True)),
    (ports("a", "b"), ports("b", "a"), ("network.port.order", '["a"] ["b"]', '["b"] ["a"]', True)),
    (
        {"resources": GPU},
        {"resources": GPU, "job": rule("${device.ids}", "set_contains", "A")},
        ("constraint", None, "${device.ids} set_contains A", True),
    ),
    (
        {"task": "service {}"},
        {"task": "service {\nconnect {}\n}"},
        ("service.connect", None, "{}", True),
    ),
    ({}, {"group": rule("${meta.a}", "=", "b")}, ("constraint", None, "${meta.a} = b", False)),
    ({}, {"job": 'datacenters = ["dc2"]'}, ("datacenters", '["*"]', '["dc2"]', False)),
    ({}, {"job": "priority = 60"}, ("priority", "50", "60", False)),
    ({}, {"task": 'kill_timeout = "90s"'}, ("kill_timeout", "5s", "1m30s", False)),
    ({}, {"job": "update { canary = 1 }"}, ("update.canary", "0", "1", False)),
    ({}, {"task": "logs { max_files = 2 }"}, ("logs.max_files", "10", "2", False)),
    (
        {},
        {"job": 'meta { bayplan_algorithm = "spread" }'},
        ("placement.algorithm", None, "spread", False),
    ),
]


@pytest.mark.parametrize(("old", "new", "change"), EDITS, ids=[edit[2][0] for edit in EDITS])
def test_an_edit_is_marked_as_the_hashes_see_it(old, new, change):
    [before], [after] = read(**old).spec.groups, read(**new).spec.groups
    assert changes(old, new) == [change]
    assert (before.runtime != after.runtime) == change[3]
    assert before.digest != after.digest


def test_positions_and_the_order_of_tasks_do_not_count():
    tasks = ['task "a" { driver = "exec" }', 'task "b" { driver = "exec" }']
    one, other = (
        read_job(block('job "j"', block('group "g"', *order))) for order in (tasks, tasks[::-1])
    )
    assert diff(one.document, other.document) == ()
    assert one.spec.groups[0].digest == other.spec.groups[0].digest


def test_a_new_task_restarts_its_group_and_a_new_job_nothing():
    added = diff(read().document, read(group='task "b" { driver = "exec" }').document)
    assert {(c.group, c.task, c.kind, c.restarts) for c in added} == {("main", "b", "added", True)}
    assert {(c.kind, c.restarts) for c in diff(None, read().document)} == {("added", False)}


SECRETS = hcl(
    job='meta { a = "s3cret" }',
    config='\nimage = "app"\nargs = ["s3cret"]\nauth { password = "s3cret" }\n',
    task="\n".join(
        [
            'env { TOKEN = "s3cret" }',
            block("template", 'destination = "x"', 'data = "s3cret {{ key `s3cret` }}"'),
            block("artifact", 'source = "git::https://u:s3cret@h/a"', 'headers { a = "s3cret" }'),
            block("service", 'tags = ["auth=s3cret"]'),
        ]
    ),
)


def test_viewers_see_names_but_no_secrets():
    job = read_job(SECRETS)
    document, shown = (
        json.dumps(redacted(job.document)),
        str(redacted_diff(diff(None, job.document))),
    )
    for text in (document, shown):
        assert "s3cret" not in text
        assert "TOKEN" in text
    assert '"image": "app"' in document
    assert "s3cret" not in str((job.spec.groups[0].needs, job.spec.notices))
    assert "s3cret" in json.dumps(job.document)
