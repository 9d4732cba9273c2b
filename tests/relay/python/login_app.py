"""An app around the example in examples/login, whose session is the cookie `user`. It serves the port that it is given."""

import sys
from types import SimpleNamespace

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route

from python import tabwire_login


def login(request):
    user = request.cookies["user"]
    return tabwire_login(request, SimpleNamespace(id=int(user), name=f"Member {user}"))


uvicorn.run(Starlette(routes=[Route("/login", login)]), port=int(sys.argv[1]))
