"""What an analyst asks without labels: how many groups, how sure, and why."""
