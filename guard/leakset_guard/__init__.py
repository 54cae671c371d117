"""What runs beside a live agent."""
