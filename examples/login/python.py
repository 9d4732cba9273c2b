"""The route behind a tenant's `login_url`, for Starlette or FastAPI."""

import os
import time

import jwt
from starlette.responses import RedirectResponse

SECRET = os.environ["PAGE_TOKEN_SECRET"]
# Never take this from the request: whoever gets the token can sign in as the user.
RELAY = os.environ["TENANT_URL"] + "/oauth/login"


def tabwire_login(request, user):
    """Call it once your own login has found `user`."""
    challenge = request.query_params.get("challenge")
    claims = {"sub": str(user.id), "name": user.name, "aud": RELAY, "nonce": challenge, "exp": int(time.time()) + 120}
    token = jwt.encode(claims, SECRET, algorithm="HS256")
    return RedirectResponse(f"{RELAY}?token={token}", 303, {"Cache-Control": "no-store"})
