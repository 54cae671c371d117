"""What a server's own process loads in a trial, to tell how it reads the stand-in's replies."""
