"""Every file that a page shows can be read, and every link leads somewhere."""

import json
import os
import re

import pytest

from cluster.hcl import read_hcl
from cluster.nodespec import read_client, read_cluster
from scheduling.jobspec import read_job
from tests.docs.pages import FENCE, PAGES, blocks
from tests.support.needs import ROOT

HCL, JSON = blocks("hcl"), blocks("json")


@pytest.mark.parametrize("text", HCL.values(), ids=HCL)
def test_hcl_is_valid(text):
    match read_hcl(text, quoted_keys=True).blocks[0].type:
        case "job":
            assert read_job(text).spec.groups
        case "group":
            whole = text.replace("{", '{\ntask "t" { driver = "exec" }', 1)
            assert read_job(f'job "j" {{\n{whole}}}').spec.groups
        case "client" | "plugin":
            assert read_client(text).notices == ()
        case "node" | "resource" | "scheduler":
            assert read_cluster(text).notices == ()


@pytest.mark.parametrize("text", JSON.values(), ids=JSON)
def test_json_is_valid(text):
    match json.loads(text):
        case list():
            assert read_cluster(text).nodes
        case {"command": _} | {"Job": _}:
            assert read_job(text).spec.groups


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = os.path.normpath(f"{page}/../{path}") if path else page
    return (ROOT / target).exists() and (not anchor or anchor in anchors(PAGES[target]))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", PAGES[page]))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    unlisted = [page for page in PAGES if f"({page})" not in PAGES["README.md"]]
    assert unlisted == ["README.md"]
