"""The deeds of a line of shell. The table of programs says what each word of a command is."""
