"""The simple commands in a line of shell, as far as its text tells."""
