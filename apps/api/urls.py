from http import HTTPStatus
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.docs import DocsBase
from ninja.renderers import BaseRenderer
from pydantic_core import to_json

from apps.accounts.access import for_readers
from apps.api import errors, webhooks
from apps.api.auth import Session, Token
from apps.api.openapi import Api
from apps.api.routes import (
    actions,
    audit,
    decisions,
    estate,
    incidents,
    investigations,
    measures,
    money,
    observations,
    overview,
    playbooks,
    policies,
    queries,
    restraints,
    traces,
    watched,
)


class LocalSwagger(DocsBase):
    """Swagger UI from our own static files, inside the portal's frame."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        settings = {"url": self.get_openapi_url(api, kwargs), "validatorUrl": None, "defaultModelsExpandDepth": 0}
        return render(request, "api/docs.html", {"swagger_settings": settings})


class ExactJson(BaseRenderer):
    """As the command line writes it. Django's encoder would cut times to milliseconds."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_json(data, inf_nan_mode="null")


api = Api(
    title="Tillwatch API",
    version="1",
    description="Send `Authorization: Bearer TOKEN`, with a token from `manage.py token NAME`.",
    urls_namespace="api",
    auth=[Token(), Session()],
    renderer=ExactJson(),
    docs=LocalSwagger(),
    docs_decorator=for_readers,
)
for kind in (Exception, Http404, AuthenticationError, HttpError, ValidationError):
    api.add_exception_handler(kind, errors.explain)
for module in (
    overview,
    investigations,
    queries,
    traces,
    estate,
    money,
    incidents,
    watched,
    measures,
    observations,
    decisions,
    actions,
    playbooks,
    policies,
    restraints,
    audit,
):
    api.add_router("", module.router)
api.add_router("webhooks", webhooks.router)


@csrf_exempt
def unknown_call(request: HttpRequest) -> HttpResponse:
    return errors.failure(HTTPStatus.NOT_FOUND, "There is no such call. /api/v1/docs lists them.")


urlpatterns = [path("", api.urls), re_path("", unknown_call)]
