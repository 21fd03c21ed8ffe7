"""The audit team's records in a project's `audit/` folder, and code's checks of them."""
