"""A container registry that serves one image, behind a password."""

import base64
import hashlib
import json
import platform
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cluster.agent.fingerprint import ARCHITECTURES

OCI = "application/vnd.oci.image"


def _image(layer):
    """Its manifest and blobs, by the last part of their paths."""
    files = {}

    def blob(kind, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        files[digest] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(content)}

    layers = [blob("layer.v1.tar", layer)]
    config = {"os": "linux", "architecture": ARCHITECTURES[platform.machine()], "config": {}}
    config["rootfs"] = {"type": "layers", "diff_ids": [layers[0]["digest"]]}
    manifest = {"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json", "layers": layers}
    manifest["config"] = blob("config.v1+json", json.dumps(config).encode())
    return files | {"": b"{}", "1": json.dumps(manifest).encode()}


@contextmanager
def running_registry(layer, login):
    files, expected = _image(layer), f"Basic {base64.b64encode(login.encode()).decode()}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == expected
            body = files.get(self.path.rpartition("/")[2]) if known else None
            self.send_response(200 if body else 404 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Content-Type", f"{OCI}.manifest.v1+json")
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
