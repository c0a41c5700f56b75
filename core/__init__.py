"""Everything that decides or stores. No Textual and no printing; internal to the program."""
