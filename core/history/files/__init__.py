"""Result files and folders. `read.read_results` is the way in; each format has a module."""
