"""The two front ends, the console and the command line. They only show and ask."""
