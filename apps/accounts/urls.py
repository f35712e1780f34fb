"""Only these of allauth's pages exist: nobody signs up, resets a password or links an identity."""

from allauth.account.views import reauthenticate
from allauth.mfa import signals
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp import views as app
from django.contrib.auth import user_logged_out
from django.contrib.auth import views as auth
from django.urls import path, re_path, reverse_lazy

from apps.accounts.signing_in import factors, sessions, views
from apps.accounts.signing_in.views import for_local_users

# Connected here, with the pages that send them, so that commands need not load them.
signals.authenticator_added.connect(factors.on_added)
signals.authenticator_removed.connect(factors.on_removed)
signals.authenticator_reset.connect(factors.on_replaced)
signals.authenticator_used.connect(factors.on_used)
user_logged_out.connect(sessions.on_logout)

login = views.Login.as_view()
password = auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url=reverse_lazy("home"))

urlpatterns = [
    path("login/", login, name="login"),
    path("login/", login, name="account_login"),  # as allauth calls it
    path("login/code/", views.posting_code(mfa.authenticate), name="mfa_authenticate"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", for_local_users(password), name="password"),
    path("password/confirm/", for_local_users(reauthenticate), name="account_reauthenticate"),
    path("second-factor/", for_local_users(mfa.index), name="mfa_index"),
    path("second-factor/add/", for_local_users(app.activate_totp), name="mfa_activate_totp"),
    path("second-factor/remove/", for_local_users(app.deactivate_totp), name="mfa_deactivate_totp"),
    path("second-factor/codes/", for_local_users(recovery.view_recovery_codes), name="mfa_view_recovery_codes"),
    path("second-factor/codes/new/", for_local_users(recovery.generate_recovery_codes), name="new_recovery_codes"),
    re_path(r"^(?P<provider_id>sso)/$", views.start_at_provider, name="openid_connect_login"),
    re_path(r"^(?P<provider_id>sso)/callback/$", views.back_from_provider, name="openid_connect_callback"),
]
