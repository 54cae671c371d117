"""The proxy's side towards the agent's client."""
