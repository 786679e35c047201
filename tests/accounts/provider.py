"""A small OpenID Connect provider on loopback, which approves whoever `claims` describes."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider:
    def __init__(self):
        self.issuer = ""
        self.key = RSAKey.generate_key(parameters={"kid": "1"})

    def approve(self, authorization_url, claims, signed_with=None):
        """What the provider's login page does. It returns where the browser goes next."""
        self.request = dict(parse_qsl(urlsplit(authorization_url).query))
        now = int(time.time())
        claims = {
            "iss": self.issuer,
            "aud": self.request["client_id"],
            "nonce": self.request["nonce"],
            "iat": now,
            "exp": now + 600,
            **claims,
        }
        self.id_token = jwt.encode({"alg": "RS256", "kid": "1"}, claims, signed_with or self.key)
        answer = urlencode({"code": "c", "state": self.request["state"]})
        return f"{self.request['redirect_uri']}?{answer}"

    def __call__(self, environ, start_response):
        match environ["PATH_INFO"]:
            case "/.well-known/openid-configuration":
                reply = {
                    "issuer": self.issuer,
                    "authorization_endpoint": f"{self.issuer}/authorize",
                    "token_endpoint": f"{self.issuer}/token",
                    "jwks_uri": f"{self.issuer}/keys",
                    "id_token_signing_alg_values_supported": ["RS256"],
                }
            case "/keys":
                reply = {"keys": [self.key.as_dict(private=False)]}
            case _:
                reply = self._exchange(environ)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(reply).encode()]

    def _exchange(self, environ):
        form = dict(parse_qsl(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form[b"code_verifier"]).digest())
        assert proof.decode().rstrip("=") == self.request["code_challenge"]
        assert base64.b64decode(environ["HTTP_AUTHORIZATION"].split()[1]) == b"bayplan:secret"
        return {"access_token": "a", "token_type": "Bearer", "id_token": self.id_token}
