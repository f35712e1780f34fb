"""Merchants' money: its currency, each payout's state, what is owed, and whether a day balances."""
