from django.apps import AppConfig, apps


class PolicyConfig(AppConfig):
    name = "apps.policy"

    def ready(self) -> None:
        """What supervisors edit is logged in every process, whether or not it loads the admin."""
        from apps.core.auditing import audit

        for label in ("policy.Policy", "policy.MaintenanceWindow", "policy.Breaker", "policy.Demotion", "llm.Price"):
            audit(apps.get_model(label))
        audit(self.get_model("Switch"), omit=["changed_by", "changed_at"])
        audit(self.get_model("LearnedParameter"), omit=["samples", "reason", "changed_at"])
        audit(apps.get_model("tools.OutsideServer"), omit=["offered"])
        audit(apps.get_model("accounts.ApiToken"), omit=["digest", "last_used_at"])
        audit(
            apps.get_model("accounts.User"),
            omit=["last_login"],
            secret=["password"],
            many=["groups", "user_permissions"],
        )
