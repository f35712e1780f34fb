from django.contrib.auth import views as auth
from django.urls import include, path, reverse_lazy
from django.views.generic import RedirectView

from apps.accounts.login import ThrottledLoginForm
from apps.console.views import health, investigations

login = auth.LoginView.as_view(template_name="accounts/login.html", authentication_form=ThrottledLoginForm)
change_password = auth.PasswordChangeView.as_view(
    template_name="accounts/password.html", success_url=reverse_lazy("home")
)

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="home")),
    path("agents/investigations/", RedirectView.as_view(pattern_name="investigations")),
    path("healthz", health.healthz, name="healthz"),
    path("metrics", health.metrics, name="metrics"),
    path("accounts/login/", login, name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/password/", change_password, name="password"),
    path("agents/investigations", investigations.home, name="investigations"),
    path("agents/investigations/<slug:ref>", investigations.report, name="report"),
    path("agents/investigations/<slug:ref>/evidence/E<int:number>", investigations.evidence, name="evidence"),
    path("agents/investigations/<slug:ref>/rating", investigations.rate, name="rate"),
    path("agents/investigations/<slug:ref>/report.md", investigations.markdown, name="markdown"),
    path("agents/investigations/<slug:ref>/affected.csv", investigations.affected, name="affected"),
    path("agents/", include("apps.console.work_urls")),
    path("agents/", include("apps.console.measures_urls")),
    path("agents/", include("apps.console.readiness_urls")),
    path("", include("apps.console.explore_urls")),
]
