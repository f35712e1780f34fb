"""The tools over MCP. The SDK is slow to import, so only `servers` and `http` load it."""

SERVERS = {
    "tms": "Terminals, their configuration, rollouts and jobs",
    "settlement": "Payments from the switch to the bank, settlement days and merchants",
    "switch": "Card and QR payments as the switch saw them",
    "risk": "Risk rules and their hits",
    "infra": "The health of the systems that run the estate",
}
