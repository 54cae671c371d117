"""What the servers offer, under the names that the client and the policy have for it."""
