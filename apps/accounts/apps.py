from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class AccountsConfig(AppConfig):
    name = "apps.accounts"

    def ready(self) -> None:
        from django.contrib.auth import user_logged_in

        from apps.accounts.groups import set_up_roles
        from apps.accounts.signing_in import sessions

        post_migrate.connect(set_up_roles)
        user_logged_in.connect(sessions.on_login)
        post_save.connect(sessions.on_user_saved, self.get_model("User"))
