"""What sets the clusters apart, and what else they follow."""
