from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from apps.console.views import errors

admin.autodiscover()

urlpatterns = [
    path("", include("apps.console.urls")),
    path("api/v1/", include("apps.api.urls")),
    # The admin's own login form has no limit on guesses.
    path("admin/login/", RedirectView.as_view(pattern_name="login", query_string=True)),
    path("admin/", admin.site.urls),
]

if settings.INSIDE_DEMO:
    urlpatterns.append(path("demo/", include("apps.simulator.demo.urls")))

handler403, handler404 = errors.forbidden, errors.not_found
