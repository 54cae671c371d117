"""The records of a conversation, as clients and APIs write them."""
