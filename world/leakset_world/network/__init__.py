"""A stand-in for the internet, inside a worker's own network. It answers for every name, and keeps what is sent."""
