"""The Django admin, used through the forms that it renders."""

from html import unescape
from html.parser import HTMLParser

import pytest
from django.test import Client

from accounts.models import AuditEntry
from cluster.models import Node
from tests.api.cluster import obey, on_node
from tests.support.accounts import user_with

CLUSTER = "/admin/cluster/cluster/"
NODES = "/admin/cluster/node/"
AWKWARD = {"motd": "two\nlines ", "a=b": '"quoted"', "empty": "", "tag": "</textarea>x=1"}


class Page(HTMLParser):
    """`forms` has what a browser would send for each form, if nothing were typed."""

    def __init__(self, client, response):
        super().__init__()
        assert response.status_code == 200
        self.client, self.path = client, response.request["PATH_INFO"]
        self.text, self.forms, self._open = unescape(response.content.decode()), [], None
        self.feed(response.content.decode())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({})
        elif tag in ("select", "textarea"):
            self._open = tag, given["name"]
        elif tag == "option" and "selected" in given:
            self.forms[-1][self._open[1]] = given["value"]
        elif tag == "input" and "checked" in given:
            self.forms[-1][given["name"]] = given.get("value", "on")
        elif tag == "input" and given.get("type") != "checkbox" and "name" in given and self.forms:
            self.forms[-1][given["name"]] = given.get("value", "")

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.forms[-1][self._open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def form(self, editor=None):
        return next(f for f in self.forms if "editor" in f and editor in (None, f["editor"]))

    def row(self, table, name, **cells):
        """The fields to type in the row of that name, or else in the first blank one."""
        form = next(form for form in self.forms if f"{table}-0-name" in form)
        names = [form[f"{table}-{n}-name"] for n in range(int(form[f"{table}-TOTAL_FORMS"]))]
        number = names.index(name if name in names else "")
        return {f"{table}-{number}-{cell}": v for cell, v in {"name": name, **cells}.items()}

    def submit(self, editor=None, **typed):
        return Page(
            self.client, self.client.post(self.path, self.form(editor) | typed, follow=True)
        )


@pytest.fixture
def visit(api):
    client = Client()
    client.force_login(user_with("admin"), "django.contrib.auth.backends.ModelBackend")

    def open_page(path, **posted):
        return Page(client, (client.post if posted else client.get)(path, posted, follow=True))

    return open_page


def node_page(name):
    return f"{NODES}{Node.objects.get(name=name).pk}/change/"


KINDS = {
    "scalar": ("2 Gbps", '"1500 Mbps"'),
    "range": ("1-2\r\n9", "[9]"),
    "ip-range": ("fd00::1-fd00::ffff", "3"),
    "secret-set": ("a, with a comma\r\nb", "2"),
    "set": ("red\r\nblue", '["blue"]'),
    "enum": ("private = eth2\r\npublic", '"public"'),
}


@pytest.mark.parametrize(("kind", "texts"), KINDS.items(), ids=KINDS)
def test_a_new_resource_of_any_kind_starts_what_waited(api, visit, kind, texts):
    offered, asked = texts
    api.run(asks=f"thing = {asked}")
    page = visit(node_page("cpu-1"))
    typed = page.row("resources", "thing", type=kind, value=offered)

    assert "web: 1 would start, on cpu-1" in page.submit(**typed, preview="").text
    assert api.live() == []
    saved = page.submit(**typed)

    assert [allocation["node"] for allocation in api.live()] == ["cpu-1"]
    assert AuditEntry.objects.filter(action="node.edit").count() == 1
    spec = Node.objects.get(name="cpu-1").spec
    assert "is saved" in saved.submit().text
    assert Node.objects.get(name="cpu-1").spec == spec


def test_saving_an_untouched_form_changes_nothing(api, visit):
    api.patch("nodes", nodes={"gpu": None}, meta=AWKWARD)
    before = api.get("nodes/gpu")
    assert "is saved" in visit(node_page("gpu")).submit().text
    assert api.get("nodes/gpu") == before


def test_editing_one_line_keeps_the_others(api, visit):
    api.patch("nodes", nodes={"gpu": None}, meta=AWKWARD)
    page = visit(node_page("gpu"))
    page.submit(meta=page.form()["meta"] + "\r\nrack=r9")
    assert api.get("nodes/gpu")["current"]["meta"] == AWKWARD | {"rack": "r9"}


def test_mesos_strings_are_pasted_into_a_node_or_make_one(api, visit):
    visit(node_page("cpu-0")).submit(mesos_resources="disks:4", mesos_attributes="lib:hadoop")
    current = api.get("nodes/cpu-0")["current"]
    assert (current["resources"]["disks"]["amount"], current["meta"]["lib"]) == ("4", "hadoop")

    strings = {"name": "old", "mesos_resources": "mem:2048;cpus:2;ports:[1000-2000]"}
    visit(f"{NODES}add/").submit(**strings)
    assert api.run(group=on_node("old"))["placed"] == 1
    assert "already a node" in visit(f"{NODES}add/").submit(**strings).text


def test_what_is_held_stays_and_its_holder_is_named(api, visit):
    api.run(asks='slot = 1\ndevice "nvidia/gpu" { count = 2 }')
    before, page = api.get("nodes/gpu"), visit(node_page("gpu"))
    for typed in (
        page.row("resources", "slot", DELETE="on"),
        page.row("devices", "nvidia/gpu/L4", count="1"),
    ):
        assert "web/main[0]" in page.submit(**typed).text
    assert api.get("nodes/gpu") == before


def test_a_mistake_is_shown_and_what_was_typed_is_kept(api, visit):
    page = visit(node_page("gpu"))
    refused = page.submit(**page.row("resources", "slot", value="4-1"), node_class="typed")
    assert 'resource "slot"' in refused.text
    assert refused.form()["node_class"] == "typed"
    assert "cannot be removed" in page.submit(**page.row("resources", "cpu", DELETE="on")).text
    assert "as name = value" in page.submit(meta="rack").text


def test_the_second_of_two_admins_is_refused(api, visit):
    first, second = visit(node_page("gpu")), visit(node_page("gpu"))
    first.submit(node_class="first")
    refused = second.submit(node_class="second")
    assert "has been changed since" in refused.text
    assert "has been changed since" in refused.submit().text
    assert api.get("nodes/gpu")["node_class"] == "first"


def test_cluster_wide_resources_and_the_scheduler_are_edited(api, visit):
    api.run(asks="matlab = 3")
    page = visit(CLUSTER)
    page = page.submit("resources", **page.row("resources", "matlab", value="3"))
    assert len(api.live()) == 1

    policy = page.row("policies", "ml", scope="classes", algorithm="binpack")
    page.submit("scheduler", algorithm="spread", **policy)
    scheduler = api.get("cluster")["scheduler"]
    assert (scheduler["algorithm"], scheduler["classes"]["ml"]["algorithm"]) == (
        "spread",
        "binpack",
    )


def test_a_drain_is_shown_before_it_begins(api, visit):
    api.run(group=on_node("gpu"))
    obey()
    page = visit(NODES, action="drain", _selected_action=Node.objects.get(name="gpu").pk)
    assert "would have no place" in page.text
    assert api.get("nodes/gpu")["status"] == "ready"
    page.submit()
    assert api.get("nodes/gpu")["status"] == "draining"


def test_jobs_and_allocations_are_only_looked_at(api, visit):
    api.run(asks="slot = 2")
    page = visit(f"/admin/scheduling/allocation/{api.live()[0]['id']}/change/")
    assert "slot: 1-2" in page.text
    assert page.client.post(page.path, {"node": "cpu-0"}).status_code == 403
    assert "web" in visit("/admin/scheduling/job/").text
