"""Writing jobs, and putting them into the planner."""

import re
from urllib.parse import quote

MARKUP = "<img src=x onerror=alert(1)>"


def job_file(pool, name="job", count=1, resources="memory = 1024", in_job="", in_group=""):
    """A job for the test's pool, which removes it afterwards."""
    pool.jobs.append(quote(f"{pool.name}-{name}"))
    return f"""# Written by hand.
job "{pool.name}-{name}" {{
  node_pool = "{pool.name}"
  {in_job}

  group "main" {{
    count = {count}
    {in_group}

    task "main" {{
      driver = "docker"

      config {{
        image = "busybox:1"
      }}

      resources {{
        {resources}
      }}
    }}
  }}
}}
"""


def submit(pool, source):
    reply = pool.server.http.post("/api/jobs?wait=30", json={"source": source})
    return reply.raise_for_status().json()["job"]


def stored(pool, job):
    return pool.server.http.get(f"/api/jobs/{job}").raise_for_status().json()


def nodes_of(pool, job):
    reply = pool.server.http.get("/api/allocations", params={"job": job, "live": True}).json()
    return sorted(each["node"] for each in reply["items"] if each["phase"] == "wanted")


def editor(page):
    page.get_by_role("tab", name=re.compile("HCL|JSON")).click()
    return page.get_by_role("textbox", name="Job file")


def paste(page, text):
    editor(page).press("Control+a")
    editor(page).evaluate(
        """(element, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            element.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        text,
    )


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_text()


def choose(page, name, file, content):
    with page.expect_file_chooser() as chooser:
        button(page, name).click()
    chooser.value.set_files({"name": file, "mimeType": "text/plain", "buffer": content})
