"""Shift logs and reports, computed from the ledger."""
