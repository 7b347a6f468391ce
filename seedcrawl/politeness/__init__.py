"""What sites ask of a crawler, and where it may not go."""
