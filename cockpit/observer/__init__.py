"""Shift reports, computed from the ledger."""
