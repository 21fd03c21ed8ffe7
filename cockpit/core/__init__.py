"""States, records, errors and paths. Needs only the standard library."""
